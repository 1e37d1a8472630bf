"""The `duckdb` source: every table and view of a database file, with its keys and comments."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath

import duckdb
import pyarrow as pa

from sense_pipelines.sources.base import Fetched, Part, SourceTable
from sense_pipelines.sources.databases.queries import failed, queries_of, query_relation, trace_by_names
from sense_pipelines.sources.databases.relations import Attribute, FullName, Reference, Relation
from sense_pipelines.sources.databases.selection import SelectedTable, TableSelector
from sense_pipelines.sources.databases.streaming import first_line, scratch_database, stream_table, unreadable
from sense_pipelines.sources.isolation import quota
from sense_pipelines.sources.names import distinct_names, table_prefix
from sense_pipelines.sources.parts import as_part, digest_of
from sense_pipelines.sources.signatures import is_duckdb
from sense_pipelines.sources.type_inference.inference import BATCH_ROWS
from sense_runtime.artifacts.catalog import quote
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.errors import SenseError

_RESERVED = ("main", "memory", "system", "temp")
_RUN_TEXT = ("query", "query_table")
_OWN = "database_name = current_database()"


def read_duckdb(source: Fetched, report: LoadReport) -> Iterator[SourceTable | Part]:
    selector = TableSelector(source, report)
    for file in source.files:
        where, path = f"{source.name}:{file.name}", PurePosixPath(file.name)
        quota.begin(where, file.size)
        if not is_duckdb(file.path):
            raise SenseError(f"{where} is not a DuckDB database. Check the source's path and type.")
        try:
            with _attached(file.path, path.name.lstrip(".").partition(".")[0]) as database:
                for table in selector.tables(_relations(database, source), "main", table_prefix(source, file)):
                    quota.begin(f"{where}, table '{table.relation.name}',", file.size)
                    key = partial(_key, database, table, file.sha256)
                    yield from as_part(source, report, key, _read(database, table, source, report.notes))
        except duckdb.Error as error:
            cause = first_line(error).replace(str(file.path), file.name)
            raise SenseError(f"{where} cannot be read: {cause}. Check that DuckDB itself opens it.") from None
    if problem := selector.unmatched():
        raise SenseError(f"Source '{source.name}': {problem}")


def copy_database(origin: Path, target: Path) -> None:
    """Copies under a reader's lock, so that nothing is half written, and takes in what a write-ahead log holds."""
    if not is_duckdb(origin):
        shutil.copyfile(origin, target)  # Reading it gives the error, with the source's name.
        return
    log = Path(f"{origin.resolve()}.wal")
    try:
        with _attached(origin.resolve(), "live"):
            if has_log := log.exists():
                shutil.copyfile(log, f"{target}.wal")
            shutil.copyfile(origin, target)
        if has_log:
            with _attached(target, "copy", read_only=False) as copy:
                copy.execute("CHECKPOINT")
    except duckdb.Error as error:
        raise SenseError(
            f"{origin} cannot be copied: {first_line(error)}. "
            "Check the file, and build again when no program has it open for writing."
        ) from None


@contextmanager
def _attached(path: Path, name: str, *, read_only: bool = True) -> Iterator[duckdb.DuckDBPyConnection]:
    """Attach the file under `name`, which its views may spell out, and bar them from reading other files."""
    name = f"{name}_db" if name.lower() in _RESERVED else name
    literal = str(path).replace("'", "''")  # ATTACH takes no parameters.
    with scratch_database() as database:
        database.execute(f"ATTACH '{literal}' AS {quote(name)} (TYPE duckdb, READ_ONLY {read_only})")
        database.execute(f"USE {quote(name, 'main')}")
        database.execute("SET enable_external_access = false")
        yield database


