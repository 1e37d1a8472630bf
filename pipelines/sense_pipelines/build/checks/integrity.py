"""Integrity checks, which every pack gets: nothing was lost between the sources and what will be served."""

from contextlib import closing

import numpy as np

from sense_pipelines.build.checks.base import CheckResult, check
from sense_pipelines.build.workspace import Workspace
from sense_runtime.artifacts.documents import Documents, searched_texts
from sense_runtime.artifacts.layout import CHUNKS, GRAPH, INDEX, TABLES
from sense_runtime.artifacts.manifest import read_manifest
from sense_runtime.limits import Limit
from sense_runtime.text.budget import counted

_SAMPLE_SIZE = 8
# A cosine of 0.98. As a distance it also accepts the zero vector that some models give for unknown words.
_MAX_VECTOR_DISTANCE = 0.2
_FAILURES_SHOWN = 5
_MIN_RECALL = 0.95


@check("Each table has as many rows as its source.")
def every_row_loaded(work: Workspace) -> CheckResult:
    loads = work.output(TABLES).record.report.tables
    failures = [
        f"{load.table} has {counted(load.rows_read, 'row')} in its source, but {load.rows_loaded:,} were loaded."
        for load in loads
        if load.rows_read != load.rows_loaded
    ]
    return CheckResult.of(failures, f"All {counted(sum(load.rows_read for load in loads), 'row')} were loaded.")


@check("Each source of documents gave some text.")
def every_source_has_text(work: Workspace) -> CheckResult:
    step = work.output(CHUNKS)
    with_text = set(Documents(step.folder).documents["source"].unique().to_pylist())
    failures = []
    for name in work.sources_of("documents"):
        if name not in with_text:
            skipped = [f" {file.file}: {file.reason}." for file in step.record.report.skipped if file.source == name]
            failures.append(f"The source '{name}' gave no text at all.{''.join(skipped[:_FAILURES_SHOWN])}")
    return CheckResult.of(failures, f"Text came from {counted(len(with_text), 'source')}.")


@check("Sampled passages have their own vectors.")
def vectors_match_passages(work: Workspace) -> CheckResult:
    """Embeds a few passages again, which reveals a stale cache, or rows that are misaligned with their vectors."""
    with work.open_stores([CHUNKS, INDEX]) as stores:
        passages, vectors = stores.documents.passages, stores.index.vectors
        if len(passages) != len(vectors):
            return CheckResult(False, f"There are {len(passages):,} passages but {len(vectors):,} vectors.")
        rows = np.linspace(0, len(passages) - 1, min(_SAMPLE_SIZE, len(passages))).astype(int)
        prefix = stores.embedder.identity.passage_prefix
        fresh = stores.embedder.embed(searched_texts(passages.take(rows), prefix))
        failures = [
            f"The stored vector of {passages['location'][row]} is not the one that the embedder gives now. "
            "Delete cache/embeddings and this pack's work folder under SENSE_HOME, and build again."
            for row, distance in zip(rows, np.linalg.norm(fresh - vectors[rows], axis=1), strict=True)
            if not distance <= _MAX_VECTOR_DISTANCE
        ]
    return CheckResult.of(failures[:1], f"{counted(len(rows), 'passage')} embedded again gave their stored vectors.")


@check("The recall of approximate search, where it is used.")
def search_finds_nearest(work: Workspace) -> CheckResult:
    """The recall against exact search, on the files as served and other queries than it was tuned on."""
    with work.open_stores([CHUNKS, INDEX]) as stores:
        if not (stores.index.hnsw or stores.index.signs):
            is_small = len(stores.index) <= Limit.SCANNED_PASSAGES.get()
            reason = "the pack is small enough to scan" if is_small else "no approximate search found enough"
            return CheckResult(True, f"Search is exact, since {reason}.")
        from sense_pipelines.steps.index.recall import RECALL_K, RecallTest, sample_queries
        from sense_runtime.retrieval.corpus import base_corpus

        corpus = base_corpus(stores)
        recalls = RecallTest(corpus, sample_queries(corpus, stores.embedder, work.progress, seed=1)).recalls(corpus)
        figures = " and ".join(f"{recall:.3f} for {kind}" for kind, recall in recalls.items())
        message = f"With a width of {stores.index.ef_search}, recall@{RECALL_K} is {figures}."
    if min(recalls.values()) >= _MIN_RECALL:
        return CheckResult(True, message)
    advice = f"It must be {_MIN_RECALL} or more. To search exactly, raise {Limit.SCANNED_PASSAGES.setting}."
    return CheckResult(False, f"{message} {advice}")


@check("Sampled edges can be followed in Kùzu.")
def engine_holds_edges(work: Workspace) -> CheckResult:
    from sense_runtime.graph.store.reader import Graph

    with closing(Graph(work.output(GRAPH).folder)) as graph:
        rows = np.linspace(0, len(graph.edges) - 1, min(_SAMPLE_SIZE, len(graph.edges))).astype(int)
        failures = [
            f"Kùzu lacks a {edge['relation']} edge of the Arrow table, from node {edge['subject']} to {edge['object']}."
            for row, edge in zip(rows.tolist(), graph.edges.take(rows).to_pylist(), strict=True)
            if not graph.can_follow(row)
        ]
    return CheckResult.of(failures, f"{counted(len(rows), 'edge')} of the Arrow table were found through Kùzu.")


@check("Each file has its SHA-256.", every_run=True)
def files_match_manifest(work: Workspace) -> CheckResult:
    folder = work.candidate_folder
    files = read_manifest(folder).files
    failures = [f"{name} is missing or does not have its hash." for name in work.cache.damaged_files(folder, files)]
    return CheckResult.of(failures[:_FAILURES_SHOWN], f"All {counted(len(files), 'file')} have their hashes.")
