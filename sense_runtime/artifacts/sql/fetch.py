"""Reads a query's result as JSON values, within the limits on rows and cells."""

import json
import math
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import duckdb

from sense_runtime.artifacts.sql.messages import Bounds, Rows
from sense_runtime.limits import Limit
from sense_runtime.text.budget import ELLIPSIS

_NESTED = frozenset({"list", "array", "struct", "map", "tuple"})
# The server holds a result several times over while it decodes it, so a result gets a part of the memory limit.
_RESULT_CHARS_PER_MB = 2**20 // 32


def fetch(query: duckdb.DuckDBPyRelation, bounds: Bounds, tables: list[str]) -> Rows:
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
    return Rows(
        query.columns, rows, bool(notes), [f"{note} ({limit.setting})." for limit, note in notes.items()], tables
    )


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
