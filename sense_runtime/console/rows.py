"""A result's rows as the templates show them: as a table, as single figures, and as charts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sense_runtime.console.drawing.charts import BarChart, LineChart, charts_for, is_code, is_number
from sense_runtime.console.page import Page
from sense_runtime.console.templating import as_text
from sense_runtime.limits import Limit
from sense_runtime.text.numbers import decimals_for, figure

MAX_ROWS = 500
_MAX_CELLS = 10_000
_MAX_FIGURES = 4
_YEARS = range(1000, 3000)
_BUDGET_ADVICE = "; raise `budget`"


@dataclass(frozen=True)
class Rows:
    columns: Sequence[tuple[str, bool]]
    """Each one's name, and whether it holds numbers."""
    cells: Sequence[Sequence[str | None]]
    total: int
    charts: Sequence[BarChart | LineChart]
    notes: Sequence[str] = ()

    @property
    def is_figures(self) -> bool:
        return self.total == 1 and len(self.columns) <= _MAX_FIGURES and all(numeric for _, numeric in self.columns)


def rows_of(data: Mapping[str, Any], *, charted: bool = True) -> Rows:
    """From the data of a tool that gives `columns` and `rows`."""
    names, rows = data["columns"], data["rows"]
    shown = rows[: min(MAX_ROWS, max(1, _MAX_CELLS // max(1, len(names))))]
    values = [[row[at] for row in shown if row[at] is not None] for at in range(len(names))]
    numeric = [bool(column) and all(map(is_number, column)) for column in values]
    decimals = [_decimals(name, values[at]) if numeric[at] else None for at, name in enumerate(names)]
    cells = [list(map(_cell, row, decimals)) for row in shown]
    notes = [note.replace(_BUDGET_ADVICE, "") for note in data.get("notes", ())]
    charts = charts_for(names, shown) if charted and len(shown) == len(rows) else []
    return Rows(list(zip(names, numeric, strict=True)), cells, len(rows), charts, notes)


def whole_result(page: Page, tool: str, **arguments: Any) -> dict[str, Any]:
    """A tool's data under the largest budget, since a person can scroll."""
    return page.call(tool, **arguments, budget=Limit.BUDGET_TOKENS.get()).result().data


def _decimals(name: str, column: Sequence[float]) -> int | None:
    """None for ids and years, which are shown as they are."""
    return None if is_code(name) or all(type(one) is int and one in _YEARS for one in column) else decimals_for(column)


def _cell(value: Any, decimals: int | None) -> str | None:
    return None if value is None else as_text(value) if decimals is None else figure(value, decimals)
