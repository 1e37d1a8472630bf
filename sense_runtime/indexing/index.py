"""Builds a search index's tables: BM25 postings, vectors and their codes, passage ids and filter values."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import cache_aligned, vector_column, whole
from sense_runtime.artifacts.index import field_number, field_text
from sense_runtime.artifacts.phrases import hash_keys
from sense_runtime.indexing.abbreviations import abbreviation_table, defined_abbreviations
from sense_runtime.indexing.columns import batches, stable_order
from sense_runtime.indexing.quantization import quantize
from sense_runtime.indexing.terms import count_terms, invert_terms, title_terms
from sense_runtime.kernels.arrays import Vectors, expand_ranges
from sense_runtime.text.words import Analyzer

_OWN_FIELDS = {"source": "source", "document": "id"}


def analyze_keywords(passages: pa.Table, analyzer: Analyzer) -> pa.Table:
    """What `index_tables` needs of each passage's text. No row depends on another, so a build can reuse them."""
    counted = count_terms(passages, analyzer).append_column("title", title_terms(passages["title"], analyzer))
    return counted.append_column("abbreviations", defined_abbreviations(passages["text"].to_pylist()))


def index_tables(
    documents: pa.Table,
    passages: pa.Table,
    vectors: Vectors,
    analyzer: Analyzer,
    analyzed: pa.Table | None = None,
    mean_length: float | None = None,
) -> dict[str, pa.Table]:
    """Every table of an index except those of `mention_tables`, by file name. `analyzed` is `analyze_keywords`."""
    if analyzed is None:
        analyzed = pa.concat_tables(analyze_keywords(batch, analyzer) for batch in batches(passages))
    tables, terms = invert_terms(analyzed, analyzer, mean_length)
    ids = pa.table([hash_keys(passages["id"].to_pylist()), np.arange(len(passages))], schema=layout.IDS)
    return {
        **tables,
        **quantize(vectors),
        layout.VECTORS_FILE: cache_aligned(pa.table({"vector": vector_column(vectors)})),
        # The forward index, so that a search need not tokenize a passage to know its terms.
        layout.PASSAGE_TERMS_FILE: pa.table([terms, analyzed["title"]], schema=layout.PASSAGE_TERMS),
        layout.ABBREVIATIONS_FILE: abbreviation_table(whole(analyzed["abbreviations"]), analyzer),
        layout.IDS_FILE: ids.sort_by("key"),
        layout.FIELDS_FILE: _field_values(documents),
    }


def _field_values(documents: pa.Table) -> pa.Table:
    rows, blank = np.arange(len(documents), dtype=np.int32), pa.nulls(len(documents), pa.float64())
    parts = [[pa.repeat(field, len(rows)), documents[column], blank, rows] for field, column in _OWN_FIELDS.items()]
    metadata = whole(documents["metadata"]).dictionary_encode()
    lists = [list(_metadata_values(json.loads(written))) for written in metadata.dictionary.to_pylist()]
    values = pa.array(lists, pa.large_list(pa.struct(list(layout.FIELDS)[:-1])))
    starts, which = values.offsets.to_numpy(), metadata.indices.to_numpy()
    owners, entries = expand_ranges(starts[which], np.diff(starts)[which])
    parts.append([*values.values.take(entries).flatten(), rows[owners]])
    table = pa.concat_tables(pa.table(part, names=layout.FIELDS.names).cast(layout.FIELDS) for part in parts)
    return table.take(stable_order(table["document_row"].to_numpy()))


def _metadata_values(metadata: dict[str, Any]) -> Iterator[tuple[str, str, float | None]]:
    renamed = {f"metadata.{key}" if key in _OWN_FIELDS else key: value for key, value in metadata.items()}
    return ((field, field_text(value), field_number(value)) for field, value in _flattened("", renamed))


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
