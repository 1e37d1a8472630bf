"""Looks in DuckDB for the values that a question may name and that the index of stored values leaves out."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import accumulate

import pyarrow as pa

from sense_runtime.artifacts.catalog import MAX_VALUE_CHARS, VALUES_PER_COLUMN, Column, Table, quote
from sense_runtime.artifacts.phrases import PhraseIndex
from sense_runtime.artifacts.stores import Stores
from sense_runtime.artifacts.table_scans import MAX_QUICK_SCAN_VALUES, not_searched_note, run_scans, surface_forms
from sense_runtime.indexing.phrases import index_phrases
from sense_runtime.sql.english.sentence import Sentence
from sense_runtime.text.words import words

# With more ordinary words that nothing explains, a question is prose, and is not worth a long scan.
_MAX_PLAIN_WORDS = 3
_MAX_VALUES = 500
_GAP = r"[^\pL\pN]*"


@dataclass(frozen=True)
class ScannedValues:
    values: PhraseIndex | None = None
    """Those that are made of the question's words, with the columns of `Stores.values`."""
    unsearched: tuple[str, ...] = ()
    """A note on the columns that were passed over."""


def scan_values(stores: Stores, sentence: Sentence, unexplained: Collection[int]) -> ScannedValues:
    """Small columns are always scanned. Large ones are when a few words, at `unexplained`, match nothing else."""
    has_long = unexplained and len(sentence.text) > MAX_VALUE_CHARS
    if not (columns := stores.derived(_not_all_indexed if has_long else _too_many_values)):
        return ScannedValues()
    is_sought = unexplained and sum(map(sentence.is_plain_word, unexplained)) <= _MAX_PLAIN_WORDS
    pattern = "|".join(
        dict.fromkeys(form for word in words(sentence.text) for form in surface_forms(sentence.text, word))
    )
    statements = {
        (table.id, column.name): _statement(table, column, pattern)
        for (table, column), size in zip(columns, accumulate(table.rows for table, _ in columns), strict=True)
        if is_sought or size <= MAX_QUICK_SCAN_VALUES
    }
    found = run_scans(stores.database, statements)
    rows = [{"value": row[0], "table": key[0], "column": key[1]} for key in found for row in found[key]]
    missed = [
        f"{stores.catalog.short_name(table)}.{column.name}"
        for table, column in columns
        if (table.id, column.name) not in found or len(found[table.id, column.name]) == _MAX_VALUES
    ]
    return ScannedValues(
        index_phrases(pa.Table.from_pylist(rows), "value") if rows else None,
        not_searched_note(missed, "beyond the commonest values. Use `sql` to look for another."),
    )


def _statement(table: Table, column: Column, pattern: str) -> str:
    value = f"{quote(column.name)}::VARCHAR"
    return (
        f"SELECT DISTINCT {value} FROM {quote(table.source, table.name)} WHERE regexp_full_match("
        f"strip_accents({value}), strip_accents('{_GAP}(?:(?:{pattern}){_GAP})+'), 'i') LIMIT {_MAX_VALUES}"
    )


def _text_columns(stores: Stores) -> list[tuple[Table, Column]]:
    """The shortest first."""
    tables = sorted(stores.catalog.tables, key=lambda table: table.rows)
    return [(table, column) for table in tables for column in table.columns if column.is_text]


def _too_many_values(stores: Stores) -> list[tuple[Table, Column]]:
    return [(table, column) for table, column in _text_columns(stores) if column.distinct > VALUES_PER_COLUMN]


def _not_all_indexed(stores: Stores) -> list[tuple[Table, Column]]:
    """Also those with values that are too long for the index."""
    import pyarrow.compute as pc  # It is slow to import, and few questions get here.

    stored = stores.values.table
    counts = pc.value_counts(pc.binary_join_element_wise(stored["table"], stored["column"], "\n")).to_pylist()
    indexed = Counter({entry["values"]: entry["counts"] for entry in counts})
    return [(table, one) for table, one in _text_columns(stores) if one.distinct > indexed[f"{table.id}\n{one.name}"]]
