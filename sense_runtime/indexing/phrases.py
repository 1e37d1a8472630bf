"""Builds the phrase tables that `PhraseIndex` searches: each row keyed and sorted by the hash of its stemmed text."""

from math import inf
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sense_runtime.artifacts.arrow import write_arrow
from sense_runtime.artifacts.phrases import KEY_COLUMN, LONGEST_PHRASE, PhraseIndex, hash_keys
from sense_runtime.text.words import phrase_key

MAX_PHRASE_WORDS = 24


def write_phrases(path: Path, table: pa.Table, column: str) -> None:
    """Store `table` so that its rows can be found by the text in `column`."""
    write_arrow(path, _keyed(table, column, MAX_PHRASE_WORDS))


def merge_phrases(path: Path, table: pa.Table, column: str, stored: pa.RecordBatch, ranks: NDArray[np.integer]) -> None:
    """Store `table` along with the rows of a `stored` phrase table, whose keys need not be computed again.

    `ranks` has a number for each stored row and then for each new one, which orders the rows of one key. A row with a
    negative number is left out.
    """
    keyed = _with_keys(table, column, MAX_PHRASE_WORDS)
    longest = max(int(one.schema.metadata[LONGEST_PHRASE]) for one in (keyed, stored))
    rows = pa.concat_tables([pa.table(stored), keyed]).replace_schema_metadata({LONGEST_PHRASE: str(longest)})
    keys, order = rows[KEY_COLUMN].to_numpy(), np.flatnonzero(ranks >= 0)
    # Both sorts take about linear time, since most rows are in order already.
    order = order[np.argsort(keys[order], kind="stable")]
    key_numbers = np.cumsum(np.diff(keys[order], prepend=np.uint64(0)) != 0)
    order = order[np.argsort(key_numbers * (int(ranks.max(initial=0)) + 1) + ranks[order], kind="stable")]
    write_arrow(path, rows.take(order))


def index_phrases(table: pa.Table, column: str) -> PhraseIndex:
    """Index a few rows in memory. Their phrases may be of any length."""
    return PhraseIndex(_keyed(table, column, inf).combine_chunks().to_batches()[0])


def _keyed(table: pa.Table, column: str, max_words: float) -> pa.Table:
    return _with_keys(table, column, max_words).sort_by(KEY_COLUMN)


def _with_keys(table: pa.Table, column: str, max_words: float) -> pa.Table:
    keys = [phrase_key(text) for text in table[column].to_pylist()]
    longest = max((key.count(" ") + 1 for key in keys), default=0)
    keyed = table.append_column(KEY_COLUMN, pa.array(hash_keys(keys), pa.uint64()))
    return keyed.replace_schema_metadata({LONGEST_PHRASE: str(min(longest, max_words))})
