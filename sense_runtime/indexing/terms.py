"""Finds the keyword terms of passages, and inverts them into BM25 postings."""

from array import array

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import whole
from sense_runtime.artifacts.phrases import hash_keys
from sense_runtime.indexing.columns import (
    Advance,
    batches,
    flattened,
    list_column,
    pair_up,
    ranks,
    split_up,
    stable_order,
)
from sense_runtime.kernels.arrays import Keys, Rows, expand_ranges, find_sorted
from sense_runtime.text.words import Analyzer

# BM25's usual constants for term-frequency saturation and for length normalization.
_K1 = 1.2
_B = 0.75
# A word of a section's heading says what the passage is about. This weight is added after saturation,
# so that a section on a subject beats one that merely mentions it often.
_HEADING_WEIGHT = 1.0


def count_terms(passages: pa.Table, analyzer: Analyzer) -> pa.Table:
    """For each passage: the ascending keys of its terms, how often each occurs, and whether it is in the heading."""
    count = len(passages)
    keys, texts, numbers = _terms_in([passages[name] for name in ("context", "text", "section")], analyzer)
    pairs, is_body = pair_up(texts % max(count, 1), numbers), texts < 2 * count
    distinct, repeats = np.unique(pairs[is_body], return_counts=True)
    places, is_there = find_sorted(distinct, pairs[~is_body])
    in_heading = np.zeros(len(distinct), np.int8)
    in_heading[places[is_there]] = 1
    rows, numbers = split_up(distinct)
    columns = [list_column(rows, count, values) for values in (keys[numbers], repeats.astype(np.int32), in_heading)]
    return pa.table(columns, names=["terms", "repeats", "in_heading"])


def title_terms(titles: pa.ChunkedArray, analyzer: Analyzer) -> pa.Array:
    """The keys of each title's distinct terms, in its order."""
    keys, rows, numbers = _terms_in([titles], analyzer)
    first = np.sort(np.unique(pair_up(rows, numbers), return_index=True)[1])
    return list_column(rows[first], len(titles), keys[numbers[first]])


def mean_term_count(counted: pa.Table) -> float:
    """BM25's mean length of a passage. It takes `count_terms`."""
    return int(pc.sum(pc.list_flatten(counted["repeats"]), min_count=0).as_py()) / max(len(counted), 1)


def invert_terms(
    counted: pa.Table, analyzer: Analyzer, mean_length: float | None = None
) -> tuple[dict[str, pa.Table], pa.Array]:
    """The terms and their postings by file name, and each passage's rows of the terms. It takes `count_terms`.

    Passages that are searched together with others need the `mean_length` of those, or their scores would not compare.
    """
    starts, keys = flattened(counted["terms"])
    encoded = keys.dictionary_encode()
    distinct, places = ranks(encoded.dictionary.to_numpy())
    numbers = places[encoded.indices.to_numpy()]
    del encoded
    order, counts = stable_order(numbers), np.bincount(numbers, minlength=len(distinct))
    rows = np.arange(len(counted), dtype=np.int32).repeat(np.diff(starts))[order]
    schema = layout.TERMS.with_metadata({layout.LANGUAGES_KEY: " ".join(analyzer.languages)})
    weights = _weights(counted, mean_length or mean_term_count(counted) or 1)
    tables = {
        layout.TERMS_FILE: pa.table([distinct, counts.cumsum() - counts, counts], schema=schema),
        layout.POSTINGS_FILE: pa.table([rows, weights[order]], schema=layout.POSTINGS),
    }
    return tables, pa.LargeListArray.from_arrays(starts, numbers)


def bm25_tables(passages: pa.Table, analyzer: Analyzer, advance: Advance = lambda done: None) -> dict[str, pa.Table]:
    """The terms and their postings, by file name."""
    counted = pa.concat_tables(count_terms(batch, analyzer) for batch in batches(passages, advance))
    return invert_terms(counted, analyzer)[0]


def _weights(counted: pa.Table, mean_length: float) -> NDArray[np.float32]:
    """Every weight depends on the mean length of a passage, so none lasts from one build to the next."""
    parts = []
    for batch in batches(counted.select(["repeats", "in_heading"])):
        (starts, repeats), (_, in_heading) = map(flattened, batch.columns)
        frequency = repeats.to_numpy().astype(np.float32)
        lengths = np.diff(np.append(0, repeats.to_numpy().cumsum())[starts])
        saturation = _K1 * (1 - _B + _B * lengths / mean_length)
        weights = frequency * (_K1 + 1) / (frequency + saturation.repeat(np.diff(starts)))
        parts.append((weights + _HEADING_WEIGHT * in_heading.to_numpy()).astype(np.float32))
    return np.concatenate(parts)


def _terms_in(columns: list[pa.ChunkedArray], analyzer: Analyzer) -> tuple[Keys, Rows, NDArray[np.int32]]:
    """The terms' keys in order and, for each occurrence, its text, counted through the columns, and its term's place.

    No term spans white space, so the analyzer sees each distinct run of other characters only once.
    """
    split = pc.ascii_split_whitespace(pa.concat_arrays([whole(column).cast(pa.large_string()) for column in columns]))
    tokens = split.values.dictionary_encode()
    vocabulary: dict[str, int] = {}
    numbers, ends = array("i"), array("q", [0])
    for token in tokens.dictionary.to_pylist():
        numbers.extend([vocabulary.setdefault(term, len(vocabulary)) for term in analyzer.terms(token)])
        ends.append(len(numbers))
    keys, places = ranks(hash_keys(vocabulary))
    bounds, which = np.asarray(ends), tokens.indices.to_numpy()
    owners, entries = expand_ranges(bounds[which], np.diff(bounds)[which])
    return keys, pc.list_parent_indices(split).to_numpy()[owners], places[np.asarray(numbers)][entries]
