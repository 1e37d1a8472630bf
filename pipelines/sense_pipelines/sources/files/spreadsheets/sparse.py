"""Compacts a sheet whose few cells lie far apart, since calamine holds every cell between them in memory."""

import io
import math
import shutil
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from xml.etree.ElementTree import tostring
from zipfile import ZIP_DEFLATED, ZipFile

from sense_pipelines.sources.files.layout.rows import column_letters
from sense_pipelines.sources.files.spreadsheets.ooxml import WorkbookXml
from sense_pipelines.sources.files.spreadsheets.scan import Position, SheetScan

_ALWAYS_DENSE_CELLS = 1_000_000
_MAX_GAPS_PER_CELL = 20
_SHEET = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"


def is_sparse(scan: SheetScan) -> bool:
    return math.prod(scan.extent) > max(_ALWAYS_DENSE_CELLS, _MAX_GAPS_PER_CELL * scan.cells)


def compact(xml: WorkbookXml, sheet: str, scan: SheetScan) -> tuple[io.BytesIO, list[int], list[int]]:
    """Shrinks each run of empty rows to one, which still ends a table, and drops empty columns.

    Returns a workbook with that one sheet, and the real sheet's position for each of its rows and columns.
    """
    rows = sorted({0, *scan.rows, *(row - 1 for row in scan.rows if row)})
    grid = _Grid(rows, sorted(scan.columns))
    with ZipFile(workbook := io.BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as copy:
        for part in xml.shared_parts():
            with xml.open(part) as original, copy.open(part, "w", force_zip64=True) as written:
                shutil.copyfileobj(original, written)
        with copy.open(xml.part_of(sheet), "w", force_zip64=True) as written:
            written.writelines(text.encode() for text in _sheet_xml(xml, sheet, grid))
    workbook.seek(0)
    return workbook, grid.rows, grid.columns


@dataclass(frozen=True)
class _Grid:
    rows: list[int]
    columns: list[int]

    def place(self, position: Position) -> Position:
        return bisect_left(self.rows, position[0]), bisect_left(self.columns, position[1])


def _sheet_xml(xml: WorkbookXml, sheet: str, grid: _Grid) -> Iterator[str]:
    yield f'<worksheet xmlns="{_SHEET}"><sheetData>'
    filled = ((grid.place(position), cell) for position, cell in xml.cells(sheet) if len(cell))
    for row, cells in groupby(filled, lambda placed: placed[0][0]):
        yield f'<row r="{row + 1}">'
        for position, cell in cells:
            cell.set("r", f"{column_letters(position[1])}{row + 1}")
            yield tostring(cell, encoding="unicode")
        yield "</row>"
    yield "</sheetData></worksheet>"
