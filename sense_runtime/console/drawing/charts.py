"""Chooses a chart for a result's rows, where one suits: lines over time, or bars by category."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sense_runtime.console.templating import as_text
from sense_runtime.text.numbers import decimals_for, figure
from sense_runtime.text.words import spell_out

MAX_BARS = 20
_MAX_COLUMNS = 5
_MAX_LINES = 6
_MAX_CHARTS = 2
_TICKS = 4
_CODE_WORDS = {"id", "key", "code", "zip", "number", "no", "year"}
_PERIOD = re.compile(r"(\d{4})(?:-(?:(\d\d)|Q([1-4])))?")
_IDLE_ENDINGS = ("-01-01 00:00:00", "-01 00:00:00", " 00:00:00", "-01-01", "-01")
_UNITS = ((1e9, "bn"), (1e6, "m"), (1e3, "k"))


@dataclass(frozen=True)
class Bar:
    label: str
    value: str
    start: float
    """This and every other place and length is a percentage of the chart's."""
    length: float


@dataclass(frozen=True)
class BarChart:
    title: str
    bars: Sequence[Bar]
    total: int
    kind = "bars"


@dataclass(frozen=True)
class LineChart:
    title: str
    lines: Mapping[str, Sequence[tuple[float, float, str]]]
    """Each point's place, and the words for it."""
    x_ticks: Sequence[tuple[float, str]]
    y_ticks: Sequence[tuple[float, str]]
    kind = "lines"


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def is_code(column: str) -> bool:
    """Whether a column's numbers name things, and so are neither plotted nor grouped in thousands."""
    return not _CODE_WORDS.isdisjoint(spell_out(column).split()[-1:])


def charts_for(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> list[BarChart | LineChart]:
    if len(rows) < 2 or len(columns) > _MAX_COLUMNS:
        return []
    cells = [[value for value in column if value is not None] for column in zip(*rows, strict=True)]
    time = next((at for at, values in enumerate(cells[:-1]) if _is_time(columns[at], values)), None)
    numeric = [at for at, values in enumerate(cells) if values and all(map(is_number, values)) and at != time]
    measures = [at for at in numeric if not is_code(columns[at])]
    labels = [at for at in range(len(columns)) if at not in numeric and at != time]
    names = [" · ".join(as_text(row[at]) for at in labels) for row in rows]
    charts: list[BarChart | LineChart] = []
    for at in measures[:_MAX_CHARTS]:
        known = [(name, row) for name, row in zip(names, rows, strict=True) if row[at] is not None]
        lines: dict[str, dict[str, float]] = {}
        for name, row in known:
            if time is not None and row[time] is not None:
                lines.setdefault(name, {})[str(row[time])] = row[at]
        # Where a time repeats in a line, the rows are records and not totals.
        is_series = time is not None and sum(map(len, lines.values())) == sum(row[time] is not None for _, row in known)
        if is_series and 0 < len(lines) <= _MAX_LINES and max(map(len, lines.values())) > 2:
            charts.append(line_chart(columns[at], lines))
        elif labels or time is not None:
            bars = {
                " · ".join(filter(None, [name, "" if time is None else str(row[time])])): row[at] for name, row in known
            }
            charts += [bar_chart(columns[at], bars)] if len(bars) == len(known) > 1 else []
    return charts


def bar_chart(title: str, values: Mapping[str, float]) -> BarChart:
    shown = list(values.items())[:MAX_BARS]
    low, high = min(0, *(value for _, value in shown)), max(0, *(value for _, value in shown))
    scale = 100 / (high - low or 1)
    decimals = decimals_for([value for _, value in shown])
    bars = [
        Bar(name, figure(value, decimals), (min(value, 0) - low) * scale, abs(value) * scale) for name, value in shown
    ]
    return BarChart(title, bars, len(values))


def line_chart(title: str, lines: Mapping[str, Mapping[str, float]]) -> LineChart:
    """Each line has its values by time, as a year, a month, a quarter or an ISO date."""
    seconds = {time: _seconds(time) or 0 for line in lines.values() for time in line}
    times = sorted(seconds, key=seconds.__getitem__)
    first, span = seconds[times[0]], seconds[times[-1]] - seconds[times[0]]
    x = {time: round(100 * (seconds[time] - first) / span, 2) if span else 50 for time in times}
    ticks = _ticks([value for line in lines.values() for value in line.values()])

    def y(value: float) -> float:
        return round(100 * (ticks[-1] - value) / (ticks[-1] - ticks[0]), 2)

    points = {
        name: [
            (x[time], y(line[time]), f"{name} {time}: {figure(line[time])}".strip()) for time in times if time in line
        ]
        for name, line in lines.items()
    }
    labelled = [times[0]]
    for time in times:
        labelled += [time] if x[time] - x[labelled[-1]] >= 30 else []
    # The ticks leave out an ending that says nothing, such as the day of a month's first day.
    ending = next((one for one in _IDLE_ENDINGS if all(time.replace("T", " ").endswith(one) for time in times)), "")
    x_ticks = [(x[time], time[: len(time) - len(ending)]) for time in labelled]
    return LineChart(title, points, x_ticks, [(y(tick), _compact(tick)) for tick in ticks])


def _is_time(column: str, values: Sequence[Any]) -> bool:
    may_be_years = "year" in spell_out(column) or not any(map(is_number, values))
    return bool(values) and may_be_years and all(_seconds(str(value)) is not None for value in values)


def _seconds(time: str) -> float | None:
    try:
        if period := _PERIOD.fullmatch(time):
            moment = datetime(int(period[1]), int(period[2] or 3 * int(period[3] or 1) - 2), 1)
        else:
            moment = datetime.fromisoformat(time if time[4:5] == "-" else "")
    except ValueError:
        return None
    return (moment.replace(tzinfo=None) - datetime.min).total_seconds()


def _ticks(values: Sequence[float]) -> list[float]:
    """Round numbers that span the values and zero."""
    low, high = min(0, *values), max(0, *values)
    rough = (high - low or 1) / _TICKS
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 2.5, 5, 10) if factor * power >= rough)
    first = math.floor(low / step)
    return [step * number for number in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _compact(value: float) -> str:
    return next((f"{value / size:g}{unit}" for size, unit in _UNITS if abs(value) >= size), f"{value:g}")
