"""The metrics on SQL: whether two results are the same, and whether a schema shows the tables that a query reads."""

import math
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlglot
from sqlglot import exp

# A kind (null, number, time or text) and a value, so that any two cells can be sorted.
Cell = tuple[int, Any]
Row = tuple[Cell, ...]

_NULL, _NUMBER, _TIME, _TEXT = range(4)
# Sums in another order differ in their last digits. Whole numbers must be equal.
_TOLERANCE = 1e-6
_DECIMAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?")
_WRITTEN_TIME = re.compile(r"\d{1,4}[-/]\w{1,3}[-/]\d{1,4}( [\d:]+)?")
_TIME_FORMATS = [day + time for day in ("%m/%d/%Y", "%Y/%m/%d", "%d-%b-%Y") for time in ("", " %H:%M", " %H:%M:%S")]
_NAME = r'"[^"\n]+"|\w+'
_DESCRIBED_TABLE = re.compile(rf"^(?:({_NAME})\.)?({_NAME})\(", re.MULTILINE)


@dataclass(frozen=True)
class Reference:
    rows: Sequence[Sequence[Any]]
    width: int
    ordered: bool


def is_ordered(sql: str) -> bool:
    """Whether the outermost query has an ORDER BY."""
    return sqlglot.parse_one(sql, dialect="sqlite").args.get("order") is not None


def tables_read(sql: str) -> frozenset[str]:
    return frozenset(table.name.lower() for table in sqlglot.parse_one(sql, dialect="sqlite").find_all(exp.Table))


def tables_shown(schema: str, source: str, unique: Collection[str]) -> set[str]:
    """The tables of `source` that a schema gives columns of. A bare name counts only where it is `unique`."""
    names = [[part.strip('"').lower() for part in found] for found in _DESCRIBED_TABLE.findall(schema)]
    return {table for owner, table in names if owner == source.lower() or (not owner and table in unique)}


def same_result(reference: Reference, rows: Sequence[Sequence[Any]], width: int) -> bool:
    """Equal as multisets of rows, or as lists where the reference is ordered, under some order of the columns."""
    if (len(rows), width) != (len(reference.rows), reference.width):
        return False
    expected, found = ([tuple(map(_cell, row)) for row in table] for table in (reference.rows, rows))

    def arranged(table: Sequence[Row], columns: Sequence[int]) -> list[Row]:
        cut = [tuple(row[column] for column in columns) for row in table]
        return cut if reference.ordered else sorted(cut, key=_sort_key)

    def extends(chosen: list[int]) -> bool:
        pairs = zip(arranged(expected, range(len(chosen))), arranged(found, chosen), strict=True)
        if not all(all(map(_same_cell, ours, theirs)) for ours, theirs in pairs):
            return False
        # Identical columns are tried once, or a wide table of nulls would be tried in every order.
        rest = {tuple(row[column] for row in found): column for column in range(width) if column not in chosen}
        return not rest or any(extends([*chosen, column]) for column in rest.values())

    return extends([])


def _cell(value: Any) -> Cell:
    """SQLite holds numbers and dates as text, and a missing one as blank text, where a typed store does not."""
    if isinstance(value, int | float):
        return _NUMBER, value
    if value is None or not (text := str(value).strip()):
        return _NULL, 0
    if _DECIMAL.fullmatch(text):
        return _NUMBER, float(text) if "." in text else int(text)
    return (_TIME, time) if (time := _time(text)) else (_TEXT, str(value))


def _time(text: str) -> datetime | None:
    if _ISO_TIME.fullmatch(text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    for pattern in _TIME_FORMATS if _WRITTEN_TIME.fullmatch(text) else ():
        with suppress(ValueError):
            return datetime.strptime(text, pattern)
    return None


def _sort_key(row: Row) -> Row:
    """Rounded, so that noise in one column does not decide the order ahead of the next column."""
    return tuple((kind, round(value, 6) if isinstance(value, float) else value) for kind, value in row)


def _same_cell(ours: Cell, theirs: Cell) -> bool:
    if ours[0] == theirs[0] == _NUMBER and (ours[1] % 1 or theirs[1] % 1):
        return math.isclose(ours[1], theirs[1], rel_tol=_TOLERANCE, abs_tol=_TOLERANCE**2)
    return ours == theirs
