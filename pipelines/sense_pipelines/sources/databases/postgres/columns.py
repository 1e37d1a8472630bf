"""Maps PostgreSQL types to DuckDB types.

The driver flattens arrays, garbles infinite dates and gives unknown types as bytes. So all but the plainest types
are transferred as text, and get a type again if every value of the column converts without loss.
"""

import re
from dataclasses import dataclass

import duckdb

from sense_runtime.artifacts.catalog import quote

_NUMBERS = {
    "smallint": "SMALLINT",
    "integer": "INTEGER",
    "bigint": "BIGINT",
    "real": "FLOAT",
    "double precision": "DOUBLE",
    "boolean": "BOOLEAN",
}
_TEXTS = ("text", "character varying", "character")
_ELEMENTS = _NUMBERS | dict.fromkeys(_TEXTS, "VARCHAR") | {"uuid": "UUID"}
_ZONED = "timestamp with time zone"
_PARSED = {
    "date": "DATE",
    "timestamp without time zone": "TIMESTAMP",
    _ZONED: "TIMESTAMPTZ",
    "time without time zone": "TIME",
    "interval": "INTERVAL",
    "uuid": "UUID",
}
_NUMERIC = re.compile(r"money|numeric(?:\((?P<digits>\d+),(?P<scale>-?\d+)\))?")
_DECIMAL_DIGITS = 38
_DOUBLE_DIGITS = 15
_NOT_FINITE = "('NaN', 'Infinity', '-Infinity')"


def is_native(kind: str) -> bool:
    return kind in _NUMBERS or kind == "bytea"


def select_expression(name: str, kind: str) -> str:
    """The expression that selects the column from the server."""
    column = quote(name)
    if is_native(kind) or kind in _TEXTS:
        return f"{column}::{'text' if kind in _TEXTS else kind}"
    if kind == _ZONED:
        return f"({column} AT TIME ZONE 'UTC')::text"
    if _NUMERIC.fullmatch(kind):
        return f"{column}::numeric::text"
    if kind.endswith("[]"):
        return f"to_json({column}{'::text[]' if kind.removesuffix('[]') in _TEXTS else ''})::text"
    # A cast to text is not always what the type prints: it gives an address a netmask.
    return f"CASE WHEN num_nulls({column}) = 0 THEN concat({column}) END"


@dataclass(frozen=True)
class Conversion:
    expression: str
    """The column in a query of the snapshot."""
    remark: str = ""


def conversion(rows: duckdb.DuckDBPyRelation, name: str, kind: str) -> Conversion:
    column = quote(name)
    if numeric := _NUMERIC.fullmatch(kind):
        return _numeric(rows, column, int(numeric["digits"] or 0), int(numeric["scale"] or 0))
    if kind.endswith("[]") and (element := _ELEMENTS.get(kind.removesuffix("[]"))):
        return _array(rows, column, element)
    if (target := _PARSED.get(kind)) is None:
        return Conversion(column)
    # DuckDB has the era in another place, and takes no plus sign in an interval.
    text = rf"CASE WHEN suffix({column}, ' BC') THEN regexp_replace({column}, '^(\S+)(.*) BC', '\1 (BC)\2') "
    text += f"ELSE replace({column}, '+', '') END"
    if rows.filter(f"{column} IS NOT NULL AND TRY_CAST({text} AS {target}) IS NULL").limit(1).fetchall():
        return Conversion(column, f"stays text, because it has a value that a {target} cannot hold")
    return Conversion(f"CAST({text} AS {target})")


def _numeric(rows: duckdb.DuckDBPyRelation, column: str, declared_digits: int, declared_scale: int) -> Conversion:
    finite = f"FILTER ({column} NOT IN {_NOT_FINITE})"
    fraction = f"split_part({column}, '.', 2)"
    whole, scale, digits, special = rows.aggregate(
        f"coalesce(max(length(ltrim(split_part({column}, '.', 1), '-0'))) {finite}, 0), "
        f"coalesce(max(length({fraction})), 0), "
        f"coalesce(max(length(ltrim(split_part({column}, '.', 1) || rtrim({fraction}, '0'), '-'))) {finite}, 0), "
        f"bool_or({column} IN {_NOT_FINITE})"
    ).fetchall()[0]
    if not special and 0 <= declared_scale <= declared_digits <= _DECIMAL_DIGITS and declared_digits:
        return Conversion(f"CAST({column} AS DECIMAL({declared_digits}, {declared_scale}))")
    if not special and whole + scale <= _DECIMAL_DIGITS:
        return Conversion(f"CAST({column} AS DECIMAL({_DECIMAL_DIGITS}, {scale}))")
    cause = "it holds NaN or infinity" if special else f"it needs {whole + scale:,} digits"
    if digits <= _DOUBLE_DIGITS:
        return Conversion(f"CAST({column} AS DOUBLE)", f"is a DOUBLE, because {cause}, which rules out a DECIMAL")
    return Conversion(column, f"stays text, because {cause}, which rules out a DECIMAL, and a DOUBLE would round it")


def _array(rows: duckdb.DuckDBPyRelation, column: str, element: str) -> Conversion:
    depth = f"length({column}) - length(ltrim({column}, '['))"
    depths = rows.filter(f"{column} <> '[]'").project(depth).distinct().fetchall() or [(1,)]
    if len(depths) > 1:
        return Conversion(column, "is JSON text, because its arrays differ in their number of dimensions")
    return Conversion(f"CAST(CAST({column} AS JSON) AS {element}{'[]' * depths[0][0]})")
