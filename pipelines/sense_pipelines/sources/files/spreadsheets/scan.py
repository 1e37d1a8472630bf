"""What a sheet holds besides the values that calamine gives: errors, formats, formulas and merged cells."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Protocol

from sense_pipelines.sources.files.layout.rows import Mark, column_position
from sense_pipelines.sources.files.spreadsheets.number_formats import NumberFormat
from sense_pipelines.sources.isolation import quota
from sense_runtime.errors import LimitError
from sense_runtime.limits import Limit

Position = tuple[int, int]
"""A row and a column, from 0."""
Range = tuple[Position, Position]
"""Its first and last cell."""

REFERENCE = re.compile(r"\$?([A-Z]{1,9})\$?(\d{1,9})")
# A cell takes as long to read as this many bytes of a CSV file.
_BYTES_PER_CELL = 20
_AGGREGATE = r"(?:SUM|SUBTOTAL|AGGREGATE|AVERAGE|MEDIAN|MIN|MAX|COUNTA?)\((?:\d+[,;])*"
_CELLS = r"[A-Z]{1,3}\d+(?::[A-Z]{1,3}\d+)?"
_TERM = rf"(?:{_AGGREGATE}{_CELLS}(?:[,;+]{_CELLS})*\)|{_CELLS})"
_SUMMARY = re.compile(rf"[-+]?(?:ROUND\()?{_TERM}(?:[-+]{_TERM})*(?:[,;]\d\))?")
_TABLE_TOTAL = re.compile(r"SUBTOTAL\(1\d\d,[\w.]*\[[^\[\]@]+\]\)")


@dataclass(frozen=True)
class Style:
    number: NumberFormat = field(default_factory=NumberFormat)
    is_bold: bool = False


@dataclass
class SheetScan:
    errors: dict[Position, str] = field(default_factory=dict)
    formats: dict[int, dict[int, NumberFormat]] = field(default_factory=lambda: defaultdict(dict))
    """Those that say something, by row and then by column."""
    marks: dict[int, dict[int, Mark]] = field(default_factory=lambda: defaultdict(dict))
    uncalculated: list[Position] = field(default_factory=list)
    merged: list[Range] = field(default_factory=list)
    rows: set[int] = field(default_factory=set)
    """The rows that hold a value."""
    columns: set[int] = field(default_factory=set)
    cells: int = 0

    @property
    def extent(self) -> tuple[int, int]:
        return max(self.rows, default=0) + 1, max(self.columns, default=0) + 1

    def add(self, position: Position, style: Style | None) -> None:
        """Records a cell that holds something."""
        row, column = position
        self.rows.add(row)
        self.columns.add(column)
        self.cells += 1
        quota.credit(_BYTES_PER_CELL)
        if style and (style.number.unit or style.number.width or style.number.decimals):
            self.formats[row][column] = style.number
        if style and style.is_bold:
            self.mark(position, Mark.EMPHASIS)

    def mark(self, position: Position, mark: Mark) -> None:
        marks = self.marks[position[0]]
        marks[position[1]] = marks.get(position[1], Mark.NONE) | mark


class Scanner(Protocol):
    def has_values(self, sheet: str) -> bool: ...

    def scan(self, sheet: str) -> SheetScan: ...


def check_extent(rows: int, columns: int, where: str) -> None:
    """Calamine holds every cell of a sheet's used range, at 32 bytes each, and aborts the process if it cannot."""
    if rows * columns > (limit := Limit.SHEET_CELLS).get():
        raise LimitError(
            f"{where} reaches to row {rows:,} and column {columns:,}, which is over {limit.get():,} cells. "
            f"Delete the stray cells, save the sheet as CSV, or raise {limit.setting}."
        )


def is_aggregate(formula: str, position: Position) -> bool:
    """Whether a formula does nothing but sum up cells of its own column, as `SUM(C2:C9)` or `C5+C9` does in C10."""
    formula = formula.upper().replace("$", "").replace(" ", "")
    if not _SUMMARY.fullmatch(formula):
        return bool(_TABLE_TOTAL.fullmatch(formula))
    cells = [(int(digits) - 1, column_position(letters)) for letters, digits in REFERENCE.findall(formula)]
    if any(column != position[1] for _, column in cells) or (len(cells) < 2 and "(" not in formula):
        return False
    # A remainder, worked out from the total under it, is data.
    return "-" not in formula or all(row < position[0] for row, _ in cells)
