"""The `tables` source: a table for each CSV, TSV, JSON or Parquet file, each sheet, and each list nested in JSON."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import pyarrow.parquet as pq

from sense_pipelines.sources.base import Fetched, Reader, SourceTable
from sense_pipelines.sources.files.delimited.batches import delimited_rows
from sense_pipelines.sources.files.delimited.layout import TextTable, read_delimited
from sense_pipelines.sources.files.discovery import TableFile, discover_tables
from sense_pipelines.sources.files.formats import SUFFIXES, read_errors
from sense_pipelines.sources.files.json.tables import JsonTables
from sense_pipelines.sources.files.parquet import parquet_rows
from sense_pipelines.sources.files.spreadsheets.workbook import open_workbook
from sense_pipelines.sources.isolation import quota
from sense_pipelines.sources.names import NameSelection, table_spec
from sense_pipelines.sources.type_inference.inference import UntypedRows, infer_types
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.errors import SenseError


def read_tables(source: Fetched, report: LoadReport) -> Iterator[SourceTable]:
    tables = _TableReader(source, NameSelection(source), report)
    for entry in discover_tables(source):
        is_one_table = len(entry.sheets) < 2 and len(entry.nodes) < 2
        if not (is_one_table and tables.selection.skips_table(entry.name)):
            yield from tables.read(entry)
    tables.selection.check_all_matched()


@dataclass(frozen=True)
class _TableReader:
    source: Fetched
    selection: NameSelection
    report: LoadReport

    def read(self, entry: TableFile) -> Iterator[SourceTable]:
        if entry.failure:
            raise entry.failure
        quota.begin(where := entry.where, entry.size)
        notes, quote_lines = self.report.notes, not (self.source.exclude or self.source.include)
        notes += entry.notes
        match entry.format:
            case "json" if (root := next(iter(entry.nodes))).shape.fields:
                nested = JsonTables(self.source, entry.nodes, entry.records, where, self.selection, notes)
                yield from nested.read(root)
            case "workbook" if entry.sheets:
                with open_workbook(entry.file, where) as workbook:
                    for sheet, name in entry.sheets.items():
                        if not self.selection.skips_table(name):
                            table = workbook.table(sheet, notes, quote_lines=quote_lines)
                            yield from self._delimited(name, table, workbook.place(sheet))
            case "parquet":
                with read_errors(where):
                    file = pq.ParquetFile(entry.file.path, pre_buffer=False)
                with file:
                    rows = parquet_rows(file, partial(self.selection.columns, entry.name))
                    yield from self._infer(entry.name, rows, where)
            case "delimited" if (table := read_delimited(entry.file, where, notes, quote_lines=quote_lines)).header:
                yield from self._delimited(entry.name, table, where)
            case _ if len(self.source.files) == 1:
                raise SenseError(f"{where} is empty: it has no columns. Export it again.")
            case _:
                self.report.skip(self.source.name, entry.file.name, "it is empty")

    def _delimited(self, name: str, table: TextTable, where: str) -> Iterator[SourceTable]:
        rows = delimited_rows(table, partial(self.selection.columns, name), where, self.report.notes)
        yield from self._infer(name, rows, where)
        if rows.schema.names:
            self.report.leave_out(f"{self.source.name}.{name}", table.left_out)

    def _infer(self, name: str, rows: UntypedRows, where: str) -> Iterator[SourceTable]:
        if rows.schema.names:
            with ExitStack() as stack:
                with read_errors(where):
                    spec = table_spec(self.source, name)
                    table = stack.enter_context(infer_types(name, rows, spec, where, self.report.notes))
                yield table


READER = Reader("tables", SUFFIXES, read_tables, selects_inside_files=True)