def _relations(database: duckdb.DuckDBPyConnection, source: Fetched) -> list[Relation]:
    listed = database.execute(
        f"SELECT schema_name, table_name, comment, NULL FROM duckdb_tables() WHERE {_OWN} UNION ALL "
        f"SELECT schema_name, view_name, comment, sql FROM duckdb_views() WHERE {_OWN} AND NOT internal ORDER BY 1, 2"
    ).fetchall()
    relations = {(schema, name): Relation(schema, name, comment or "") for schema, name, comment, _ in listed}
    for schema, table, name, kind, comment, generated in database.execute(
        "SELECT schema_name, table_name, column_name, data_type, comment, is_generated FROM duckdb_columns() "
        f"WHERE {_OWN} AND NOT internal ORDER BY column_index"
    ).fetchall():
        relations[schema, table].columns.append(Attribute(name, kind, comment or "", generated))
    _add_keys(database, relations)
    own = f"SELECT DISTINCT function_name FROM duckdb_functions() WHERE {_OWN} ORDER BY 1"
    functions = [name for (name,) in database.execute(own).fetchall()]
    stored = list(relations.values())
    for schema, name, _, sql in (row for row in listed if row[3]):
        # DuckDB keeps no record of what a view reads.
        trace_by_names(relations[schema, name], sql, stored, functions)
    return stored + [
        query_relation(name, sql, _describe(database, source, name, sql), "duckdb", stored, [*functions, *_RUN_TEXT])
        for name, sql in queries_of(source, "duckdb").items()
    ]


def _describe(database: duckdb.DuckDBPyConnection, source: Fetched, name: str, sql: str) -> list[Attribute]:
    try:
        rows = database.sql(f"FROM ({sql})")
    except duckdb.Error as error:
        raise SenseError(f"Source '{source.name}': {failed(name, first_line(error))}") from None
    return [Attribute(*pair) for pair in zip(distinct_names(rows.columns), map(str, rows.types), strict=True)]


def _add_keys(database: duckdb.DuckDBPyConnection, relations: dict[FullName, Relation]) -> None:
    # A foreign key stays within its schema, and names its target in whatever case it was written.
    targets = {(schema, name.lower()): (schema, name) for schema, name in relations}
    for schema, table, columns, target, references in database.execute(
        "SELECT schema_name, table_name, constraint_column_names, referenced_table, referenced_column_names "
        f"FROM duckdb_constraints() WHERE {_OWN} AND constraint_type IN ('PRIMARY KEY', 'FOREIGN KEY') "
        "ORDER BY constraint_index"
    ).fetchall():
        relation = relations[schema, table]
        spelled = {column.name.lower(): column.name for column in relation.columns}
        key = tuple(spelled[column.lower()] for column in columns)
        if target is None:
            relation.primary_key = key
        else:
            full_name = targets.get((schema, target.lower()), (schema, target))
            relation.foreign_keys.append(Reference(key, full_name, tuple(references)))


def _rows(database: duckdb.DuckDBPyConnection, table: SelectedTable) -> duckdb.DuckDBPyRelation:
    columns = ", ".join(f"{quote(column.name)} AS {quote(name)}" for name, column in table.columns.items())
    return database.sql(f"SELECT {columns} FROM {table.relation.from_clause}")


def _key(database: duckdb.DuckDBPyConnection, table: SelectedTable, file_hash: str) -> object:
    """Any write changes the file, so only a table's own rows tell whether it has changed."""

    def blocks() -> Iterator[pa.Buffer]:
        for batch in _rows(database, table).to_arrow_reader(BATCH_ROWS):
            quota.credit(batch.nbytes)
            yield batch.serialize()

    try:
        content = digest_of(blocks())
    except (duckdb.Error, OSError, pa.ArrowException):  # Reading it says what is wrong.
        content = file_hash
    return [content, table.description.model_dump_json(), [(name, one.type) for name, one in table.columns.items()]]


def _read(
    database: duckdb.DuckDBPyConnection, table: SelectedTable, source: Fetched, notes: list[str]
) -> Iterator[SourceTable]:
    table_id = f"{source.name}.{table.description.name}"
    try:
        rows = _rows(database, table)
    except (duckdb.CatalogException, duckdb.BinderException, duckdb.PermissionException) as error:
        # The message may name a path, which a build must not hold.
        cause = "it reads other files" if isinstance(error, duckdb.PermissionException) else first_line(error)
        notes.append(f"{table_id} is left out: DuckDB cannot run it here ({cause}).")
        return
    try:
        (count,) = rows.aggregate("count(*)").fetchall()[0]
        yield from stream_table(rows, count, table.description, source, notes)
    except duckdb.Error as error:
        raise unreadable(table_id, error) from None
