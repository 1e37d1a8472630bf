"""Writes the `index` artifact from a build's passages and their vectors."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from sense_pipelines.progress import Progress
from sense_pipelines.steps.embeddings.build import embed_once, read_vectors
from sense_pipelines.steps.languages import choose_analyzer
from sense_pipelines.steps.memo import Memo, remove_unused_memos, row_keys
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import as_numpy, map_arrow, write_arrow, write_arrow_files
from sense_runtime.artifacts.documents import Documents
from sense_runtime.artifacts.index import Calibration, Index, open_hnsw, open_signs
from sense_runtime.indexing.columns import batches
from sense_runtime.indexing.index import analyze_keywords, index_tables
from sense_runtime.indexing.mentions import NAME_COLUMNS, analyze_names, mention_tables, opens_document
from sense_runtime.indexing.quantization import sign_tables
from sense_runtime.kernels.arrays import Rows, Vectors
from sense_runtime.limits import Limit
from sense_runtime.models.embedding.base import Embedder
from sense_runtime.retrieval.clusters import as_table, default_cluster_count, find_clusters
from sense_runtime.retrieval.corpus import Corpus, Segment
from sense_runtime.text.language import UNRELATED_QUESTIONS
from sense_runtime.text.words import Analyzer


def build_index(
    chunks: Path, embeddings: Path, embedder: Embedder, out: Path, progress: Progress, memos: Path
) -> dict[str, Any]:
    """Returns the names of the memos that it saved, how many passages it analyzed, and how it made the HNSW graph."""
    names = layout.DOCUMENTS_FILE, layout.PASSAGES_FILE, layout.LINKS_FILE
    documents, passages, links = (pa.table(map_arrow(chunks / name)) for name in names)
    analyzer = choose_analyzer(passages)
    analyzed, count = analyze(passages, analyzer, memo := Memo(memos, analyzer.languages), progress)
    done: dict[str, Any] = {"memos": [memo.saved], "analyzed": count}
    write_arrow_files(out, mention_tables(passages, links, analyzed.select(NAME_COLUMNS)))
    analyzed = analyzed.drop_columns(NAME_COLUMNS)
    vectors = read_vectors(embeddings, embedder.identity.dimension)
    write_arrow_files(out, index_tables(documents, passages, vectors, analyzer, analyzed))
    del analyzed
    vectors = as_numpy(map_arrow(out / layout.VECTORS_FILE)["vector"])
    calibration = _calibrate(vectors, embedder, progress)
    (out / layout.CALIBRATION_FILE).write_text(calibration.model_dump_json(), encoding="utf-8")
    corpus = Corpus([Segment(Documents(chunks), Index(out))])
    clusters = find_clusters(corpus, np.arange(len(corpus)), default_cluster_count(len(corpus)))
    write_arrow(out / layout.CLUSTERS_FILE, as_table(clusters))
    if len(passages) > Limit.SCANNED_PASSAGES.get():
        from sense_pipelines.steps.index.hnsw_memo import tuned_hnsw
        from sense_pipelines.steps.index.recall import sample_queries, tune_ef_search, tune_shortlist

        queries = sample_queries(corpus, embedder, progress, seed=0)
        with progress.task("building the HNSW graph", None, "texts"):
            tables, calibration.ef_search, is_update = tuned_hnsw(
                row_keys(passages["context"], passages["text"]),
                vectors,
                hnsw_memo := Memo(memos, embedder.identity.digest),
                lambda tables, least: tune_ef_search(corpus, open_hnsw(tables), queries, least),
            )
        done |= {"memos": [memo.saved, hnsw_memo.saved], "hnsw": "updated" if is_update else "built"}
        calibration.shortlist = tune_shortlist(corpus, open_signs(signs := sign_tables(vectors)), queries)
        write_arrow_files(out, (tables if calibration.ef_search else {}) | (signs if calibration.shortlist else {}))
        (out / layout.CALIBRATION_FILE).write_text(calibration.model_dump_json(), encoding="utf-8")
    remove_unused_memos(memos)
    return done


def analyze(passages: pa.Table, analyzer: Analyzer, memo: Memo, progress: Progress) -> tuple[pa.Table, int]:
    """Each passage's terms and names, and how many passages the memo lacked."""
    opens, count = pa.array(opens_document(passages)), 0
    read = passages.select(["title", "section", "context", "text"]).append_column("opens", opens)

    def compute(rows: Rows) -> Iterator[pa.Table]:
        nonlocal count
        with progress.task("indexing", count := len(rows), "texts") as advance:
            for batch in batches(read if count == len(read) else read.take(rows), advance):
                tables = analyze_keywords(batch, analyzer), analyze_names(batch, batch["opens"].to_numpy())
                yield pa.table({name: table[name] for table in tables for name in table.column_names})

    return memo.rows_for(row_keys(*read.columns), compute), count


def _calibrate(vectors: Vectors, embedder: Embedder, progress: Progress) -> Calibration:
    questions = [embedder.identity.query_prefix + question for question in UNRELATED_QUESTIONS]
    asked = embed_once(questions, embedder, progress)[0] if len(vectors) else embedder.embed(questions)
    # An empty pack waits for ingested items. Until then the questions stand in for each other's passages.
    cosines = vectors @ asked.T if len(vectors) else asked @ asked.T - 2 * np.eye(len(asked))
    # The median, since a corpus may really be about one or two of these subjects.
    return Calibration(unrelated_cosine=float(np.median(cosines.max(axis=0))))
