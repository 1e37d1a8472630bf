"""Copies the chosen tables out of the server, all in one read-only transaction."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from sense_pipelines.sources.base import Fetched
from sense_pipelines.sources.databases.postgres.catalog import read_catalog, read_queries
from sense_pipelines.sources.databases.postgres.columns import is_native, select_expression, target_types
from sense_pipelines.sources.databases.postgres.connection import Server, ServerError, connect, resolve
from sense_pipelines.sources.databases.postgres.parameters import for_libpq, schemas_in
from sense_pipelines.sources.databases.queries import failed, queries_of
from sense_pipelines.sources.databases.selection import SelectedTable, TableSelector
from sense_pipelines.sources.databases.snapshot import Exported, file_name, write_contents, write_rows
from sense_runtime.artifacts.catalog import quote
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.errors import SenseError
from sense_runtime.pack.sources import ServerSource

_ATTEMPTS = 3
# As in pg_dump, time-outs that are meant for an application's queries are cleared; the last is new in PostgreSQL 17.
# The rest fix how values are printed. The time zone stays, since views may compute with it.
# All are local to the transaction, since a pooler hands the session on to others.
_BEGIN = """
BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY;
SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0;
SELECT set_config('transaction_timeout', '0', true) WHERE current_setting('transaction_timeout', true) IS NOT NULL;
SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL extra_float_digits = 3;
SET LOCAL bytea_output = hex; SET LOCAL lock_timeout = '10min'; SET LOCAL jit = off
"""
# pg_class shows a table as of the snapshot, and the function shows it as it is now.
_REPLACED = """
SELECT 1 AS found FROM pg_locks LEFT JOIN pg_class ON oid = relation
WHERE pid = pg_backend_pid() AND locktype = 'relation'
    AND (oid IS NULL OR relfilenode NOT IN (0, pg_relation_filenode(oid)))
"""
_ROW_SECURITY = """
SELECT nspname::text AS schema, relname::text AS name FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE relrowsecurity AND row_security_active(c.oid)
"""
# The role lacks a right, or a materialized view is not filled.
_UNREADABLE_STATES = ("42501", "55000")


def export_database(source: Fetched, out: Path, report: LoadReport, advance: Callable[[int], None]) -> None:
    assert isinstance(source.spec, ServerSource)
    settings = resolve(source.spec.dsn)
    schemas = source.spec.schemas or schemas_in(settings)
    source = replace(source, spec=source.spec.model_copy(update={"schemas": schemas}))
    with connect(for_libpq(settings)) as server:
        tables = _begin(server, source, schemas, report)
        limited = {(row["schema"], row["name"]) for row in server.rows(_ROW_SECURITY)}
        report.notes += [
            f"{source.name}.{table.description.name} has row-level security: it holds the rows that the role may see."
            for table in tables
            if table.relation.full_name in limited
        ]
        exported = [
            _export(server, table, out / file_name(at, table.description), advance)
            for at, table in enumerate(tables, 1)
        ]
    write_contents(out, exported)


def _begin(server: Server, source: Fetched, schemas: Sequence[str], report: LoadReport) -> list[SelectedTable]:
    """Opens the snapshot. A table that is truncated or rewritten after that would look empty in it, unless locked."""
    for _ in range(_ATTEMPTS):
        server.run(_BEGIN)
        selector = TableSelector(source, attempt := LoadReport())
        relations = read_catalog(server, schemas)
        relations += read_queries(server, queries_of(source, "postgres"), relations)
        tables = selector.tables(relations, "public")
        if problem := selector.unmatched():
            raise SenseError(problem)
        tables = [table for table in tables if _lock(server, table, source.name, attempt.notes)]
        if not tables:
            advice = "Check the database's name, include and exclude, and the role's USAGE and SELECT grants."
            raise SenseError(" ".join(["The database has no table to read.", *attempt.remarks(), advice]))
        if not server.rows(_REPLACED):
            report.extend(attempt)
            return tables
        server.run("ROLLBACK")
    raise SenseError("Its tables were being replaced while the snapshot began. Build again when that has ended.")


def _lock(server: Server, table: SelectedTable, source: str, notes: list[str]) -> bool:
    """Whether the table can be read. LOCK TABLE would refuse a materialized view, or a grant on some columns."""
    with _table_errors(table):
        try:
            server.run(f"SAVEPOINT probe; {_select(table)} LIMIT 0; RELEASE probe")
        except ServerError as error:
            if error.state not in _UNREADABLE_STATES:
                raise
            server.run("ROLLBACK TO probe; RELEASE probe")
            notes.append(f"{source}.{table.description.name} is left out: {error}.")
            return False
    return True


def _export(server: Server, table: SelectedTable, file: Path, advance: Callable[[int], None]) -> Exported:
    def renamed(batch: pa.RecordBatch) -> pa.RecordBatch:
        advance(batch.num_rows)
        return batch.rename_columns(list(table.columns))

    with _table_errors(table), closing(server.batches(f"{_select(table)} ORDER BY {_order(table)}")) as batches:
        rows = write_rows(file, map(renamed, batches))
    types = {name: target_types(column.type) for name, column in table.columns.items()}
    return Exported(file=file.name, rows=rows, types=types, description=table.description)


def _select(table: SelectedTable) -> str:
    columns = (
        select_expression(column.name, column.type) + ("" if is_native(column.type) else ' COLLATE "C"')
        for column in table.columns.values()
    )
    return f"SELECT {', '.join(f'({column})' for column in columns)} FROM {table.relation.from_clause}"


def _order(table: SelectedTable) -> str:
    """The ORDER BY list that makes the same rows give the same file, wherever an UPDATE or a VACUUM moved them."""
    by_key = [f"t.{quote(table.columns[name].name)}" for name in table.description.primary_key]
    return ", ".join(by_key or map(str, range(1, len(table.columns) + 1)))


@contextmanager
def _table_errors(table: SelectedTable) -> Iterator[None]:
    try:
        yield
    except ServerError as error:
        if table.relation.query:
            raise failed(table.relation.name, error) from None
        raise SenseError(
            f"{'.'.join(table.relation.full_name)} cannot be read: {error}. "
            "Build again once that is put right, or put the table under 'exclude'."
        ) from None
