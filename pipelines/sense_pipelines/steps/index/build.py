"""Writes the `index` artifact from a build's passages and their vectors."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from sense_pipelines.progress import Advance, Progress
from sense_pipelines.steps.embeddings.build import embed_once, read_embeddings
from sense_pipelines.steps.index.hnsw import hnsw_tables
from sense_pipelines.steps.index.recall import sample_queries, tune_ef_search
from sense_pipelines.steps.languages import choose_analyzer
from sense_pipelines.steps.memo import Memo
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import as_numpy, map_arrow, write_arrow, write_arrow_files
from sense_runtime.artifacts.documents import Documents
from sense_runtime.artifacts.index import Calibration, Index, open_hnsw
from sense_runtime.indexing.index import index_tables
from sense_runtime.indexing.mentions import PreviousMentions, find_mentions, mention_tables
from sense_runtime.kernels.arrays import Mask, Vectors
from sense_runtime.limits import Limit
from sense_runtime.models.embedding.base import Embedder
from sense_runtime.retrieval.clusters import as_table, default_cluster_count, find_clusters
from sense_runtime.retrieval.corpus import Corpus, Segment
from sense_runtime.text.language import UNRELATED_QUESTIONS


def build_index(chunks: Path, embeddings: Path, embedder: Embedder, out: Path, progress: Progress, memos: Path) -> None:
    names = layout.DOCUMENTS_FILE, layout.PASSAGES_FILE, layout.LINKS_FILE
    documents, passages, links = (pa.table(map_arrow(chunks / name)) for name in names)
    vectors = as_numpy(read_embeddings(embeddings, ["vector"])["vector"].combine_chunks())
    with progress.task("indexing", len(passages), "texts") as advance:
        write_arrow_files(out, index_tables(documents, passages, vectors, choose_analyzer(passages), advance))
    vectors = as_numpy(map_arrow(out / layout.VECTORS_FILE)["vector"])
    with progress.task("linking", len(passages), "texts") as advance:
        write_arrow_files(out, mention_tables(passages, links, update_mentions(passages, Memo(memos), advance)))
    calibration = _calibrate(vectors, embedder, progress)
    (out / layout.CALIBRATION_FILE).write_text(calibration.model_dump_json(), encoding="utf-8")
    corpus = Corpus([Segment(Documents(chunks), Index(out))])
    clusters = find_clusters(corpus, np.arange(len(corpus)), default_cluster_count(len(corpus)))
    write_arrow(out / layout.CLUSTERS_FILE, as_table(clusters))
    if len(corpus) > Limit.SCANNED_PASSAGES.get():
        with progress.task("building the HNSW graph", None, "texts"):
            tables = hnsw_tables(vectors)
        if ef_search := tune_ef_search(corpus, open_hnsw(tables), sample_queries(corpus, embedder, progress, seed=0)):
            write_arrow_files(out, tables)
            calibration.ef_search = ef_search
            (out / layout.CALIBRATION_FILE).write_text(calibration.model_dump_json(), encoding="utf-8")


def update_mentions(passages: pa.Table, memo: Memo, advance: Advance) -> pa.Table:
    stored = memo.load()
    found = find_mentions(passages, None if stored is None else PreviousMentions(stored, _contains_any), advance)
    memo.save(found)
    return found


def _contains_any(texts: pa.ChunkedArray, substrings: list[str]) -> Mask:
    import polars  # For its Aho-Corasick search, which takes any number of substrings in one pass.

    return polars.Series(texts).str.contains_any(substrings).to_numpy()


def _calibrate(vectors: Vectors, embedder: Embedder, progress: Progress) -> Calibration:
    questions = [embedder.identity.query_prefix + question for question in UNRELATED_QUESTIONS]
    asked = embed_once(questions, embedder, progress)[0]
    # An empty pack waits for ingested items. Until then the questions stand in for each other's passages.
    cosines = vectors @ asked.T if len(vectors) else asked @ asked.T - 2 * np.eye(len(asked))
    # The median, since a corpus may really be about one or two of these subjects.
    return Calibration(unrelated_cosine=float(np.median(cosines.max(axis=0))))
