"""Loads and profiles the tables of each source, and copies those that an earlier run has loaded already."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import duckdb
import pyarrow as pa

from sense_pipelines.sources.base import Fetched, Part, SourceTable
from sense_pipelines.sources.loading import read_tables
from sense_pipelines.sources.names import find_name, table_spec
from sense_pipelines.steps.tables.credentials import without_credentials
from sense_pipelines.steps.tables.history import EarlierTables, GivenKeys, LoadedPart, LoadedSource
from sense_pipelines.steps.tables.loading import load_table
from sense_pipelines.steps.tables.profile import profile
from sense_runtime.artifacts.catalog import Table, quote
from sense_runtime.artifacts.report import LoadReport, TableLoad
from sense_runtime.errors import SenseError, suggest
from sense_runtime.hashing import hash_value
from sense_runtime.pack.sources import TabularSource

_VERSION_DIGITS = 16


@dataclass
class SourceLoader:
    database: duckdb.DuckDBPyConnection
    targets: Sequence[str]
    """See `declared_targets`."""
    code_version: str
    earlier: EarlierTables | None
    tables: dict[str, Table] = field(default_factory=dict)
    """By id in lower case."""
    values: list[pa.Table] = field(default_factory=list)
    """The common values of the tables that were not copied."""

    def load(self, source: Fetched, known: LoadedSource | None, report: LoadReport) -> LoadedSource:
        options = source.spec.model_dump(mode="json", exclude={"path", "dsn", "url", "sha256", "sums"})
        patterns = [source.include, source.exclude, source.optional]
        settings = hash_value([self.code_version, source.name, options, patterns, self.targets])
        files = hash_value([(file.name, file.sha256) for file in source.files])
        known = known if known and known.settings == settings else None
        self.database.begin()
        self.database.execute(f"CREATE SCHEMA IF NOT EXISTS {quote(source.name)}")
        if known and known.files == files:
            loaded = known.model_copy(update={"parts": [self._copy(source, part) for part in known.parts]})
        else:
            loaded = LoadedSource(settings=settings, files=files, report=LoadReport(), parts=[])
            loaded.parts = list(self._read(source, loaded, known.parts if known else ()))
        try:
            self.database.commit()
        except duckdb.TransactionException as error:  # Very wide rows may run out of memory only now.
            raise duckdb.OutOfMemoryException(str(error)) if "memory limit" in str(error) else error from None
        for entries in (*(part.report for part in loaded.parts), loaded.report):
            report.extend(entries)
        self._finish(source, loaded, report)
        return loaded

    def _read(self, source: Fetched, loaded: LoadedSource, earlier: Iterable[LoadedPart]) -> Iterator[LoadedPart]:
        known = {one.part.version: one for one in earlier}
        source = replace(source, known_parts={version: one.part for version, one in known.items()})
        tables: dict[str, GivenKeys] = {}
        report = LoadReport()
        for item in read_tables(source, loaded.report):
            if not isinstance(item, Part):
                if table := self._load(source, item, report, loaded.report):
                    tables[table.id] = GivenKeys.model_validate(table, from_attributes=True)
            elif item.version in known:
                yield self._copy(source, known[item.version])
            else:
                yield LoadedPart(part=item, tables=tables, report=report)
                tables, report = {}, LoadReport()
        if report != LoadReport():  # A reader that marks no parts has one.
            yield LoadedPart(part=Part(version=loaded.files), tables=tables, report=report)

    def _load(self, source: Fetched, given: SourceTable, report: LoadReport, readers: LoadReport) -> Table | None:
        if (rows := without_credentials(source, given, self.targets, report)) is None:
            return None
        self._require_free(source, table_id := f"{source.name}.{rows.name}")
        spec = table_spec(source, rows.name)
        types = {
            name: kind
            for name, kind in spec.types.items()
            if not any(one.withheld_reason(f"{table_id}.{name}") for one in (report, readers))
            and (not spec.inherited or find_name(name, rows.rows.schema.names))
        }
        table = load_table(self.database, source.name, rows, spec.model_copy(update={"types": types}))
        report.tables.append(TableLoad(table=table.id, rows_read=rows.rows_read, rows_loaded=table.rows))
        self.tables[table_id.lower()] = table
        return table

    def _copy(self, source: Fetched, part: LoadedPart) -> LoadedPart:
        assert self.earlier
        for table_id, keys in part.tables.items():
            self._require_free(source, table_id)
            self.tables[table_id.lower()] = self.earlier.copy(table_id, keys)
        return part

    def _require_free(self, source: Fetched, table_id: str) -> None:
        if table_id.lower() in self.tables:
            raise SenseError(
                f"Source '{source.name}' has two tables called '{table_id.partition('.')[2]}'. Rename one."
            )

    def _finish(self, source: Fetched, loaded: LoadedSource, report: LoadReport) -> None:
        """Check that the source has the tables that it describes, and profile the new ones."""
        names = [table_id.partition(".")[2] for part in loaded.parts for table_id in part.tables]
        described = source.spec.tables if isinstance(source.spec, TabularSource) else {}
        for name in (name for name, spec in described.items() if not spec.inherited):
            if find_name(name, names) is None and not report.withheld_reason(f"{source.name}.{name}"):
                raise SenseError(
                    f"Source '{source.name}' describes a table '{name}' that it does not load. {suggest(name, names)}"
                )
        for part in loaded.parts:
            for key in (table_id.lower() for table_id in part.tables if not self.tables[table_id.lower()].version):
                table, common = profile(self.database, self.tables[key])
                version = hash_value([loaded.settings, part.part.version, key])[:_VERSION_DIGITS]
                self.tables[key] = table.model_copy(update={"version": version})
                self.values.append(common)
