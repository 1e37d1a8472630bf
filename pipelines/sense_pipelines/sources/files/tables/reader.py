"""The `tables` source: the tables in CSV, TSV and Parquet files and on sheets, and one for each list in JSON."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, partial

import pyarrow as pa
import pyarrow.parquet as pq

from sense_pipelines.sources.base import Fetched, Part, SourceTable
from sense_pipelines.sources.files.delimited.reader import read_delimited
from sense_pipelines.sources.files.discovery import TableFile, discover_tables
from sense_pipelines.sources.files.formats import read_errors
from sense_pipelines.sources.files.json.tables import JsonTables
from sense_pipelines.sources.files.layout.batches import text_rows
from sense_pipelines.sources.files.layout.grid import Cells, open_grid
from sense_pipelines.sources.files.layout.tables import Reporter, find_tables
from sense_pipelines.sources.files.parquet import parquet_rows
from sense_pipelines.sources.files.spreadsheets.workbook import open_workbook
from sense_pipelines.sources.isolation import quota
from sense_pipelines.sources.names import NameSelection, table_spec, unused_name
from sense_pipelines.sources.parts import as_part
from sense_pipelines.sources.type_inference.inference import UntypedRows, infer_types
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.errors import SenseError


def read_tables(source: Fetched, report: LoadReport) -> Iterator[SourceTable | Part]:
    entries = discover_tables(source)
    names = {name.lower() for entry in entries for name in (entry.name, *entry.sheets.values(), *entry.nodes.values())}
    tables = _TableReader(source, NameSelection(source), report, names)
    numbered = defaultdict(list)
    for name in sorted(names):
        numbered[name.rpartition("_")[0]].append(name)

    def key(entry: TableFile) -> object:
        """Its content and names, and the names that a further table on one of its sheets would have to avoid."""
        own = [entry.name, *entry.sheets.values(), *entry.nodes.values()]
        files = [(file.name, file.sha256) for file in entry.members or [entry.file]]
        return [files, own, [numbered.get(name.lower()) for name in own], len(source.files) == 1]

    for entry in entries:
        is_one_table = len(entry.sheets) < 2 and len(entry.nodes) < 2
        if not (is_one_table and tables.skips(entry.name)):
            yield from as_part(source, report, partial(key, entry), tables.read(entry), tables.selection)
    tables.selection.check_all_matched()


@dataclass(frozen=True)
class _TableReader:
    source: Fetched
    selection: NameSelection
    report: LoadReport
    taken: set[str]
    """The names of the source's tables, in lower case."""

    def skips(self, name: str) -> bool:
        """Whether a table need not be read, not even for a further one on its sheet."""
        further = re.compile(rf"{re.escape(name)}_(\d+(\.|$)|[*?])", re.IGNORECASE)
        return self.selection.skips_table(name) and not any(map(further.match, self.source.include))

    def read(self, entry: TableFile) -> Iterator[SourceTable]:
        if entry.failure:
            raise entry.failure
        quota.begin(where := entry.where, entry.size)
        notes = self.report.notes
        notes += entry.notes
        match entry.format:
            case "json" if (root := next(iter(entry.nodes))).shape.fields:
                nested = JsonTables(self.source, entry.nodes, entry.records, where, self.selection, notes)
                yield from nested.read(root)
            case "workbook" if entry.sheets:
                with open_workbook(entry.file, where) as workbook:
                    for sheet, name in entry.sheets.items():
                        if not self.skips(name):
                            yield from self._laid_out(name, workbook.cells(sheet, notes), entry)
            case "parquet":
                with read_errors(where):
                    file = pq.ParquetFile(entry.file.path, pre_buffer=False)
                with file:
                    rows = parquet_rows(file, partial(self.selection.columns, entry.name))
                    yield from self._infer(entry.name, rows, where)
            case "delimited":
                yield from self._laid_out(entry.name, read_delimited(entry.file, where, notes), entry)
            case _:
                self._skip_empty(entry)

    def _skip_empty(self, entry: TableFile) -> None:
        if len(self.source.files) == 1 and len(entry.sheets) < 2:
            raise SenseError(f"{entry.where} is empty: it has no columns. Export it again.")
        self.report.skip(self.source.name, entry.file.name, "it is empty")

    def _laid_out(self, first: str, cells: Cells, entry: TableFile) -> Iterator[SourceTable]:
        """The tables of a sheet or a CSV file. The first has its name, and the others get `_2` and so on."""

        @cache
        def name_of(number: int) -> str:
            self.taken.add((name := unused_name(first, self.taken) if number else first).lower())
            return name

        def choose(name: str, written: Sequence[str]) -> dict[int, str]:
            # What is excluded from a sheet stays out of every table on it.
            sheet = [self.selection.patterns_for(first, [column]) for column in written]
            excluded = [[one for one in patterns if one in self.source.exclude] for patterns in sheet]
            return self.selection.columns(name, written, excluded)

        reporter = Reporter(self.report.notes, quote_lines=not (self.source.exclude or self.source.include))
        with ExitStack() as stack:
            with read_errors(cells.where):
                grid = stack.enter_context(open_grid(cells))
            if not any(row.filled for row in grid.outline) and len(entry.sheets) < 2:
                self._skip_empty(entry)
            tables = find_tables(grid, lambda number: table_spec(self.source, name_of(number)), reporter)
            for number, table in enumerate(tables):
                rows = text_rows(table, partial(choose, name := name_of(number)), self.report.notes)
                yield from (replace(one, comment=table.title) for one in self._infer(name, rows, cells.where))
                if rows.schema.names:
                    self.report.leave_out(f"{self.source.name}.{name}", table.left_out)

    def _infer(self, name: str, rows: UntypedRows, where: str) -> Iterator[SourceTable]:
        if rows.schema.names:
            with ExitStack() as stack:
                with read_errors(where):
                    spec = table_spec(self.source, name)
                    table = stack.enter_context(infer_types(name, rows, spec, where, self.report.notes))
                yield replace(table, rows=pa.RecordBatchReader.from_batches(table.rows.schema, _checked(table, where)))


def _checked(table: SourceTable, where: str) -> Iterator[pa.RecordBatch]:
    """The file may be read only now."""
    with read_errors(where):
        yield from table.rows
