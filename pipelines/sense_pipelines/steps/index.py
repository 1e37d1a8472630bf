"""Writes the `index` artifact from the LanceDB table."""

import json
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from sense_pipelines.progress import Progress
from sense_pipelines.steps.embedding_cache import EmbeddingCache
from sense_pipelines.steps.embeddings import read_embeddings, searched_texts
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import as_numpy, map_arrow, write_arrow
from sense_runtime.artifacts.index import Calibration, field_number, field_text
from sense_runtime.artifacts.phrases import hash_keys
from sense_runtime.embedding.base import Embedder, Vectors
from sense_runtime.text.language import unrelated_questions
from sense_runtime.text.words import terms

# BM25's usual constants: how soon repeats stop counting, and how much a passage's length counts.
_K1 = 1.2
_B = 0.75
# A word of a section's heading says what the passage is about. This is added past the point where repeats stop
# counting, so that a section on a subject beats one that merely mentions it often.
_HEADING_WEIGHT = 1.0


def build_index(chunks: Path, embeddings: Path, embedder: Embedder, out: Path, progress: Progress) -> None:
    table = read_embeddings(embeddings)
    write_arrow(out / layout.VECTORS_FILE, table.select(["vector"]))
    _write_postings(searched_texts(table), table["section"].to_pylist(), out, progress)
    fields = list(_field_values(map_arrow(chunks / layout.DOCUMENTS_FILE)))
    write_arrow(out / layout.FIELDS_FILE, pa.Table.from_pylist(fields, layout.FIELDS))
    calibration = _calibrate(as_numpy(map_arrow(out / layout.VECTORS_FILE)["vector"]), embedder, progress)
    (out / layout.CALIBRATION_FILE).write_text(calibration.model_dump_json(), encoding="utf-8")


def _write_postings(texts: Sequence[str], sections: Sequence[str], out: Path, progress: Progress) -> None:
    vocabulary: dict[str, int] = {}
    term_ids, passages, repeats, in_heading = array("i"), array("i"), array("i"), array("b")
    with progress.task("indexing", len(texts), "texts") as advance:
        for row, text in enumerate(texts):
            heading = set(terms(sections[row]))
            for term, count in Counter(terms(text)).items():
                term_ids.append(vocabulary.setdefault(term, len(vocabulary)))
                passages.append(row)
                repeats.append(count)
                in_heading.append(term in heading)
            advance(1)
    rows, frequency = np.asarray(passages), np.asarray(repeats, np.float32)
    lengths = np.bincount(rows, frequency, len(texts))
    relative_length = lengths[rows] * len(texts) / max(lengths.sum(), 1)
    weights = frequency * (_K1 + 1) / (frequency + _K1 * (1 - _B + _B * relative_length))
    weights += _HEADING_WEIGHT * np.asarray(in_heading)

    keys = hash_keys(vocabulary)[np.asarray(term_ids)]
    order = np.argsort(keys, kind="stable")
    distinct, offsets, counts = np.unique(keys[order], return_index=True, return_counts=True)
    write_arrow(out / layout.TERMS_FILE, pa.table([distinct, offsets, counts], schema=layout.TERMS))
    postings = pa.table([rows[order], weights[order].astype(np.float32)], schema=layout.POSTINGS)
    write_arrow(out / layout.POSTINGS_FILE, postings)


def _field_values(documents: pa.RecordBatch) -> Iterator[dict[str, Any]]:
    for row, document in enumerate(documents.select(["source", "id", "metadata"]).to_pylist()):
        own = {"source": document["source"], "document": document["id"]}
        metadata = {
            f"metadata.{key}" if key in own else key: value for key, value in json.loads(document["metadata"]).items()
        }
        for field, value in _flattened("", own | metadata):
            yield {"field": field, "text": field_text(value), "number": field_number(value), "document_row": row}


def _flattened(field: str, value: Any) -> Iterator[tuple[str, Any]]:
    """A list matches by any of its items, and an object by the dotted names of its fields."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flattened(f"{field}.{key}" if field else key, inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _flattened(field, inner)
    elif value is not None:
        yield field, value


def _calibrate(vectors: Vectors, embedder: Embedder, progress: Progress) -> Calibration:
    if not len(vectors):
        return Calibration(unrelated_cosine=0)
    questions = [embedder.identity.query_prefix + question for question in unrelated_questions()]
    best = (vectors @ EmbeddingCache(embedder).embed(questions, progress)[0].T).max(axis=0)
    # The median, since a corpus may really be about one or two of these subjects.
    return Calibration(unrelated_cosine=float(np.median(best)))
