"""Checks the recall of approximate nearest-neighbour search (HNSW) against exact search."""

from sense_pipelines.build.checks.base import Check, CheckResult
from sense_pipelines.build.workspace import Workspace
from sense_pipelines.steps.index.recall import RECALL_K, RecallTest, sample_queries
from sense_runtime.artifacts.layout import CHUNKS, INDEX
from sense_runtime.limits import Limit
from sense_runtime.retrieval.corpus import base_corpus

_MIN_RECALL = 0.95


def _search_finds_nearest(work: Workspace) -> CheckResult:
    """It uses the files as they will be served, and other queries than those that efSearch was tuned on."""
    with work.open_stores([CHUNKS, INDEX]) as stores:
        if not stores.index.hnsw:
            is_small = len(stores.index) <= Limit.SCANNED_PASSAGES.get()
            reason = "the pack is small enough to scan" if is_small else "no walk over a graph found enough"
            return CheckResult(True, f"Search is exact, since {reason}.")
        corpus = base_corpus(stores)
        recalls = RecallTest(corpus, sample_queries(corpus, stores.embedder, work.progress, seed=1)).recalls(corpus)
        figures = " and ".join(f"{recall:.3f} for {kind}" for kind, recall in recalls.items())
        message = f"With a width of {stores.index.ef_search}, recall@{RECALL_K} is {figures}."
    if min(recalls.values()) >= _MIN_RECALL:
        return CheckResult(True, message)
    advice = f"It must be {_MIN_RECALL} or more. To search exactly, raise {Limit.SCANNED_PASSAGES.setting}."
    return CheckResult(False, f"{message} {advice}")


SEARCH_FINDS_NEAREST = Check(
    "search_finds_nearest", "The HNSW graph's recall, where one is used.", _search_finds_nearest
)
