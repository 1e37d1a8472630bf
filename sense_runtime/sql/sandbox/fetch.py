"""Reads a query's result as JSON values, within the limits on rows and cells."""

import json
import math
import threading
import time
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import duckdb

from sense_runtime.artifacts.database import QueryResult
from sense_runtime.limits import Limit
from sense_runtime.sql.sandbox.messages import Bounds
from sense_runtime.text.budget import ELLIPSIS

_NESTED = frozenset({"list", "array", "struct", "map", "tuple"})
# The server holds a result several times over while it decodes it, so a result gets a part of the memory limit.
_RESULT_CHARS_PER_MB = 2**20 // 32
# Counting the rows that were cut off may take this long, and half of the time that the statement has left.
_COUNT_SECONDS = 2


def fetch(cursor: duckdb.DuckDBPyConnection, sql: str, bounds: Bounds, tables: list[str]) -> QueryResult:
    deadline, query = time.monotonic() + bounds.seconds, cursor.sql(sql)
    kinds = [column_type.id for column_type in query.types]
    readers = [_reader(kind) for kind in kinds]
    texts = query.project(", ".join(_as_text(place, kind, bounds) for place, kind in enumerate(kinds, 1)))
    rows: list[list[Any]] = []
    notes: dict[Limit, str] = {}
    room = bounds.memory_mb * _RESULT_CHARS_PER_MB
    for cells in texts.limit(bounds.rows + 1).iter_rows():
        room -= sum(len(cell or "") + 1 for cell in cells)
        if len(rows) == bounds.rows or room < 0:
            notes[Limit.SQL_MEMORY_MB if room < 0 else Limit.SQL_ROWS] = f"The result was cut off at row {len(rows):,}"
            break
        row: list[Any] = []
        for cell, read in zip(cells, readers, strict=True):
            if cell is not None and len(cell) > bounds.cell_chars:
                notes[Limit.SQL_CELL_CHARS] = f"Values were clipped to {bounds.cell_chars:,} characters"
                row.append(cell[: bounds.cell_chars] + ELLIPSIS)
            else:
                row.append(None if cell is None else read(cell))
        rows.append(row)
    cut_rows: int | None = 0
    if notes.keys() - {Limit.SQL_CELL_CHARS}:
        total = _count(cursor, query, min(_COUNT_SECONDS, (deadline - time.monotonic()) / 2))
        # A statement that samples or draws random numbers can give fewer rows the second time.
        cut_rows = total - len(rows) if total and total > len(rows) else None
    sentences = [f"{note} ({limit.setting})." for limit, note in notes.items()]
    return QueryResult(query.columns, rows, bool(notes), sentences, tables, cut_rows)


def _count(cursor: duckdb.DuckDBPyConnection, query: duckdb.DuckDBPyRelation, seconds: float) -> int | None:
    """None if it fails or takes longer, since the rows that were read are worth more than their count."""
    timer = threading.Timer(seconds, cursor.interrupt)
    timer.start()
    try:
        [(total,)] = query.aggregate("count(*)").fetchall()
        return int(total)
    except duckdb.Error:
        return None
    finally:
        timer.cancel()
        timer.join()


def _as_text(place: int, kind: str, bounds: Bounds) -> str:
    # DuckDB's own text is exact. Its Python values turn an infinite date into 9999 and a month into 30 days.
    value = f"to_json(#{place})" if kind in _NESTED else f"#{place}"
    return f"left(CAST({value} AS VARCHAR), {bounds.cell_chars + 1})"


def _reader(kind: str) -> Callable[[str], Any]:
    if kind == "boolean":
        return "true".__eq__
    if kind.endswith(("int", "integer")):
        return int
    if kind in ("float", "double"):
        return _float
    if kind == "decimal":
        return _decimal
    return _nested if kind in _NESTED else str


def _float(text: str) -> float | str:
    number = float(text)
    return number if math.isfinite(number) else json.dumps(number)


def _decimal(text: str) -> int | float | str:
    """A number where that loses no digit."""
    if text.lstrip("-").isdecimal():
        return int(text)
    return float(text) if Decimal(repr(float(text))) == Decimal(text) else text


def _nested(text: str) -> Any:
    return json.loads(text, parse_float=_decimal, parse_constant=str)
