"""The `tables` source: a table for each CSV, TSV, JSON or Parquet file, each sheet, and each list nested in JSON."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import pyarrow.parquet as pq

from sense_pipelines.sources.base import Fetched, Reader, SourceTable
from sense_pipelines.sources.files.delimited.batches import delimited_rows
from sense_pipelines.sources.files.delimited.layout import Delimited, read_delimited
from sense_pipelines.sources.files.discovery import Part, list_parts
from sense_pipelines.sources.files.formats import SUFFIXES, reading
from sense_pipelines.sources.files.json.tables import JsonTables
from sense_pipelines.sources.files.parquet import parquet_rows
from sense_pipelines.sources.files.spreadsheets.workbook import open_workbook
from sense_pipelines.sources.isolation import quota
from sense_pipelines.sources.names import NameSelection, table_spec
from sense_pipelines.sources.type_inference.inference import Untyped, typed
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.errors import SenseError


def read_tables(source: Fetched, report: LoadReport) -> Iterator[SourceTable]:
    tables = _Tables(source, NameSelection(source), report)
    for part in list_parts(source):
        is_one_table = len(part.sheets) < 2 and len(part.nodes) < 2
        if not (is_one_table and tables.selection.skips_table(part.name)):
            yield from tables.of(part)
    tables.selection.check_all_matched()


@dataclass(frozen=True)
class _Tables:
    source: Fetched
    selection: NameSelection
    report: LoadReport

    def of(self, part: Part) -> Iterator[SourceTable]:
        if part.failure:
            raise part.failure
        quota.begin(part.where, part.size)
        notes, quote_lines = self.report.notes, not (self.source.exclude or self.source.include)
        notes += part.notes
        match part.format:
            case "json" if (root := next(iter(part.nodes))).shape.fields:
                nested = JsonTables(self.source, part.nodes, part.records, part.where, self.selection, notes)
                yield from nested.read(root)
            case "workbook" if part.sheets:
                with open_workbook(part.file, part.where) as workbook:
                    for sheet, name in part.sheets.items():
                        if not self.selection.skips_table(name):
                            table = workbook.table(sheet, notes, quote_lines=quote_lines)
                            yield from self._delimited(name, table, workbook.place(sheet))
            case "parquet":
                with reading(part.where):
                    file = pq.ParquetFile(part.file.path, pre_buffer=False)
                with file:
                    rows = parquet_rows(file, partial(self.selection.columns, part.name))
                    yield from self._typed(part.name, rows, part.where)
            case "delimited" if (table := read_delimited(part.file, part.where, notes, quote_lines=quote_lines)).header:
                yield from self._delimited(part.name, table, part.where)
            case _ if len(self.source.files) == 1:
                raise SenseError(f"{part.where} is empty: it has no columns. Export it again.")
            case _:
                self.report.skip(self.source.name, part.file.name, "it is empty")

    def _delimited(self, name: str, table: Delimited, where: str) -> Iterator[SourceTable]:
        rows = delimited_rows(table, partial(self.selection.columns, name), where, self.report.notes)
        yield from self._typed(name, rows, where)
        if rows.schema.names:
            self.report.leave_out(f"{self.source.name}.{name}", table.left_out)

    def _typed(self, name: str, rows: Untyped, where: str) -> Iterator[SourceTable]:
        if rows.schema.names:
            with ExitStack() as stack:
                with reading(where):
                    spec = table_spec(self.source, name)
                    table = stack.enter_context(typed(name, rows, spec, where, self.report.notes))
                yield table


READER = Reader("tables", SUFFIXES, read_tables, selects_names=True)
