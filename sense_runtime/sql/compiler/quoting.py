"""Names and values as DuckDB SQL, in which neither can turn into syntax. A name is quoted only where it must be."""

import re
from datetime import date

from sense_runtime.artifacts.catalog import Catalog, Table, quote
from sense_runtime.sql.query import Value

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
# The keywords that `duckdb_keywords()` bars as a column's name, and words that it reads as a call with no brackets.
_RESERVED = frozenset(
    re.findall(
        r"\w+",
        """all analyse analyze and anti any array as asc asof asymmetric at authorization binary both by case cast check
        collate collation column columns concurrently constraint create cross default deferrable desc describe distinct
        do else end except false fetch for foreign freeze from full generated glob group having ilike in initially inner
        intersect into is isnull join lambda lateral leading left like limit map natural not notnull null offset on only
        or order outer overlaps pivot pivot_longer pivot_wider placing positional primary qualify references returning
        right select semi show similar some struct summarize symmetric table tablesample then to trailing true try_cast
        tuple union unique unpack unpivot using variadic verbose when where window with between exists interval
        values""",
    )
)


def name_sql(name: str) -> str:
    return name if _PLAIN.fullmatch(name) and name.lower() not in _RESERVED else quote(name)


def table_sql(catalog: Catalog, table: Table) -> str:
    source = "" if catalog.short_name(table) == table.name else f"{name_sql(table.source)}."
    return source + name_sql(table.name)


def value_sql(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, str | date):
        return "'" + str(value).replace("'", "''") + "'"
    # Without brackets, a minus sign before a negative number would open a comment.
    return f"({value})" if value < 0 else str(value)
