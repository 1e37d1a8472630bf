"""Maps PostgreSQL types to DuckDB types.

The driver flattens arrays, garbles infinite dates and gives unknown types as bytes. So all but the plainest types
are transferred as text, and get a type again if every value of the column converts without loss.
"""

import re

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
_NUMERIC = re.compile(r"money|numeric(?P<shape>\(\d+,-?\d+\))?")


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


def target_types(kind: str) -> tuple[str, ...]:
    """The DuckDB type for a column that is transferred as text, if there is one."""
    if numeric := _NUMERIC.fullmatch(kind):
        return (f"DECIMAL{numeric['shape'] or ''}",)
    if kind.endswith("[]") and (element := _ELEMENTS.get(kind.removesuffix("[]"))):
        return (f"{element}[]",)
    return (_PARSED[kind],) if kind in _PARSED else ()
