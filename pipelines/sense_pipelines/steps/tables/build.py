"""Loads every table into one DuckDB file, and writes the catalog and the index of values."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import duckdb
import pyarrow as pa

from sense_pipelines.sources.base import Fetched
from sense_pipelines.sources.credentials.allowlist import declared_targets
from sense_pipelines.sources.names import table_spec
from sense_pipelines.steps.tables.history import EarlierTables, History
from sense_pipelines.steps.tables.imported_keys import ImportedKeys, with_imported_keys
from sense_pipelines.steps.tables.inclusion import Inclusions
from sense_pipelines.steps.tables.keys import with_keys
from sense_pipelines.steps.tables.labels import label
from sense_pipelines.steps.tables.personal import personal_columns
from sense_pipelines.steps.tables.sources import SourceLoader
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.catalog import Catalog, Table, quote
from sense_runtime.artifacts.duckdb_connection import connect_for_loading
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.errors import SenseError
from sense_runtime.indexing.phrases import write_phrases

# Past this, DuckDB spills to disk. Each thread needs its own share of it.
_LOW_MEMORY = {
    "memory_limit": "600MB",
    "threads": str(min(4, os.cpu_count() or 1)),
    "write_buffer_row_group_count": "1",
}


def build_tables(
    sources: Sequence[Fetched],
    out: Path,
    report: LoadReport,
    imports: Sequence[ImportedKeys] = (),
    earlier: tuple[Path, History] | None = None,
    code_version: str = "",
) -> tuple[History, list[str]]:
    """Load the sources' tables into DuckDB in `out`, copying unchanged ones from the folder of an `earlier` run.

    Returns the history for the next run, and the ids of the tables that were copied.
    Very wide rows cannot be spilled, so a build that runs out of memory is tried again without the low limit.
    """
    for settings in (_LOW_MEMORY, {}):
        with (
            suppress(duckdb.OutOfMemoryException),
            connect_for_loading(out / layout.DATABASE_FILE, **settings) as database,
        ):
            stored = EarlierTables(database, earlier[0]) if earlier else None
            loader = SourceLoader(database, declared_targets(sources), code_version, stored)
            history = _build(
                loader, sources, out, attempt := LoadReport(), imports, earlier[1] if earlier else History()
            )
            report.extend(attempt)
            return history, stored.copied if stored else []
        for file in out.iterdir():
            file.unlink()
    raise SenseError("The tables do not fit in this machine's memory and disk. Exclude their widest columns.")


def _build(
    loader: SourceLoader,
    sources: Sequence[Fetched],
    out: Path,
    report: LoadReport,
    imports: Sequence[ImportedKeys],
    known: History,
) -> History:
    loaded = {source.name: loader.load(source, known.sources.get(source.name), report) for source in sources}
    database, by_name, tables = loader.database, {one.name: one for one in sources}, list(loader.tables.values())
    specs = {table.id: table_spec(by_name[table.source], table.name) for table in tables}
    tables = with_imported_keys(database, tables, imports, report.notes)
    tables = with_keys(database, inclusions := Inclusions(database, known.unmatched), tables, specs, report.notes)
    report.personal += [column for table in tables for column in personal_columns(table)]
    _add_unqualified_views(database, tables)
    database.execute("CHECKPOINT")
    catalog = Catalog(tables=tuple(table.model_copy(update={"label": label(table)}) for table in tables))
    (out / layout.CATALOG_FILE).write_bytes(catalog.model_dump_json().encode())
    values = pa.concat_tables([layout.VALUES.empty_table(), *loader.values])
    if loader.earlier and loader.earlier.copied:
        loader.earlier.write_values(out / layout.VALUES_FILE, values, [table.id for table in tables])
    else:
        write_phrases(out / layout.VALUES_FILE, values, "value")
    return History(sources=loaded, unmatched=inclusions.counts)


def _add_unqualified_views(database: duckdb.DuckDBPyConnection, tables: Sequence[Table]) -> None:
    uses = Counter(table.name.lower() for table in tables)
    database.begin()
    for table in tables:
        if uses[table.name.lower()] == 1 and table.source.lower() != "main":
            database.execute(f"CREATE VIEW {quote('main', table.name)} AS FROM {quote(table.source, table.name)}")
    database.commit()
