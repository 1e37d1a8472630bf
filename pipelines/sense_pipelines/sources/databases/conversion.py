"""Gives a column that was transferred as text a DuckDB type, if every one of its values converts without loss."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import duckdb

from sense_runtime.artifacts.catalog import quote

_DECIMAL = re.compile(r"DECIMAL(?:\((?P<digits>\d+),(?P<scale>-?\d+)\))?")
_DECIMAL_DIGITS = 38
_DOUBLE_DIGITS = 15
_NOT_FINITE = "('NaN', 'Infinity', '-Infinity')"
# DuckDB's casts would round other text, or drop a part of it. A type is known by the end of its name.
_FORMS = {
    "INT": r"-?\d+",
    "INTEGER": r"-?\d+",
    "DATE": r"[^:]*",
    "TIME": r"[\d:]+(\.\d{1,6}0*)?",
    "TIMESTAMP": r"-?infinity|[\d-]+([ T][\d:]+(\.\d{1,6}0*)?)?( BC)?",
    "TIMESTAMPTZ": r"[^.]*(\.\d{1,6}0*(\D.*)?)?",
}


@dataclass(frozen=True)
class Conversion:
    expression: str
    """The column in a query of the snapshot."""
    remark: str = ""


def conversion(rows: duckdb.DuckDBPyRelation, name: str, types: Sequence[str]) -> Conversion:
    """The first of `types` that fits. A bare `DECIMAL` gets the scale of its values."""
    column, result = quote(name), Conversion(quote(name))
    for target in types:
        if decimal := _DECIMAL.fullmatch(target):
            found = _decimal(rows, column, int(decimal["digits"] or 0), int(decimal["scale"] or 0))
        else:
            found = _array(rows, column, target[:-2]) if target.endswith("[]") else _scalar(rows, column, target)
        if found:
            return found
        result = Conversion(column, f"stays text, because it has a value that a {target} cannot hold")
    return result


def _scalar(rows: duckdb.DuckDBPyRelation, column: str, target: str) -> Conversion | None:
    text = column
    if target == "INTERVAL":
        text = f"replace({column}, '+', '')"
    elif target.startswith(("DATE", "TIMESTAMP")):  # DuckDB has the era in another place.
        era = rf"regexp_replace({column}, '^(\S+)(.*) BC', '\1 (BC)\2')"
        text = f"CASE WHEN suffix({column}, ' BC') THEN {era} ELSE {column} END"
    form = next((form for ending, form in _FORMS.items() if target.endswith(ending)), None)
    return (
        Conversion(f"CAST({text} AS {target})") if _all(rows, column, form, f"TRY_CAST({text} AS {target})") else None
    )


def _all(rows: duckdb.DuckDBPyRelation, column: str, form: str | None, cast: str) -> bool:
    """Whether every value has the form, and survives the cast."""
    misfit = f"{cast} IS NULL" + (f" OR NOT regexp_full_match({column}, '{form}')" if form else "")
    return not rows.filter(f"{column} IS NOT NULL AND ({misfit})").limit(1).fetchall()


def _decimal(rows: duckdb.DuckDBPyRelation, column: str, digits: int, scale: int) -> Conversion | None:
    if not _all(rows, column, r"-?\d*\.?\d+|NaN|-?Infinity", column):
        return None
    finite = f"FILTER ({column} NOT IN {_NOT_FINITE})"
    integer, fraction = f"split_part({column}, '.', 1)", f"split_part({column}, '.', 2)"
    whole, written, needed, significant, special = rows.aggregate(
        f"coalesce(max(length(ltrim({integer}, '-0'))) {finite}, 0), "
        f"coalesce(max(length({fraction})), 0), coalesce(max(length(rtrim({fraction}, '0'))), 0), "
        f"coalesce(max(length(ltrim({integer} || rtrim({fraction}, '0'), '-'))) {finite}, 0), "
        f"bool_or({column} IN {_NOT_FINITE})"
    ).fetchall()[0]
    # A scale such as MySQL's 30 would leave sums and products no room, so it goes where the type is too wide anyway.
    shapes = [(digits, scale), (_DECIMAL_DIGITS, needed if digits > _DECIMAL_DIGITS else written)]
    for width, places in () if special else [*shapes, (_DECIMAL_DIGITS, needed)]:
        if needed <= places and whole + places <= width and 0 < width <= _DECIMAL_DIGITS:
            return Conversion(f"CAST({column} AS DECIMAL({width}, {places}))")
    cause = "it holds NaN or infinity" if special else f"it needs {whole + needed:,} digits"
    if significant <= _DOUBLE_DIGITS:
        return Conversion(f"CAST({column} AS DOUBLE)", f"is a DOUBLE, because {cause}, which rules out a DECIMAL")
    return Conversion(column, f"stays text, because {cause}, which rules out a DECIMAL, and a DOUBLE would round it")


def _array(rows: duckdb.DuckDBPyRelation, column: str, element: str) -> Conversion:
    depth = f"length({column}) - length(ltrim({column}, '['))"
    depths = rows.filter(f"{column} <> '[]'").project(depth).distinct().fetchall() or [(1,)]
    if len(depths) > 1:
        return Conversion(column, "is JSON text, because its arrays differ in their number of dimensions")
    return Conversion(f"CAST(CAST({column} AS JSON) AS {element}{'[]' * depths[0][0]})")
