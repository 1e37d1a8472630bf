"""Writes the `index` artifact from the LanceDB table."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from sense_pipelines.progress import Progress
from sense_pipelines.steps.embedding_cache import EmbeddingCache
from sense_pipelines.steps.embeddings import read_embeddings
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import as_numpy, map_arrow, write_arrow
from sense_runtime.artifacts.index import Calibration
from sense_runtime.artifacts.indexing import field_table, keyword_tables
from sense_runtime.embedding.base import Embedder, Vectors
from sense_runtime.text.language import unrelated_questions


def build_index(chunks: Path, embeddings: Path, embedder: Embedder, out: Path, progress: Progress) -> None:
    passages = read_embeddings(embeddings)
    with progress.task("indexing", len(passages), "texts") as advance:
        tables = keyword_tables(passages, advance)
    tables[layout.VECTORS_FILE] = passages.select(["vector"])
    tables[layout.FIELDS_FILE] = field_table(pa.table(map_arrow(chunks / layout.DOCUMENTS_FILE)))
    for name, table in tables.items():
        write_arrow(out / name, table)
    calibration = _calibrate(as_numpy(map_arrow(out / layout.VECTORS_FILE)["vector"]), embedder, progress)
    (out / layout.CALIBRATION_FILE).write_text(calibration.model_dump_json(), encoding="utf-8")


def _calibrate(vectors: Vectors, embedder: Embedder, progress: Progress) -> Calibration:
    if not len(vectors):
        return Calibration()
    questions = [embedder.identity.query_prefix + question for question in unrelated_questions()]
    best = (vectors @ EmbeddingCache(embedder).embed(questions, progress)[0].T).max(axis=0)
    # The median, since a corpus may really be about one or two of these subjects.
    return Calibration(unrelated_cosine=float(np.median(best)))
