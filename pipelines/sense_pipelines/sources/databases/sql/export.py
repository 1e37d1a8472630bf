"""Copies the chosen tables and queries out of a database, a batch at a time and in one transaction."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy.exc import SQLAlchemyError

from sense_pipelines.sources.base import Fetched
from sense_pipelines.sources.databases import queries
from sense_pipelines.sources.databases.postgres import export as postgres
from sense_pipelines.sources.databases.relations import Attribute
from sense_pipelines.sources.databases.selection import SelectedTable, TableSelector
from sense_pipelines.sources.databases.snapshot import Exported, file_name, write_contents, write_rows
from sense_pipelines.sources.databases.sql.connection import MYSQL, cause_of, connect, resolve
from sense_pipelines.sources.databases.sql.database import Database
from sense_pipelines.sources.databases.sql.mysql import MySql
from sense_pipelines.sources.databases.sql.values import ColumnEncoder
from sense_pipelines.sources.databases.streaming import scratch_database
from sense_pipelines.sources.names import distinct_names
from sense_runtime.artifacts.catalog import quote
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.errors import SenseError
from sense_runtime.pack.dsn import Url
from sense_runtime.pack.sources import SqlSource
from sense_runtime.text.budget import counted

_BATCH_BYTES = 8 << 20
# Rows are fetched a few at a time, since the next may be far wider than the last.
_FETCHED_ROWS = 1_000
_FETCHED_ROWS_WITH_BLOBS = 50
_FIRST_ROWS = 10


@dataclass(frozen=True)
class _Copy:
    """A statement's rows in a Parquet file."""

    file: Path
    rows: int
    size: int
    columns: Mapping[str, ColumnEncoder]


def export_database(source: Fetched, out: Path, report: LoadReport, advance: Callable[[int], None]) -> None:
    assert isinstance(source.spec, SqlSource)
    url = resolve(source.spec.dsn)
    if url.backend in ("postgresql", "postgres"):
        postgres.export_database(source, out, report, advance)
        return
    with connect(url, source.folder) as connection, TemporaryDirectory(dir=out) as scratch:
        database = (MySql if url.backend in MYSQL else Database)(connection)
        exporter = _Exporter(database, url, Path(scratch), advance)
        with exporter.errors(lambda cause: SenseError(f"The database's catalog cannot be read: {cause}.")):
            is_snapshot = database.begin()
            relations = database.catalog(database.schemas(source.spec.schemas))
        selects, stored = queries.queries_of(source, database.dialect), tuple(relations)
        for name, sql in selects.items():
            columns = exporter.run_query(name, sql)
            relations.append(queries.query_relation(name, sql, columns, database.dialect, stored, database.functions))
        selector = TableSelector(source, report)
        tables = selector.tables(relations, database.default_schema)
        if problem := selector.unmatched():
            raise SenseError(problem)
        if not tables:
            advice = "Check the database's name, schemas, include and exclude, and the account's SELECT grants."
            raise SenseError(" ".join(["The database has no table to read.", *report.remarks(), advice]))
        if len(tables) > 1 and not is_snapshot:
            report.notes.append(f"{source.name}: the database gave no snapshot, so its tables were read one by one.")
        files = [out / file_name(number, table.description) for number, table in enumerate(tables, 1)]
        exported = [exporter.export(*pair, source.name, report.notes) for pair in zip(tables, files, strict=True)]
    write_contents(out, exported)


