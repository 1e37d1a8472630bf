"""Builds a search index's tables: BM25 postings, vectors and their codes, passage ids and filter values."""

import json
from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import cache_aligned, vector_column
from sense_runtime.artifacts.documents import searched_texts
from sense_runtime.artifacts.index import field_number, field_text
from sense_runtime.artifacts.phrases import hash_keys
from sense_runtime.indexing.abbreviations import abbreviation_table
from sense_runtime.indexing.quantization import quantize
from sense_runtime.kernels.arrays import Vectors
from sense_runtime.text.words import Analyzer

# BM25's usual constants for term-frequency saturation and for length normalization.
_K1 = 1.2
_B = 0.75
# A word of a section's heading says what the passage is about. This weight is added after saturation,
# so that a section on a subject beats one that merely mentions it often.
_HEADING_WEIGHT = 1.0


def bm25_tables(
    passages: pa.Table, analyzer: Analyzer, advance: Callable[[int], None] = lambda done: None
) -> dict[str, pa.Table]:
    """The terms and their postings, by file name."""
    vocabulary: dict[str, int] = {}
    term_ids, passage_rows, repeats, in_heading = array("i"), array("i"), array("i"), array("b")
    for row, (text, section) in enumerate(zip(searched_texts(passages), passages["section"].to_pylist(), strict=True)):
        heading = set(analyzer.terms(section))
        for term, count in Counter(analyzer.terms(text)).items():
            term_ids.append(vocabulary.setdefault(term, len(vocabulary)))
            passage_rows.append(row)
            repeats.append(count)
            in_heading.append(term in heading)
        advance(1)
    rows, frequency = np.asarray(passage_rows), np.asarray(repeats, np.float32)
    lengths = np.bincount(rows, frequency, len(passages))
    relative_length = lengths[rows] * len(passages) / max(lengths.sum(), 1)
    weights = frequency * (_K1 + 1) / (frequency + _K1 * (1 - _B + _B * relative_length))
    weights += _HEADING_WEIGHT * np.asarray(in_heading)

    keys = hash_keys(vocabulary)[np.asarray(term_ids)]
    order = np.argsort(keys, kind="stable")
    distinct, offsets, counts = np.unique(keys[order], return_index=True, return_counts=True)
    schema = layout.TERMS.with_metadata({layout.LANGUAGES_KEY: " ".join(analyzer.languages)})
    return {
        layout.TERMS_FILE: pa.table([distinct, offsets, counts], schema=schema),
        layout.POSTINGS_FILE: pa.table([rows[order], weights[order].astype(np.float32)], schema=layout.POSTINGS),
    }


def index_tables(
    documents: pa.Table,
    passages: pa.Table,
    vectors: Vectors,
    analyzer: Analyzer,
    advance: Callable[[int], None] = lambda done: None,
) -> dict[str, pa.Table]:
    """Every table of an index except those of `mention_tables`, by file name."""
    tables = bm25_tables(passages, analyzer, advance) | quantize(vectors)
    ids = pa.table([hash_keys(passages["id"].to_pylist()), np.arange(len(passages))], schema=layout.IDS)
    return tables | {
        layout.VECTORS_FILE: cache_aligned(pa.table({"vector": vector_column(vectors)})),
        layout.PASSAGE_TERMS_FILE: _passage_terms(
            passages, tables[layout.TERMS_FILE], tables[layout.POSTINGS_FILE], analyzer
        ),
        layout.ABBREVIATIONS_FILE: abbreviation_table(passages["text"].to_pylist(), analyzer),
        layout.IDS_FILE: ids.sort_by("key"),
        layout.FIELDS_FILE: pa.Table.from_pylist(list(_field_values(documents)), layout.FIELDS),
    }


def _passage_terms(passages: pa.Table, vocabulary: pa.Table, postings: pa.Table, analyzer: Analyzer) -> pa.Table:
    """The forward index, so that a search need not tokenize a passage to know its terms."""
    rows = postings["passage"].to_numpy()
    numbers = np.arange(len(vocabulary), dtype=np.int32).repeat(vocabulary["count"].to_numpy())
    starts = np.append(0, np.bincount(rows, minlength=len(passages)).cumsum())
    titles = passages["title"].combine_chunks().dictionary_encode()
    keys = [hash_keys(dict.fromkeys(analyzer.terms(title))) for title in titles.dictionary.to_pylist()]
    columns = [
        pa.LargeListArray.from_arrays(starts, numbers[np.argsort(rows, kind="stable")]),
        pa.array(keys, layout.PASSAGE_TERMS.field("title").type).take(titles.indices),
    ]
    return pa.table(columns, schema=layout.PASSAGE_TERMS)


def _field_values(documents: pa.Table) -> Iterator[dict[str, Any]]:
    for row, document in enumerate(documents.select(["source", "id", "metadata"]).to_pylist()):
        own = {"source": document["source"], "document": document["id"]}
        metadata = json.loads(document["metadata"])
        renamed = {f"metadata.{key}" if key in own else key: value for key, value in metadata.items()}
        for field, value in _flattened("", own | renamed):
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
