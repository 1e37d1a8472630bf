"""Builds the phrase tables that `PhraseIndex` searches: each row keyed and sorted by the hash of its stemmed text."""

from math import inf
from pathlib import Path

import pyarrow as pa

from sense_runtime.artifacts.arrow import write_arrow
from sense_runtime.artifacts.phrases import KEY_COLUMN, LONGEST_PHRASE, PhraseIndex, hash_keys
from sense_runtime.text.words import phrase_key

MAX_PHRASE_WORDS = 24


def write_phrases(path: Path, table: pa.Table, column: str) -> None:
    """Store `table` so that its rows can be found by the text in `column`."""
    write_arrow(path, _keyed(table, column, MAX_PHRASE_WORDS))


def index_phrases(table: pa.Table, column: str) -> PhraseIndex:
    """Index a few rows in memory. Their phrases may be of any length."""
    return PhraseIndex(_keyed(table, column, inf).combine_chunks().to_batches()[0])


def _keyed(table: pa.Table, column: str, max_words: float) -> pa.Table:
    keys = [phrase_key(text) for text in table[column].to_pylist()]
    longest = max((key.count(" ") + 1 for key in keys), default=0)
    keyed = table.append_column(KEY_COLUMN, pa.array(hash_keys(keys), pa.uint64())).sort_by(KEY_COLUMN)
    return keyed.replace_schema_metadata({LONGEST_PHRASE: str(min(longest, max_words))})
