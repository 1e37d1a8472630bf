"""Loads every table into one DuckDB file, and writes the catalog and the index of values."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import duckdb
import pyarrow as pa

from sense_pipelines.sources.base import Fetched
from sense_pipelines.sources.credentials.allowlist import declared_targets
from sense_pipelines.sources.loading import read
from sense_pipelines.sources.names import find_name, table_spec
from sense_pipelines.steps.tables.credentials import without_credentials
from sense_pipelines.steps.tables.imported_keys import ImportedKeys, with_imported_keys
from sense_pipelines.steps.tables.keys import with_keys
from sense_pipelines.steps.tables.labels import label
from sense_pipelines.steps.tables.loading import load_table
from sense_pipelines.steps.tables.profile import common_values, profile
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.catalog import Catalog, Table, quote
from sense_runtime.artifacts.duckdb_connection import connect_for_loading
from sense_runtime.artifacts.report import LoadReport, TableLoad
from sense_runtime.errors import SenseError, suggest
from sense_runtime.indexing.phrases import write_phrases
from sense_runtime.pack.sources import TableSpec, TabularSource

# Past this, DuckDB spills to disk. Each thread needs its own share of it.
_LOW_MEMORY = {"memory_limit": "600MB", "threads": str(min(4, os.cpu_count() or 1))}


def build_tables(
    sources: Sequence[Fetched], out: Path, report: LoadReport, imports: Sequence[ImportedKeys] = ()
) -> None:
    """Load the sources' tables into DuckDB in `out`.

    Very wide rows cannot be spilled, so a build that runs out of memory is tried again without the low limit.
    """
    for settings in (_LOW_MEMORY, {}):
        with suppress(duckdb.OutOfMemoryException):
            _build(sources, out, attempt := LoadReport(), imports, settings)
            report.extend(attempt)
            return
        for file in out.iterdir():
            file.unlink()
    raise SenseError("The tables do not fit in this machine's memory and disk. Exclude their widest columns.")


def _build(
    sources: Sequence[Fetched],
    out: Path,
    report: LoadReport,
    imports: Sequence[ImportedKeys],
    settings: Mapping[str, str],
) -> None:
    tables: list[Table] = []
    specs: dict[str, TableSpec] = {}
    values = [layout.VALUES.empty_table()]
    with connect_for_loading(out / layout.DATABASE_FILE, **settings) as database:
        for source in sources:
            for loaded in _load_source(database, source, declared_targets(sources), report):
                table = profile(database, loaded)
                table, common = common_values(database, table)
                tables.append(table)
                values.append(common)
                specs[table.id] = table_spec(source, table.name)
        tables = with_imported_keys(database, tables, imports, report.notes)
        tables = with_keys(database, tables, specs, report.notes)
        _add_unqualified_views(database, tables)
        database.execute("CHECKPOINT")
    catalog = Catalog(tables=tuple(table.model_copy(update={"label": label(table)}) for table in tables))
    (out / layout.CATALOG_FILE).write_bytes(catalog.model_dump_json().encode())
    write_phrases(out / layout.VALUES_FILE, pa.concat_tables(values), "value")


def _load_source(
    database: duckdb.DuckDBPyConnection, source: Fetched, targets: Sequence[str], report: LoadReport
) -> list[Table]:
    database.begin()
    database.execute(f"CREATE SCHEMA IF NOT EXISTS {quote(source.name)}")
    tables: dict[str, Table] = {}
    for rows in filter(None, (without_credentials(source, one, targets, report) for one in read(source, report))):
        if rows.name.lower() in tables:
            raise SenseError(f"Source '{source.name}' has two tables called '{rows.name}'. Rename one.")
        spec = table_spec(source, rows.name)
        table_id = f"{source.name}.{rows.name}"
        types = {name: kind for name, kind in spec.types.items() if not report.withheld_reason(f"{table_id}.{name}")}
        table = load_table(database, source.name, rows, spec.model_copy(update={"types": types}))
        tables[rows.name.lower()] = table
        report.tables.append(TableLoad(table=table.id, rows_read=rows.rows_read, rows_loaded=table.rows))
    database.commit()
    names = [table.name for table in tables.values()]
    for name in source.spec.tables if isinstance(source.spec, TabularSource) else ():
        if find_name(name, names) is None and not report.withheld_reason(f"{source.name}.{name}"):
            raise SenseError(
                f"Source '{source.name}' describes a table '{name}' that it does not load. {suggest(name, names)}"
            )
    return list(tables.values())


def _add_unqualified_views(database: duckdb.DuckDBPyConnection, tables: Sequence[Table]) -> None:
    uses = Counter(table.name.lower() for table in tables)
    database.begin()
    for table in tables:
        if uses[table.name.lower()] == 1 and table.source.lower() != "main":
            database.execute(f"CREATE VIEW {quote('main', table.name)} AS FROM {quote(table.source, table.name)}")
    database.commit()
