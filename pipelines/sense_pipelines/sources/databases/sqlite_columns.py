"""Gives each SQLite column one type. A column may hold any mix of storage classes, whatever it declares."""

import re
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from sense_pipelines.sources.type_inference import parsers
from sense_pipelines.sources.type_inference.inference import BATCH_ROWS, UntypedRows, to_batch
from sense_runtime.artifacts.catalog import quote

_EXACT_IN_FLOAT = 2**53
# SQLite allows 2,000 results in a query.
_COLUMNS_PER_QUERY = 500


@dataclass(frozen=True)
class SqliteColumn:
    name: str
    declared: str
    key_position: int
    generated: bool


def sqlite_rows(database: sqlite3.Connection, table: str, columns: Mapping[str, SqliteColumn]) -> UntypedRows:
    """Read a table as Arrow batches. `columns` are keyed by the names under which they are loaded."""
    stored = list(columns.values())
    classes = [
        found
        for start in range(0, len(stored), _COLUMNS_PER_QUERY)
        for found in _storage_classes(database, table, stored[start : start + _COLUMNS_PER_QUERY])
    ]
    types = [_type(column.declared, found) for column, found in zip(stored, classes, strict=True)]
    schema = pa.schema(list(zip(columns, types, strict=True)))
    converters = [_converter(kind, found, database.text_factory) for kind, found in zip(types, classes, strict=True)]

    def batches() -> Iterator[pa.RecordBatch]:
        cursor = database.execute(f"SELECT {', '.join(quote(column.name) for column in stored)} FROM {quote(table)}")
        while rows := cursor.fetchmany(BATCH_ROWS):
            cells = zip(converters, zip(*rows, strict=True), strict=True)
            converted = ([v if v is None else to(v) for v in values] if to else values for to, values in cells)
            yield to_batch(converted, schema)

    allowed = {
        name: _parsers_for(columns[name].declared, found)
        for name, kind, found in zip(columns, schema.types, classes, strict=True)
        if kind == pa.large_string()
    }
    return UntypedRows(schema, batches(), allowed)


def _storage_classes(database: sqlite3.Connection, table: str, columns: Sequence[SqliteColumn]) -> list[set[str]]:
    """The classes in each column, with `huge` for an integer that a float would round."""
    aggregates = (
        f"group_concat(DISTINCT CASE WHEN typeof({name}) = 'integer' AND {name} NOT BETWEEN -{_EXACT_IN_FLOAT} "
        f"AND {_EXACT_IN_FLOAT} THEN 'huge' ELSE typeof({name}) END)"
        for name in (quote(column.name) for column in columns)
    )
    row = database.execute(f"SELECT {', '.join(aggregates)} FROM {quote(table)}").fetchone()
    return [set((found or "null").split(",")) - {"null"} for found in row]


def _type(declared: str, classes: set[str]) -> pa.DataType:
    is_fractional = re.search(r"REAL|FLOA|DOUB|MONEY|(DEC|NUM).*,\s*[1-9]", declared)
    if not classes:
        if re.search("DATE|TIMESTAMP", declared):
            return pa.date32() if declared == "DATE" else pa.timestamp("us")
        if "BLOB" in declared:
            return pa.large_binary()
        if not (is_fractional or re.search("INT|DEC|NUM|BOOL", declared)):
            return pa.large_string()
    if classes <= {"integer", "huge"} and not (is_fractional and "huge" not in classes):
        return pa.int64()
    if classes <= {"integer", "real"}:
        return pa.float64()
    return pa.large_binary() if "blob" in classes and ("BLOB" in declared or len(classes) == 1) else pa.large_string()


def _converter(kind: pa.DataType, classes: set[str], decode: Callable[[bytes], str]) -> Callable[[Any], Any] | None:
    if kind == pa.large_string() and classes != {"text"}:
        return lambda value: decode(value) if isinstance(value, bytes) else str(value)
    if kind == pa.large_binary() and classes != {"blob"}:
        return lambda value: value if isinstance(value, bytes) else str(value).encode()
    return None


def _parsers_for(declared: str, classes: set[str]) -> Sequence[parsers.Parser]:
    """The parsers to try on a column's text. A column of only text is tried as dates, for which SQLite has no type."""
    if classes & {"integer", "huge", "real"}:
        return (parsers.POINT,)
    return parsers.DATES if re.search("DATE|TIME", declared) else (parsers.ISO_DATE,)
