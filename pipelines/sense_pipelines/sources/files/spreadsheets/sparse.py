"""Closes the gaps of a sheet whose few cells lie far apart, since calamine holds every cell between them in memory."""

import io
import shutil
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from xml.etree.ElementTree import tostring
from zipfile import ZIP_DEFLATED, ZipFile

from sense_pipelines.sources.files.spreadsheets.ooxml import Marks, Position, WorkbookXml

_ALWAYS_DENSE_CELLS = 1_000_000
_MOST_GAPS_PER_CELL = 20
_SHEET = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"


@dataclass(frozen=True)
class Compacted:
    workbook: io.BytesIO
    """A copy with that one sheet in it."""
    marks: Marks
    rows: list[int]
    """For each of its rows, the one in the real sheet."""


def is_sparse(marks: Marks) -> bool:
    return (marks.last_row + 1) * (marks.last_column + 1) > max(_ALWAYS_DENSE_CELLS, _MOST_GAPS_PER_CELL * marks.cells)


def compacted(xml: WorkbookXml, sheet: str, marks: Marks) -> Compacted:
    """Each run of empty rows becomes one, which still parts a table from what is under it. Empty columns go."""
    rows = sorted({0, *marks.rows, *(row - 1 for row in marks.rows if row)})
    grid = _Grid(rows, sorted(marks.columns))
    with ZipFile(workbook := io.BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as copy:
        for part in xml.shared_parts():
            with xml.open(part) as original, copy.open(part, "w", force_zip64=True) as written:
                shutil.copyfileobj(original, written)
        with copy.open(xml.part_of(sheet), "w", force_zip64=True) as written:
            written.writelines(text.encode() for text in _sheet_xml(xml, sheet, marks, grid))
    moved = Marks(
        errors={grid.place(position): error for position, error in marks.errors.items()},
        widths={grid.place(position): width for position, width in marks.widths.items()},
    )
    workbook.seek(0)
    return Compacted(workbook, moved, rows)


@dataclass(frozen=True)
class _Grid:
    rows: list[int]
    columns: list[int]

    def place(self, position: Position) -> Position:
        return bisect_left(self.rows, position[0]), bisect_left(self.columns, position[1])


def _sheet_xml(xml: WorkbookXml, sheet: str, marks: Marks, grid: _Grid) -> Iterator[str]:
    yield f'<worksheet xmlns="{_SHEET}"><sheetData>'
    filled = ((grid.place(position), cell) for position, cell in xml.cells(sheet) if len(cell))
    for row, cells in groupby(filled, lambda placed: placed[0][0]):
        yield f'<row r="{row + 1}">'
        for position, cell in cells:
            cell.set("r", _reference(position))
            yield tostring(cell, encoding="unicode")
        yield "</row>"
    yield "</sheetData><mergeCells>"
    for first, (bottom, _) in marks.merged:
        if first[0] in marks.rows and first[1] in marks.columns:
            top, column = grid.place(first)
            last = bisect_right(grid.rows, bottom) - 1, column
            yield f'<mergeCell ref="{_reference((top, column))}:{_reference(last)}"/>'
    yield "</mergeCells></worksheet>"


def _reference(position: Position) -> str:
    letters, number = "", position[1] + 1
    while number:
        number, letter = divmod(number - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{position[0] + 1}"
