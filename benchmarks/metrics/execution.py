"""The metrics on SQL: whether two results are the same, and whether a schema shows the tables that a query reads."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import permutations
from typing import Any

import sqlglot
from sqlglot import exp

# A kind (null, number, time or text) and a value, so that any two cells can be sorted.
Cell = tuple[int, Any]
Row = tuple[Cell, ...]
Column = list[Cell]

_NULL, _NUMBER, _TIME, _TEXT = range(4)
# Sums in another order differ in their last digits. Whole numbers must be equal.
_TOLERANCE = 1e-6
_ROUNDED_TOLERANCE = 0.005
# Growth can pass 100%, but an amount in cents must not pass for the percentage of one in dollars.
_LARGEST_SHARE = 10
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
    rounded: bool = False
    """Whether the query rounds its figures, so that an answer which does not may differ a little."""

    @cached_property
    def columns(self) -> list[Column]:
        return _columns(self.rows)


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


def same_result_or_ranked(reference: Reference, sql: str, rows: Sequence[Sequence[Any]], width: int) -> bool:
    """As `same_result`, but a query may also show the figure that it is ordered by, as one more column at the end."""
    if width != reference.width + 1:
        return same_result(reference, rows, width)
    return same_result(reference, [row[:-1] for row in rows], width - 1) and _ends_with_sort_key(sql)


def _ends_with_sort_key(sql: str) -> bool:
    query = sqlglot.parse_one(sql, dialect="duckdb")
    if not isinstance(query, exp.Select) or not (order := query.args.get("order")):
        return False
    key, last = order.expressions[0].this, query.selects[-1]
    return bool(key == last.unalias() or (isinstance(key, exp.Column) and key.name == last.alias_or_name))


def answers(reference: Reference, rows: Sequence[Sequence[Any]]) -> bool:
    """Whether the result holds the reference's columns among its own, with the same rows.

    A share may be a fraction or a percentage, a year its number or its first day, and a name one column or two.
    """
    if len(rows) != len(reference.rows):
        return False
    expected, found = reference.columns, _columns(rows)

    def extends(done: int, used: frozenset[int], pairs: list[tuple[Column, Column]]) -> bool:
        if done == len(expected):
            return len(pairs) < 2 or _same_rows(reference, pairs)
        return any(
            extends(done + step, used | places, [*pairs, (ours, theirs)])
            for step, places, ours, theirs in _pairings(expected[done : done + 2], found, used)
            if _same_rows(reference, [(ours, theirs)])
        )

    return extends(0, frozenset(), [])


def _columns(rows: Sequence[Sequence[Any]]) -> list[Column]:
    return [list(map(_cell, column)) for column in zip(*rows, strict=True)]


def _pairings(
    expected: list[Column], found: list[Column], used: frozenset[int]
) -> Iterator[tuple[int, set[int], Column, Column]]:
    """Ways to match the next expected column: how many it covers, the found ones it takes, and the two to compare."""
    ours = expected[0]
    free = {place: column for place, column in enumerate(found) if place not in used}
    for place, theirs in free.items():
        yield 1, {place}, ours, theirs
    for place, theirs in free.items():
        if _is_fraction(ours):
            yield 1, {place}, _as_percentage(ours), theirs
        if _is_fraction(theirs):
            yield 1, {place}, ours, _as_percentage(theirs)
        if _is_year(ours) != _is_year(theirs):
            yield 1, {place}, _as_year(ours), _as_year(theirs)
    texts = [place for place, column in free.items() if _is_text(column)] if _is_text(ours) else []
    for first, last in permutations(texts, 2):
        yield 1, {first, last}, ours, _full_name(found[first], found[last])
    for place in texts if len(expected) == 2 and _is_text(expected[1]) else ():
        yield 2, {place}, _full_name(*expected), found[place]


def _is_fraction(column: Column) -> bool:
    small = all(kind == _NULL or (kind == _NUMBER and abs(value) < _LARGEST_SHARE) for kind, value in column)
    return small and any(value % 1 for _, value in column)


def _as_percentage(column: Column) -> Column:
    return [(kind, value * 100) for kind, value in column]


def _is_year(column: Column) -> bool:
    return all(kind == _NULL or (kind == _TIME and value == datetime(value.year, 1, 1)) for kind, value in column)


def _as_year(column: Column) -> Column:
    return [(_NUMBER, cell[1].year) if cell[0] == _TIME else cell for cell in column] if _is_year(column) else column


def _is_text(column: Column) -> bool:
    return all(kind in (_NULL, _TEXT) for kind, _ in column)


def _full_name(firsts: Column, lasts: Column) -> Column:
    return [
        (_TEXT, f"{first[1]} {last[1]}") if first[0] == last[0] == _TEXT else max(first, last)
        for first, last in zip(firsts, lasts, strict=True)
    ]


def _same_rows(reference: Reference, pairs: list[tuple[Column, Column]]) -> bool:
    if len(pairs) == 1:
        ours, theirs = (column if reference.ordered else sorted(column) for column in pairs[0])
    else:
        # Inexact columns go last, so that their noise does not decide the order of the rows.
        pairs = sorted(pairs, key=lambda pair: any(isinstance(value, float) for _, value in pair[0]))
        tables = [list(zip(*side, strict=True)) for side in zip(*pairs, strict=True)]
        tables = tables if reference.ordered else [sorted(table, key=_sort_key) for table in tables]
        ours, theirs = ([cell for row in table for cell in row] for table in tables)
    tolerance = _ROUNDED_TOLERANCE if reference.rounded else _TOLERANCE
    return all(_same_cell(one, other, tolerance) for one, other in zip(ours, theirs, strict=True))


def _cell(value: Any) -> Cell:
    if isinstance(value, int | float):
        return _NUMBER, value
    if isinstance(value, Decimal):
        return _NUMBER, float(value)
    return (_NULL, 0) if value is None else _text_cell(str(value))


@lru_cache(maxsize=1 << 16)
def _text_cell(value: str) -> Cell:
    """SQLite holds numbers and dates as text, and a missing one as blank text, where a typed store does not."""
    if not (text := value.strip()):
        return _NULL, 0
    if _DECIMAL.fullmatch(text):
        return _NUMBER, float(text) if "." in text else int(text)
    return (_TIME, time) if (time := _time(text)) else (_TEXT, value)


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


def _same_cell(ours: Cell, theirs: Cell, tolerance: float = _TOLERANCE) -> bool:
    if ours[0] == theirs[0] == _NUMBER and (ours[1] % 1 or theirs[1] % 1):
        return math.isclose(ours[1], theirs[1], rel_tol=tolerance, abs_tol=_TOLERANCE**2)
    return ours == theirs
