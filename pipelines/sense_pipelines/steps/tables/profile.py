"""Profiles the columns of a loaded table, and collects the text values that questions may name."""

from collections.abc import Sequence

import duckdb
import pyarrow as pa

from sense_pipelines.steps.tables.repeats import Repeats, find_repeats
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.catalog import MAX_VALUE_CHARS, VALUES_PER_COLUMN, Column, Table, quote

_EXAMPLES = 5
# Each exact count of distinct values holds a hash table, so wide or long tables go in slices.
_MAX_BATCH_COLUMNS = 16
_MAX_BATCH_CELLS = 4_000_000


def profile(database: duckdb.DuckDBPyConnection, table: Table) -> tuple[Table, pa.Table]:
    """The table with its columns' statistics and examples, and the rows of `layout.VALUES` for it."""
    columns, found = [], [layout.VALUES.empty_table()]
    batch_size = max(1, min(_MAX_BATCH_COLUMNS, _MAX_BATCH_CELLS // max(1, table.rows)))
    for start in range(0, len(table.columns), batch_size):
        some = table.columns[start : start + batch_size]
        repeats = [find_repeats(database, table, column) for column in some]
        for column, repeated in zip(_summarized(database, table, some, repeats), repeats, strict=True):
            if column.is_text and column.nulls < table.rows:
                distinct, common = _value_counts(database, table, column, repeated)
                examples = tuple(common["value"][:_EXAMPLES].to_pylist())
                columns.append(column.model_copy(update={"distinct": distinct, "examples": examples}))
                found.append(common)
            else:
                columns.append(column)
    return table.model_copy(update={"columns": tuple(columns)}), pa.concat_tables(found)


def _summarized(
    database: duckdb.DuckDBPyConnection, table: Table, some: Sequence[Column], repeats: Sequence[Repeats]
) -> list[Column]:
    """The columns with their nulls and bounds and, unless they are text, their number of distinct values."""
    aggregates = ", ".join(map(_aggregates, some, repeats))
    row = database.execute(f"SELECT {aggregates} FROM {quote(table.source, table.name)}").fetchall()[0]
    return [
        column.model_copy(update={"nulls": table.rows - filled, "distinct": distinct, "minimum": low, "maximum": high})
        for at, column in enumerate(some)
        for filled, distinct, low, high in [row[4 * at : 4 * at + 4]]
    ]


def _aggregates(column: Column, repeats: Repeats) -> str:
    name = quote(column.name)
    is_ordered = column.is_integer or column.type.startswith(("DOUBLE", "FLOAT", "DECIMAL", "DATE", "TIME"))
    bounds = f"min({name})::VARCHAR, max({name})::VARCHAR" if is_ordered and "[" not in column.type else "NULL, NULL"
    repeating = f"CASE WHEN {repeats.condition} THEN {name} END" if repeats.singles else name
    distinct = "0" if column.is_text else f"{repeats.singles} + count(DISTINCT {repeating})"
    return f"count({name}), {distinct}, {bounds}"


def _value_counts(
    database: duckdb.DuckDBPyConnection, table: Table, column: Column, repeats: Repeats
) -> tuple[int, pa.Table]:
    """How many distinct values a text column has, and the commonest of its short ones."""
    name = quote(column.name)
    rows = f"FROM {quote(table.source, table.name)} WHERE {name} IS NOT NULL"
    first = f"LIMIT {min(table.rows, VALUES_PER_COLUMN)}"
    singles = (
        f"UNION ALL (SELECT {name}::VARCHAR, 1 {rows} AND NOT ({repeats.condition}) "
        f"AND length({name}) <= {MAX_VALUE_CHARS} ORDER BY 1 {first})"
    )
    counted = database.sql(
        f"WITH grouped(value, count) AS MATERIALIZED "
        f"(SELECT {name}::VARCHAR, count(*) {rows} AND {repeats.condition} GROUP BY 1) "
        f"SELECT NULL AS value, count(*) AS count FROM grouped UNION ALL "
        f"(FROM grouped WHERE length(value) <= {MAX_VALUE_CHARS} ORDER BY count DESC, value {first}) "
        f"{singles if repeats.singles else ''}"
    ).to_arrow_table()
    (groups,) = counted.filter(counted["value"].is_null())["count"].to_pylist()
    common = counted.drop_null().sort_by([("count", "descending"), ("value", "ascending")])[:VALUES_PER_COLUMN]
    common = common.filter(pa.array([any(map(str.isalnum, text)) for text in common["value"].to_pylist()], pa.bool_()))
    origin = {"table": pa.repeat(table.id, len(common)), "column": pa.repeat(column.name, len(common))}
    return repeats.singles + groups, pa.table(
        {"value": common["value"], "count": common["count"]} | origin, layout.VALUES
    )
