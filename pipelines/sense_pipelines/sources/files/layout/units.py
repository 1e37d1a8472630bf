"""Describes the units that a workbook's number formats give to a column, such as a currency or a percentage."""

import re
from dataclasses import dataclass
from decimal import Decimal

from sense_pipelines.sources.files.layout.rows import Kind
from sense_pipelines.sources.files.layout.tables import TextTable
from sense_pipelines.sources.files.spreadsheets.number_formats import FRACTION, is_currency

_REGION = re.compile(r" \([A-Z]{2}\)$")


@dataclass(frozen=True)
class Units:
    by_line: dict[int, str]
    is_mixed: bool
    comment: str
    """For a column that is not mixed."""

    @property
    def listed(self) -> str:
        units = list(dict.fromkeys(self.by_line.values()))
        return ", ".join(units if units[1:] else [*units, "plain numbers"])

    @property
    def kind(self) -> str:
        return "currency" if all(map(is_currency, set(self.by_line.values()))) else "unit"


def column_units(table: TextTable, at: int) -> Units | None:
    if not (formatted := table.grid.cells.units.get(table.region.left + at)):
        return None
    lines, skipped = table.lines, {row.line for row in table.body.left_out}
    by_line = {line: unit for line, unit in formatted.items() if line in lines and line not in skipped}
    if not by_line:
        return None
    # A sign needs its country only where two countries share it, as with the dollars of Canada and the US.
    regional = [_REGION.sub("", unit) for unit in set(by_line.values()) if _REGION.search(unit)]
    short = {unit: _REGION.sub("", unit) for unit in set(by_line.values())}
    by_line = {line: unit if regional.count(short[unit]) > 1 else short[unit] for line, unit in by_line.items()}
    unit, *others = dict.fromkeys(by_line.values())
    if unit != FRACTION:
        return Units(by_line, bool(others), f"In {unit}.")
    rows = (row for row in table.region.rows if row.line in lines and row.line not in skipped)
    numbers = {row.line: row.cells[at] for row in rows if row.kind(at) is Kind.NUMBER and row.cells[at] != "0"}
    example = Decimal(next((cell for line, cell in numbers.items() if line in by_line and len(cell) < 7), "0.25"))
    comment = f"A percentage, as a fraction: {example} is {(example * 100).normalize():f}%."
    return Units(by_line, bool(others or numbers.keys() - by_line.keys()), comment)
