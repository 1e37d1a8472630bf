"""Reads a query's result as JSON values, within the limits on rows and cells."""

import json
import math
import threading
import time
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

import duckdb

from sense_runtime.artifacts.database import QueryResult
from sense_runtime.limits import Limit
from sense_runtime.sql.sandbox.protocol import WorkerLimits
from sense_runtime.text.budget import ELLIPSIS

_NESTED = frozenset({"list", "array", "struct", "map", "tuple"})
# The server holds a result several times over while it decodes it, so a result gets a part of the memory limit.
_RESULT_CHARS_PER_MB = 2**20 // 32
# Counting the rows that were cut off may take this long, and half of the time that the statement has left.
_COUNT_SECONDS = 2


def fetch(cursor: duckdb.DuckDBPyConnection, sql: str, limits: WorkerLimits, tables: list[str]) -> QueryResult:
    deadline, query = time.monotonic() + limits.seconds, cursor.sql(sql)
    decoders = [_decoder(kind.id) for kind in query.types]
    texts = query.project(", ".join(_as_text(number, kind.id, limits) for number, kind in enumerate(query.types, 1)))
    rows: list[list[Any]] = []
    notes: dict[Limit, str] = {}
    room = limits.memory_mb * _RESULT_CHARS_PER_MB
    for cells in texts.limit(limits.rows + 1).iter_rows():
        room -= sum(len(cell or "") + 1 for cell in cells)
        if len(rows) == limits.rows or room < 0:
            notes[Limit.SQL_MEMORY_MB if room < 0 else Limit.SQL_ROWS] = f"The result was cut off at row {len(rows):,}"
            break
        row: list[Any] = []
        for cell, decode in zip(cells, decoders, strict=True):
            if cell is not None and len(cell) > limits.cell_chars:
                notes[Limit.SQL_CELL_CHARS] = f"Values were clipped to {limits.cell_chars:,} characters"
                row.append(cell[: limits.cell_chars] + ELLIPSIS)
            else:
                row.append(None if cell is None else decode(cell))
        rows.append(row)
    cut_rows: int | None = 0
    if notes.keys() - {Limit.SQL_CELL_CHARS}:
        total = _count(cursor, query, min(_COUNT_SECONDS, (deadline - time.monotonic()) / 2))
        # A statement that samples or draws random numbers can give fewer rows the second time.
        cut_rows = total - len(rows) if total and total > len(rows) else None
    sentences = [f"{note} ({limit.setting})." for limit, note in notes.items()]
    return QueryResult(query.columns, rows, bool(notes), sentences, tables, cut_rows)


def _count(cursor: duckdb.DuckDBPyConnection, query: duckdb.DuckDBPyRelation, seconds: float) -> int | None:
    """Count the query's rows. A failure or a timeout gives None, so that the rows already fetched are not lost."""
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


def _as_text(position: int, kind: str, limits: WorkerLimits) -> str:
    # DuckDB's own text is exact. Its Python values turn an infinite date into 9999 and a month into 30 days.
    value = f"to_json(#{position})" if kind in _NESTED else f"#{position}"
    return f"left(CAST({value} AS VARCHAR), {limits.cell_chars + 1})"


def _decoder(kind: str) -> Callable[[str], Any]:
    if kind == "boolean":
        return "true".__eq__
    if kind.endswith(("int", "integer")):
        return int
    if kind in ("float", "double"):
        return _float
    if kind == "decimal":
        return _decimal
    return partial(json.loads, parse_float=_decimal, parse_constant=str) if kind in _NESTED else str


def _float(text: str) -> float | str:
    number = float(text)
    return number if math.isfinite(number) else json.dumps(number)


def _decimal(text: str) -> int | float | str:
    """Decode a DECIMAL as a number, or keep it as text if a float would lose a digit."""
    if text.lstrip("-").isdecimal():
        return int(text)
    return float(text) if Decimal(repr(float(text))) == Decimal(text) else text
