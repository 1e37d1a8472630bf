"""Spans of days that a question gives by name: "last month", "the past 30 days", "Q2 2031", "the 1990s"."""

from calendar import monthrange
from collections.abc import Iterator
from datetime import date, timedelta
from functools import cache

import regex

from sense_runtime.sql.english.sentence import Sentence
from sense_runtime.sql.english.symbols import Constant, Link
from sense_runtime.sql.english.wording import mapping, numbered

_DAY = timedelta(days=1)
_DAYS = {"day": 1, "week": 7}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}


@cache
def _patterns() -> list[tuple[str, regex.Pattern[str]]]:
    slots = {
        "unit": f"(?P<unit>{'|'.join(mapping('calendar'))})",
        "count": rf"(?P<count>[1-9][0-9]{{0,2}}|{'|'.join(numbered('numbers'))})",
        "nth": f"(?P<nth>[1-4]|{'|'.join(numbered('ordinals'))})",
        "year": "(?P<year>[12][0-9]{3})",
        "decade": "(?P<year>[12][0-9]{2}0)",
    }
    return [
        (kind, regex.compile(rf"\b{form.format(**slots)}\b", regex.IGNORECASE | regex.ASCII))
        for kind, forms in mapping("periods").items()
        for form in forms.split(", ")
    ]


def find_periods(sentence: Sentence, today: date) -> Iterator[Link]:
    for kind, pattern in _patterns():
        for found in pattern.finditer(sentence.text):
            span = sentence.span(*found.span())
            if span and not sentence.splits_quote(span):
                parts = {name: text.lower() for name, text in found.groupdict().items()}
                yield Link(span.start, span.stop, Constant(*_days(kind, parts, today)))


def _days(kind: str, parts: dict[str, str], today: date) -> tuple[date, date]:
    unit = mapping("calendar").get(parts.get("unit", ""), "day")
    if kind == "decade":
        return date(int(parts["year"]), 1, 1), date(int(parts["year"]) + 9, 12, 31)
    if kind == "quarter":
        nth = int(parts["nth"]) - 1 if parts["nth"].isdecimal() else numbered("ordinals")[parts["nth"]]
        return _whole(_shifted(date(int(parts["year"]), 1, 1), kind, nth), kind)
    if kind == "recent":
        count = int(parts["count"]) if parts["count"].isdecimal() else numbered("numbers")[parts["count"]]
        return _shifted(today, unit, -count) + _DAY, today
    return _whole(_shifted(today, unit, -1 if kind == "previous" else 0), unit)


def _whole(day: date, unit: str) -> tuple[date, date]:
    """The calendar's day, week, month, quarter or year that holds `day`. Weeks start on Monday."""
    if unit in _DAYS:
        first = day - _DAY * (day.weekday() % _DAYS[unit])
    else:
        first = date(day.year, day.month - (day.month - 1) % _MONTHS[unit], 1)
    return first, _shifted(first, unit, 1) - _DAY


def _shifted(day: date, unit: str, count: int) -> date:
    if unit in _DAYS:
        return day + _DAY * _DAYS[unit] * count
    year, month = divmod(day.year * 12 + day.month - 1 + _MONTHS[unit] * count, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))
