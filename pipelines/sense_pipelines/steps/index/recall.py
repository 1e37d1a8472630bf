"""Measures the recall@10 of approximate search against exact search, and tunes its width to reach a target."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from sense_pipelines.progress import Progress
from sense_pipelines.steps.embeddings.build import embed_once
from sense_runtime.kernels.arrays import Hnsw, Scores, Signs, Vectors
from sense_runtime.models.embedding.base import Embedder
from sense_runtime.retrieval.cone import WIDEST_DEGREES, Cone
from sense_runtime.retrieval.corpus import Corpus, Segment
from sense_runtime.retrieval.knn import NEAREST, KnnSearch

RECALL_K = 10
_QUERIES = 200
_QUERY_WORDS = 8
_TARGET_RECALL = 0.99
_EF_SEARCH_STEPS = (128, 192, 256, 384, 512, 768, 1024, 1536, 2048)
# A longer shortlist costs little beside the scan, so it is held to more.
_SHORTLIST_RECALL = 0.997
_SHORTLIST_STEPS = (400, 640, 1000, 1600, 2500)
_TIE_TOLERANCE = 1e-6


def sample_queries(corpus: Corpus, embedder: Embedder, progress: Progress, seed: int) -> Vectors:
    """Embed a few words from the middle of random passages. Like questions, they are not points of the graph."""
    rows = np.random.default_rng(seed).integers(len(corpus), size=_QUERIES).tolist()
    texts = [corpus.passage(row).text.split() for row in rows]
    parts = (words[max(len(words) - _QUERY_WORDS, 0) // 2 :][:_QUERY_WORDS] for words in texts)
    return embed_once([embedder.identity.query_prefix + " ".join(p) for p in parts], embedder, progress)[0]


def with_hnsw(corpus: Corpus, graph: Hnsw | None, ef_search: int = 0) -> Corpus:
    """A build's corpus, searched through this graph or, with none, exactly."""
    index = copy(corpus.segments[0].index)
    index.hnsw, index.ef_search, index.signs = graph, ef_search, None
    return Corpus([Segment(corpus.segments[0].documents, index)])


def with_signs(corpus: Corpus, signs: Signs, shortlist: int) -> Corpus:
    """A build's corpus, searched by a scan of these signs wherever they serve, and otherwise exactly."""
    scanned = with_hnsw(corpus, None)
    scanned.segments[0].index.signs, scanned.segments[0].index.shortlist = signs, shortlist
    return scanned


def sample_apexes(corpus: Corpus, queries: Vectors) -> Vectors:
    """Cone apexes as in navigation: alternately at a query's own nearest passage, and at an unrelated one."""
    best = np.array([KnnSearch(corpus, query).top_k(NEAREST, 1)[0][0] for query in queries])
    best[1::2] = np.roll(best[1::2], 1)
    positions = corpus.vectors(best)
    apexes: Vectors = positions - (positions * queries).sum(axis=1, keepdims=True) * queries
    return apexes


class RecallTest:
    """Compares with exact search for each query, both as a k-nearest-neighbour search and as a cone search."""

    def __init__(self, corpus: Corpus, queries: Vectors) -> None:
        exact = with_hnsw(corpus, None)
        self._queries = queries
        self._apexes = sample_apexes(exact, queries)
        self._truth = self._scores(exact)

    def recalls(self, corpus: Corpus) -> dict[str, float]:
        return {kind: recall(found, self._truth[kind]) for kind, found in self._scores(corpus).items()}

    def _scores(self, corpus: Corpus) -> dict[str, list[Scores]]:
        searches = (KnnSearch(corpus, *both) for both in zip(self._queries, self._apexes, strict=True))
        return {
            "nearest passages": _nearest(corpus, self._queries),
            "cones": [Cone(search, corpus.everything, WIDEST_DEGREES).top_k(RECALL_K)[1] for search in searches],
        }


def _nearest(corpus: Corpus, queries: Vectors) -> list[Scores]:
    """By the kernels that a question uses, so that the build leaves them compiled."""
    return [KnnSearch(corpus, query, repeats=True).top_k(NEAREST, RECALL_K)[1] for query in queries]


def recall(found: Sequence[Scores], truth: Sequence[Scores]) -> float:
    """The share of the true neighbours that were found. It compares scores, so any of several tied passages counts."""
    hits = sum(
        int((scores >= true[-1] - _TIE_TOLERANCE).sum()) for scores, true in zip(found, truth, strict=True) if len(true)
    )
    return hits / total if (total := sum(map(len, truth))) else 1.0


def tune_ef_search(corpus: Corpus, graph: Hnsw, queries: Vectors, least: int = 0) -> int:
    """The least `ef_search` that reaches the target recall, or 0 if none does and the vectors are better scanned."""
    test = RecallTest(corpus, queries)
    for ef_search in (step for step in _EF_SEARCH_STEPS if step >= least):
        if min(test.recalls(with_hnsw(corpus, graph, ef_search)).values()) >= _TARGET_RECALL:
            return ef_search
    return 0


def tune_shortlist(corpus: Corpus, signs: Signs, queries: Vectors) -> int:
    """The shortest shortlist that reaches its target recall, or 0 if signs say too little of these vectors."""
    truth = _nearest(with_hnsw(corpus, None), queries)
    recalls = ((size, recall(_nearest(with_signs(corpus, signs, size), queries), truth)) for size in _SHORTLIST_STEPS)
    return next((size for size, reached in recalls if reached >= _SHORTLIST_RECALL), 0)
