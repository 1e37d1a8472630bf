"""Profiles the columns of a loaded table, and collects the text values that questions may name."""

import duckdb
import pyarrow as pa

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.catalog import Column, Table, quote

VALUES_PER_COLUMN = 50_000
MAX_VALUE_CHARS = 120
_EXAMPLES = 5
# Each exact count of distinct values holds a hash table, so wide tables go in slices.
_COLUMNS_AT_ONCE = 16


def is_whole(column: Column) -> bool:
    return column.type.endswith(("INT", "INTEGER"))


def is_text(column: Column) -> bool:
    return column.type == "VARCHAR" or (column.type.startswith("ENUM") and column.type.endswith(")"))


def profile(database: duckdb.DuckDBPyConnection, table: Table) -> Table:
    columns = []
    for start in range(0, len(table.columns), _COLUMNS_AT_ONCE):
        some = table.columns[start : start + _COLUMNS_AT_ONCE]
        row = database.execute(
            f"SELECT {', '.join(map(_measures, some))} FROM {quote(table.source, table.name)}"
        ).fetchall()[0]
        for at, column in enumerate(some):
            filled, distinct, minimum, maximum = row[4 * at : 4 * at + 4]
            found = {"nulls": table.rows - filled, "distinct": distinct, "minimum": minimum, "maximum": maximum}
            columns.append(column.model_copy(update=found))
    return table.model_copy(update={"columns": tuple(columns)})


def common_values(database: duckdb.DuckDBPyConnection, table: Table) -> tuple[Table, pa.Table]:
    """The table with its columns' examples, and the rows of `layout.VALUES` for it."""
    columns, found = [], [layout.VALUES.empty_table()]
    for column in table.columns:
        if is_text(column) and column.distinct:
            name = f"{quote(column.name)}::VARCHAR"
            counts = database.sql(
                rf"SELECT {name}, count(*) FROM {quote(table.source, table.name)} "
                rf"WHERE length({name}) <= {MAX_VALUE_CHARS} "
                rf"GROUP BY 1 HAVING regexp_matches({name}, '[\pL\pN]') ORDER BY 2 DESC, 1 LIMIT {VALUES_PER_COLUMN}"
            ).to_arrow_table()
            owner = [pa.repeat(text, len(counts)) for text in (table.id, column.name)]
            found.append(pa.table([counts[0], *owner, counts[1]], schema=layout.VALUES))
            column = column.model_copy(update={"examples": tuple(counts[0][:_EXAMPLES].to_pylist())})
        columns.append(column)
    return table.model_copy(update={"columns": tuple(columns)}), pa.concat_tables(found)


def _measures(column: Column) -> str:
    name = quote(column.name)
    is_ordered = is_whole(column) or column.type.startswith(("DOUBLE", "FLOAT", "DECIMAL", "DATE", "TIME"))
    bounds = f"min({name})::VARCHAR, max({name})::VARCHAR" if is_ordered and "[" not in column.type else "NULL, NULL"
    return f"count({name}), count(DISTINCT {name}), {bounds}"
