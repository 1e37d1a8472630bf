"""Copies one table into DuckDB, a batch at a time, with the types and comments that were declared."""

from collections.abc import Iterable, Iterator

import duckdb
import pyarrow as pa

from sense_pipelines.sources.base import SourceTable
from sense_pipelines.sources.names import distinct_names, find_name
from sense_pipelines.sources.pipelining import consume_behind
from sense_runtime.artifacts.catalog import Column, Table, quote
from sense_runtime.errors import SenseError, suggest
from sense_runtime.pack.sources import TableSpec
from sense_runtime.text.budget import clip

_COMMON_TYPES = ("VARCHAR", "BIGINT", "INTEGER", "DOUBLE", "DECIMAL(18,2)", "BOOLEAN", "DATE", "TIMESTAMP", "TIME")
_QUOTED_TOKENS = 20
_GROUP_ROWS = 122_880
_GROUP_BYTES = 1 << 25


def load_table(database: duckdb.DuckDBPyConnection, source: str, table: SourceTable, spec: TableSpec) -> Table:
    """The table as loaded, with the keys that its reader gave and no profile yet."""
    table_id, target = f"{source}.{table.name}", quote(source, table.name)
    names = distinct_names(table.rows.schema.names)
    types = {
        column_named(column, names, table_id, "types"): _parse_type(database, kind, f"{table_id}.{column}")
        for column, kind in spec.types.items()
    }
    selected = ", ".join(
        f"CAST({quote(name)} AS {types[name]}) AS {quote(name)}" if name in types else quote(name) for name in names
    )

    def insert(numbered: tuple[int, pa.Table]) -> None:
        number, group = numbered
        rows = database.from_arrow(group.rename_columns(names))
        for name, kind in types.items():
            _check_cast(rows, name, kind, table_id)
        (rows.project(selected).insert_into if number else rows.project(selected).create)(target)

    consume_behind(insert, enumerate(_row_groups(table.rows)))
    stored = database.sql(f"FROM {target}")
    columns = [
        Column(name=name, type=str(kind), comment=table.column_comments.get(name, ""))
        for name, kind in zip(stored.columns, stored.types, strict=True)
    ]
    (count,) = stored.aggregate("count(*)").fetchall()[0]
    loaded = Table(
        source=source,
        name=table.name,
        rows=count,
        columns=tuple(columns),
        comment=table.comment if spec.comment is None else spec.comment,
        primary_key=table.primary_key,
        label=tuple(name for name in table.label if name in names),
        foreign_keys=table.foreign_keys,
    )
    add_comments(database, loaded)
    return loaded


def _row_groups(rows: pa.RecordBatchReader) -> Iterator[pa.Table]:
    """The batches joined into at least one table, each of about as many rows as DuckDB compresses at once."""
    held: list[pa.RecordBatch] = []
    count = size = 0
    for batch in rows:
        if held and (count + len(batch) > _GROUP_ROWS or size > _GROUP_BYTES):
            yield pa.Table.from_batches(held)
            held, count, size = [], 0, 0
        held.append(batch)
        count, size = count + len(batch), size + batch.get_total_buffer_size()
    yield pa.Table.from_batches(held or [pa.RecordBatch.from_pylist([], rows.schema)])


def add_comments(database: duckdb.DuckDBPyConnection, table: Table) -> None:
    target = quote(table.source, table.name)
    _comment(database, f"TABLE {target}", table.comment)
    for column in table.columns:
        _comment(database, f"COLUMN {target}.{quote(column.name)}", column.comment)


def column_named(name: str, columns: Iterable[str], table_id: str, setting: str) -> str:
    known = list(columns)
    if (found := find_name(name, known)) is None:
        raise SenseError(f"'{setting}' names a column '{name}' that {table_id} does not have. {suggest(name, known)}")
    return found


def _parse_type(database: duckdb.DuckDBPyConnection, written: str, column: str) -> str:
    """The type as DuckDB prints it, so that none of the user's text reaches a query."""
    try:
        with database.cursor() as aside:  # A failure would end the transaction that is loading.
            return str(aside.sqltype(written))
    except duckdb.Error:
        raise SenseError(f"{column}: '{written}' is not a DuckDB type. {suggest(written, _COMMON_TYPES)}") from None


def _check_cast(rows: duckdb.DuckDBPyRelation, column: str, kind: str, table_id: str) -> None:
    name = quote(column)
    cast = f"TRY_CAST({name} AS {kind})"
    lost = f"{cast} IS NULL"
    # These casts round or truncate silently.
    if kind.endswith(("INT", "INTEGER")) or (kind.startswith("DECIMAL") and kind.endswith(")")):
        lost += f" OR abs(TRY_CAST({name} AS DOUBLE) - {cast}::DOUBLE) > 1e-15 * abs({cast}::DOUBLE)"
    elif kind == "DATE":
        lost += f" OR TRY_CAST({name} AS TIMESTAMP) <> {cast}"
    if found := rows.filter(f"{name} IS NOT NULL AND ({lost})").project(f"{name}::VARCHAR").limit(1).fetchall():
        advice = (
            "declare the table's 'dateFormat'" if kind.startswith(("DATE", "TIMESTAMP")) else "declare another type"
        )
        raise SenseError(
            f"{table_id}.{column} is declared as {kind}, which cannot hold its value "
            f"'{clip(found[0][0], _QUOTED_TOKENS)}'. Correct the value, or {advice}."
        )


def _comment(database: duckdb.DuckDBPyConnection, subject: str, text: str) -> None:
    if text:  # COMMENT takes no parameters.
        literal = text.replace("\0", "").replace("'", "''")
        database.execute(f"COMMENT ON {subject} IS '{literal}'")
