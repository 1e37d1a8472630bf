"""Proves that a table meets the commonest expectations, since Great Expectations takes seconds to import.

A proof can only pass an expectation. One that fails, or has other arguments or types than a proof knows, goes to
Great Expectations, which alone gives reasons.
"""

from collections.abc import Callable, Mapping
from typing import Any

from sense_pipelines.build.checks.expectations.frames import Frames
from sense_runtime.artifacts.catalog import Column
from sense_runtime.pack.model import Expectation

_Arguments = Mapping[str, Any]

_BOUNDS = {"min_value", "max_value", "strict_min", "strict_max"}
_ON_VALUES = {"column", "mostly"}
# Pandas compares an integer with a fraction as a float.
_EXACT_IN_FLOAT = 2**53


def is_proven(expectation: Expectation, frames: Frames) -> bool:
    if not frames.table.rows or expectation.type not in _PROOFS:
        return False
    (known, proof), given = _PROOFS[expectation.type], expectation.kwargs
    is_plain = given.keys() <= known and _is_number(mostly := given.get("mostly", 1)) and 0 <= mostly <= 1
    has_column = "column" not in known or any(one.name == given.get("column") for one in frames.columns)
    return is_plain and has_column and proof(given, frames)


def _has_no_nulls(given: _Arguments, frames: Frames) -> bool:
    if (column := frames.columns[0]).type in ("DOUBLE", "FLOAT"):  # NaN counts as null.
        return bool(frames.values("SELECT count(v) FROM t") == [frames.table.rows])
    is_plain = column.minimum is not None or column.type in ("VARCHAR", "BOOLEAN", "UUID")
    return is_plain and not column.nulls


def _is_unique(given: _Arguments, frames: Frames) -> bool:
    column = frames.columns[0]
    is_plain = _is_whole(column) or column.type in ("VARCHAR", "UUID")
    return is_plain and column.distinct + column.nulls == frames.table.rows


def _is_in_range(given: _Arguments, frames: Frames) -> bool:
    column = frames.columns[0]
    is_number = _is_whole(column) or column.type == "DOUBLE" or column.type.startswith("DECIMAL")
    if not is_number or column.minimum is None:
        return False
    return all(_is_within(end, given) for end in frames.values("SELECT unnest([min(v), max(v)]) FROM t"))


def _is_in_set(given: _Arguments, frames: Frames) -> bool:
    column, allowed = frames.columns[0], given.get("value_set")
    kind = int if _is_whole(column) else str if column.type == "VARCHAR" else None
    if not isinstance(allowed, list) or {type(one) for one in allowed} != {kind} or column.distinct > len(allowed):
        return False
    return set(frames.values("SELECT DISTINCT v FROM t WHERE v IS NOT NULL")) <= set(allowed)


def _has_rows_within(given: _Arguments, frames: Frames) -> bool:
    is_counted = all(type(given[key]) is int for key in ("min_value", "max_value") if key in given)
    return is_counted and _is_within(frames.table.rows, given)


def _has_rows(given: _Arguments, frames: Frames) -> bool:
    return type(count := given.get("value")) is int and count == frames.table.rows


def _is_within(value: Any, given: _Arguments) -> bool:
    low, high = given.get("min_value"), given.get("max_value")
    strict_low, strict_high = given.get("strict_min", False), given.get("strict_max", False)
    bounds = [one for one in (low, high) if one is not None]
    if not (bounds and all(map(_is_number, [value, *bounds])) and {type(strict_low), type(strict_high)} == {bool}):
        return False
    is_above = low is None or value > low or (value == low and not strict_low)
    return bool(is_above and (high is None or value < high or (value == high and not strict_high)))


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and bool(abs(value) < _EXACT_IN_FLOAT)


def _is_whole(column: Column) -> bool:
    """Pandas has no 128-bit integers, and rounds them."""
    return column.is_integer and "HUGE" not in column.type


_PROOFS: dict[str, tuple[set[str], Callable[[_Arguments, Frames], bool]]] = {
    "expect_column_to_exist": ({"column"}, lambda given, frames: True),
    "expect_column_values_to_not_be_null": (_ON_VALUES, _has_no_nulls),
    "expect_column_values_to_be_unique": (_ON_VALUES, _is_unique),
    "expect_column_values_to_be_between": (_ON_VALUES | _BOUNDS, _is_in_range),
    "expect_column_values_to_be_in_set": (_ON_VALUES | {"value_set"}, _is_in_set),
    "expect_table_row_count_to_be_between": (_BOUNDS, _has_rows_within),
    "expect_table_row_count_to_equal": ({"value"}, _has_rows),
}
"""The arguments that each proof knows, and the proof."""