class _Exporter:
    def __init__(self, database: Database, url: Url, scratch: Path, advance: Callable[[int], None]) -> None:
        self._database, self._url, self._scratch, self._advance = database, url, scratch, advance
        self._results: dict[str, _Copy] = {}

    def run_query(self, name: str, sql: str) -> list[Attribute]:
        """Keeps its rows for `export`. It runs as it is written, since not every database can nest a query."""
        with self.errors(lambda cause: queries.failed(name, cause)):
            result = self._database.connection.exec_driver_sql(sql, execution_options={"stream_results": True})
            types = map(self._database.result_type, result.cursor.description)
            columns = [Attribute(*pair) for pair in zip(distinct_names(list(result.keys())), types, strict=True)]
            file = self._scratch / f"query-{len(self._results)}.parquet"
            self._results[name] = self._copy(result, {column.name: column for column in columns}, file)
        return columns

    def export(self, table: SelectedTable, file: Path, source: str, notes: list[str]) -> Exported:
        relation, table_id = table.relation, f"{source}.{table.description.name}"
        if relation.query:
            copy = _sorted(self._results[relation.name], list(table.columns), file)
        elif table.description.primary_key:
            copy = self._copy_table(table, file)
        else:
            copy = _sorted(self._copy_table(table, self._scratch / "unsorted.parquet"), list(table.columns), file)
        if caveat := self._database.caveat(relation):
            notes.append(f"{table_id} {caveat}.")
        for name, column in copy.columns.items():
            if column.zero_dates:
                notes.append(f"{table_id}: column '{name}' has NULL for {counted(column.zero_dates, 'zero date')}.")
        types = {name: column.types for name, column in copy.columns.items()}
        encoded = tuple(name for name, column in copy.columns.items() if not column.is_binary)
        return Exported(file=file.name, rows=copy.rows, types=types, description=table.description, encoded=encoded)

    def _copy_table(self, table: SelectedTable, file: Path) -> _Copy:
        relation = table.relation
        stored = sa.table(
            relation.name, *(sa.column(one.name) for one in relation.columns), schema=relation.schema or None
        )
        selected = [self._database.select(relation, column) for column in table.columns.values()]
        key = [stored.c[table.columns[name].name] for name in table.description.primary_key]
        advice = "Build again once that is put right, or put the table under 'exclude'."
        with self.errors(lambda cause: SenseError(f"{relation.name} cannot be read: {cause}. {advice}")):
            statement = sa.select(*selected).select_from(stored).order_by(*key)
            options = {"stream_results": True, "no_parameters": False}
            return self._copy(
                self._database.connection.execute(statement, execution_options=options), table.columns, file
            )

    def _copy(self, result: sa.CursorResult[Any], columns: Mapping[str, Attribute], file: Path) -> _Copy:
        encoders = {name: ColumnEncoder(column.type) for name, column in columns.items()}
        schema, size = pa.schema((name, pa.large_binary()) for name in columns), 0
        has_blobs = any(column.type == "BLOB" for column in columns.values())
        most = _FETCHED_ROWS_WITH_BLOBS if has_blobs else _FETCHED_ROWS

        def batches() -> Iterator[pa.RecordBatch]:
            nonlocal size
            pending, wanted, written = [pa.RecordBatch.from_pylist([], schema)], _FIRST_ROWS, 0
            while rows := result.fetchmany(wanted):
                cells = zip(encoders.values(), zip(*rows, strict=True), strict=True)
                pending.append(batch := pa.record_batch([encoder.encode(values) for encoder, values in cells], schema))
                wanted = max(1, min(most, 2 * wanted, len(rows) * _BATCH_BYTES // batch.nbytes))
                size += batch.nbytes
                if size - written >= _BATCH_BYTES:
                    yield pa.concat_batches(pending)
                    pending, written = [batch[:0]], size
                self._advance(len(rows))
            yield pa.concat_batches(pending)

        return _Copy(file, write_rows(file, batches()), size, encoders)

    @contextmanager
    def errors(self, explain: Callable[[str], SenseError]) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, UnicodeError) as error:
            raise explain(cause_of(error, self._url)) from None


def _sorted(copy: _Copy, names: Sequence[str], file: Path) -> _Copy:
    """Rows with no key come in any order, and would make a new build each time. A server cannot sort every type."""
    columns = {name: copy.columns[name] for name in names}
    # Whole numbers sort by their length first.
    integers = {name for name in names if any("INT" in kind for kind in columns[name].types)}
    order = (f"octet_length({quote(name)}), {quote(name)}" if name in integers else quote(name) for name in names)
    with scratch_database() as database:
        rows = database.read_parquet(str(copy.file), hive_partitioning=False).project(", ".join(map(quote, names)))
        reader = rows.order(", ".join(order)).to_arrow_reader(max(1, copy.rows * _BATCH_BYTES // max(1, copy.size)))
        write_rows(file, chain([pa.RecordBatch.from_pylist([], reader.schema)], reader))
    return replace(copy, file=file, columns=columns)
