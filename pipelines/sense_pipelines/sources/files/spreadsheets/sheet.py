"""Joins calamine's values and the scan of one sheet into cells of text, each number with its unit."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, time, timedelta
from decimal import Decimal

from python_calamine import CalamineSheet

from sense_pipelines.sources.files.layout.grid import Cells, to_frames
from sense_pipelines.sources.files.layout.rows import Mark
from sense_pipelines.sources.files.spreadsheets.number_formats import FRACTION, NumberFormat, is_currency
from sense_pipelines.sources.files.spreadsheets.scan import Position, SheetScan
from sense_pipelines.sources.type_inference.parsers import UNIT

_EXACT_INTEGERS = 2**53
_PLAIN = NumberFormat()
_TYPED_PERCENT = re.compile(r"(-?[0-9]+(?:[.,][0-9]+)?)\s?%")
_TYPED_AMOUNT = re.compile(rf"-?({UNIT})\s?[0-9][0-9.,]*|-?[0-9][0-9.,]*\s?({UNIT})")

Value = int | float | str | bool | time | date | timedelta


class Sheet:
    def __init__(self, values: CalamineSheet, scan: SheetScan, rows: Sequence[int], columns: Sequence[int]) -> None:
        """`rows` and `columns` give the position in the scan of each that calamine has."""
        self._values, self._scan, self._rows, self._columns = values, scan, rows, columns
        self._fractional: set[int] = set()
        self._units: dict[int, dict[int, str]] = defaultdict(dict)
        self._retyped: dict[Position, str] = {}

    def cells(self, where: str) -> Cells:
        self._read_units()
        for first, last in self._scan.merged:
            if first[1] < last[1]:
                self._scan.mark(first, Mark.EMPHASIS)
        return Cells(
            to_frames(self._text()),
            where,
            unit="row",
            fractional=frozenset(self._fractional),
            marks={row + 1: marks for row, marks in self._scan.marks.items()},
            units=self._units,
            merged_down=[top + 1 for (top, _), (bottom, _) in self._scan.merged if top < bottom],
        )

    def _read_units(self) -> None:
        typed = []
        for row, values in self._filled():
            formats = self._scan.formats.get(row, {})
            for column, value in values:
                if isinstance(value, float) and not value.is_integer():
                    self._fractional.add(column)
                if type(value) in (int, float) and (unit := formats.get(column, _PLAIN).unit):
                    self._units[column][row + 1] = unit
                elif isinstance(value, str) and (amount := _TYPED_AMOUNT.fullmatch(value.strip())):
                    typed.append((row, column, amount))
        # Among formatted numbers, a cell of text such as `7.5%` or `€5` must mean what they do.
        kinds = {column: set(units.values()) for column, units in self._units.items()}
        for row, column, amount in typed:
            if FRACTION in kinds.get(column, ()) and (percent := _TYPED_PERCENT.fullmatch(amount[0])):
                self._retyped[row, column] = f"{Decimal(percent[1].replace(',', '.')).scaleb(-2):f}"
                self._units[column][row + 1] = FRACTION
                self._fractional.add(column)
            elif any(map(is_currency, kinds.get(column, ()))):
                self._units[column][row + 1] = sign = amount[1] or amount[2]
                self._retyped[row, column] = amount[0].replace(sign, "").strip()

    def _text(self) -> Iterator[tuple[int, list[str]]]:
        """The rows by their lines. A cell merged downwards is repeated in each row; one merged sideways is not."""
        scan, width = self._scan, self._scan.extent[1]
        spans, written = defaultdict(list), defaultdict(list)
        for (top, column), (bottom, _) in scan.merged:
            if top < bottom and column < width:
                spans[top].append((column, bottom))
        for (row, column), text in (scan.errors | self._retyped).items():
            written[row].append((column, text))
        carried: list[tuple[int, int, str]] = []
        for row, values in self._filled():
            cells, formats = [""] * width, scan.formats.get(row, {})
            for column, value in values:
                cells[column] = _as_text(value, formats.get(column, _PLAIN))
            for column, text in written.get(row, ()):
                cells[column] = text
            carried = [span for span in carried if span[1] >= row]
            # An empty row under a tall cell is no row of the table.
            for column, _, text in carried if any(cells) else ():
                cells[column] = text
            carried += [(column, bottom, cells[column]) for column, bottom in spans.pop(row, ())]
            yield row + 1, cells

    def _filled(self) -> Iterator[tuple[int, list[tuple[int, Value]]]]:
        """Each row with its values by column. Of a run of empty rows, only the last is given."""
        # `iter_rows` starts at the first row, but at the first column that is used.
        columns = self._columns[self._values.start[1] if self._values.start else 0 : self._scan.extent[1]]
        for row, values in zip(self._rows, self._values.iter_rows(), strict=False):
            if row in self._scan.rows or row + 1 in self._scan.rows:
                yield row, [(column, value) for column, value in zip(columns, values, strict=False) if value != ""]


def _as_text(value: Value, shown: NumberFormat) -> str:
    match value:
        case str():
            return value.strip()
        case bool():
            return str(value).lower()
        case int() | float():
            if abs(value) <= _EXACT_INTEGERS and value == int(value):
                return str(int(value)).zfill(shown.width)
            # A version that is shown as 2.10 keeps its zero.
            padded = f"{value:.{shown.decimals}f}" if shown.decimals else ""
            return padded if padded and float(padded) == value else repr(value)
        case timedelta():
            minutes, seconds = divmod(abs(round(value.total_seconds())), 60)
            return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case _:
            return str(value)
