"""Profiles the columns of a loaded table, and collects the text values that questions may name."""

import duckdb
import pyarrow as pa

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.catalog import MAX_VALUE_CHARS, VALUES_PER_COLUMN, Column, Table, quote

_EXAMPLES = 5
# Each exact count of distinct values holds a hash table, so wide or long tables go in slices.
_MAX_BATCH_COLUMNS = 16
_MAX_BATCH_CELLS = 4_000_000


def profile(database: duckdb.DuckDBPyConnection, table: Table) -> Table:
    columns = []
    batch_size = max(1, min(_MAX_BATCH_COLUMNS, _MAX_BATCH_CELLS // max(1, table.rows)))
    for start in range(0, len(table.columns), batch_size):
        some = table.columns[start : start + batch_size]
        row = database.execute(
            f"SELECT {', '.join(map(_aggregates, some))} FROM {quote(table.source, table.name)}"
        ).fetchall()[0]
        for at, column in enumerate(some):
            filled, distinct, minimum, maximum = row[4 * at : 4 * at + 4]
            found = {"nulls": table.rows - filled, "distinct": distinct, "minimum": minimum, "maximum": maximum}
            columns.append(column.model_copy(update=found))
    return table.model_copy(update={"columns": tuple(columns)})


def common_values(database: duckdb.DuckDBPyConnection, table: Table) -> tuple[Table, pa.Table]:
    """The table with its columns' examples, and the rows of `layout.VALUES` for it."""
    columns, found = [], []
    for column in table.columns:
        counts = _value_counts(database, table, column) if column.is_text and column.distinct else []
        found += [{"value": value, "table": table.id, "column": column.name, "count": count} for value, count in counts]
        columns.append(column.model_copy(update={"examples": tuple(value for value, _ in counts[:_EXAMPLES])}))
    return table.model_copy(update={"columns": tuple(columns)}), pa.Table.from_pylist(found, layout.VALUES)


def _value_counts(database: duckdb.DuckDBPyConnection, table: Table, column: Column) -> list[tuple[str, int]]:
    value = f"{quote(column.name)}::VARCHAR"
    counts = database.execute(
        f"SELECT {value}, count(*) FROM {quote(table.source, table.name)} WHERE length({value}) <= {MAX_VALUE_CHARS} "
        f"GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {min(column.distinct, VALUES_PER_COLUMN)}"
    ).fetchall()
    return [(text, count) for text, count in counts if any(map(str.isalnum, text))]


def _aggregates(column: Column) -> str:
    name = quote(column.name)
    is_ordered = column.is_integer or column.type.startswith(("DOUBLE", "FLOAT", "DECIMAL", "DATE", "TIME"))
    bounds = f"min({name})::VARCHAR, max({name})::VARCHAR" if is_ordered and "[" not in column.type else "NULL, NULL"
    return f"count({name}), count(DISTINCT {name}), {bounds}"
