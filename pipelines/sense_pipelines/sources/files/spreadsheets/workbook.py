"""Reads the sheets of an xlsx workbook as rows of text, so that the rules for CSV files find and type their tables."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, time, timedelta
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from sense_pipelines.sources.base import SourceFile
from sense_pipelines.sources.files.delimited.layout import TextTable, find_table
from sense_pipelines.sources.files.delimited.tokenizer import Row
from sense_pipelines.sources.files.spreadsheets.ooxml import SheetScan, WorkbookXml
from sense_pipelines.sources.files.spreadsheets.sparse import compact, is_sparse
from sense_runtime.errors import LimitError, SenseError
from sense_runtime.limits import Limit
from sense_runtime.text.budget import counted

_EXACT_INTEGERS = 2**53

Value = int | float | str | bool | time | date | timedelta


class Workbook:
    def __init__(self, book: CalamineWorkbook, xml: WorkbookXml, where: str) -> None:
        self._book = book
        self._xml = xml
        self._where = where
        used = [one for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet and xml.has_values(one.name)]
        self.sheets = [one.name for one in used if one.visible == SheetVisibleEnum.Visible]
        """The sheets that are visible and not empty."""
        self.hidden = [one.name for one in used if one.visible != SheetVisibleEnum.Visible]

    def place(self, sheet: str) -> str:
        return f"{self._where}, sheet '{sheet}'"

    def note_hidden(self, notes: list[str]) -> None:
        notes += [f"{self.place(sheet)}: left out, because it is hidden." for sheet in self.hidden]

    def table(self, name: str, notes: list[str], *, quote_lines: bool) -> TextTable:
        where = self.place(name)
        with _parse_errors(where):
            scan = self._xml.scan(name)
            (rows, columns), limit = scan.extent, Limit.SHEET_CELLS
            # Calamine holds every cell of a sheet's used range, at 32 bytes each, and aborts the process if it cannot.
            if rows * columns > limit.get():
                raise LimitError(
                    f"{where} reaches to row {rows:,} and column {columns:,}, which is over {limit.get():,} cells. "
                    f"Delete the stray cells, save the sheet as CSV, or raise {limit.setting}."
                )
            if scan.uncalculated:
                notes.append(
                    f"{where}: {counted(len(scan.uncalculated), 'formula')} with no saved result, the first in row "
                    f"{scan.uncalculated[0][0] + 1}, loaded as null. Open and save the file in a spreadsheet program."
                )
            sheet, loaded_scan, lines = self._load(name, scan)
        fractional = {
            column
            for values in sheet.iter_rows()
            for column, value in enumerate(values, _first_column(sheet))
            if isinstance(value, float) and not value.is_integer()
        }
        found = (Row(line + 1, cells) for line, cells in zip(lines, _rows(sheet, loaded_scan), strict=False))
        table = find_table(found, where, notes, quote_lines=quote_lines, unit="row")
        if merged := sum(table.header_line <= top < bottom for (top, _), (bottom, _) in scan.merged):
            notes.append(f"{where}: repeated the value of {counted(merged, 'merged cell')} in each row that it spans.")
        return replace(table, fractional=frozenset(fractional))

    def _load(self, name: str, scan: SheetScan) -> tuple[CalamineSheet, SheetScan, Sequence[int]]:
        """Returns the sheet, its scan in the same coordinates, and the original number of each of its rows."""
        if not is_sparse(scan):
            return self._book.get_sheet_by_name(name), scan, range(sys.maxsize)
        dense, moved, rows = compact(self._xml, name, scan)
        return CalamineWorkbook.from_filelike(dense).get_sheet_by_name(name), moved, rows


@contextmanager
def open_workbook(file: SourceFile, where: str) -> Iterator[Workbook]:
    # Given a path, calamine would go by its extension, and a cached file has none.
    with file.path.open("rb") as stream:
        with _parse_errors(where):
            archive = ZipFile(stream)
            size = sum(member.file_size for member in archive.infolist())
            Limit.UNPACKED_MB.check(size / 1e6, f"The unpacked size of {where} in MB")
            xml = WorkbookXml(archive)
            stream.seek(0)
            workbook = Workbook(CalamineWorkbook.from_filelike(stream), xml, where)
        yield workbook


@contextmanager
def _parse_errors(where: str) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, CalamineError, EOFError, ParseError, ZlibError) as error:
        raise SenseError(
            f"{where} cannot be read: it is damaged, or is not xlsx ({error}). Save it again as xlsx."
        ) from None


def _first_column(sheet: CalamineSheet) -> int:
    """`iter_rows` starts at the first row, but at the first column that is used."""
    return sheet.start[1] if sheet.start else 0


def _rows(sheet: CalamineSheet, scan: SheetScan) -> Iterator[list[str]]:
    """Yield the rows as text. A cell merged downwards is repeated in each row; one merged sideways is not."""
    spans = defaultdict(list)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        if top < bottom:
            spans[top].append((column, bottom))
    carried: list[tuple[int, int, str]] = []
    for row, values in enumerate(sheet.iter_rows()):
        cells = [""] * _first_column(sheet)
        for column, value in enumerate(values, len(cells)):
            cells.append(scan.errors.get((row, column)) or _text(value, scan.widths.get((row, column), 0)))
        carried = [span for span in carried if span[1] >= row]
        # An empty row under a tall cell is no row of the table.
        for column, _, text in carried if any(cells) else ():
            cells[column] = text
        carried += [(column, bottom, cells[column]) for column, bottom in spans.pop(row, ()) if column < len(cells)]
        yield cells


def _text(value: Value, width: int) -> str:
    match value:
        case str():
            return value.strip()
        case bool():
            return str(value).lower()
        case int() | float():
            is_whole = abs(value) <= _EXACT_INTEGERS and value == int(value)
            return str(int(value)).zfill(width) if is_whole else repr(value)
        case timedelta():
            minutes, seconds = divmod(abs(round(value.total_seconds())), 60)
            return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case _:
            return str(value)
