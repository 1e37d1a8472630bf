"""Spans of days that a question gives by name: "last month", "the past 30 days", "Q2 2031", "the 1990s"."""

from calendar import monthrange
from collections.abc import Iterator
from datetime import date, timedelta
from functools import cache

import regex

from sense_runtime.sql.english.meanings import Constant, Phrase
from sense_runtime.sql.english.sentence import Sentence
from sense_runtime.sql.english.wording import ENGLISH

_DAY = timedelta(days=1)
_DAYS = {"day": 1, "week": 7}
_MONTHS = {"month": 1, "quarter": 3, "half": 6, "year": 12}


@cache
def _patterns() -> list[tuple[str, regex.Pattern[str]]]:
    slots = {
        "unit": f"(?P<unit>{'|'.join(ENGLISH.mapping('calendar'))})",
        "count": rf"(?P<count>[1-9][0-9]{{0,2}}|{'|'.join(ENGLISH.ranks('numbers'))})",
        "nth": f"(?P<nth>[1-4]|{'|'.join(ENGLISH.ranks('ordinals'))})",
        "year": "(?P<year>[12][0-9]{3})",
        "initial": "(?P<initial>[yqm])",
        "relative": f"(?P<relative>{'|'.join(ENGLISH.mapping('relativeYears'))})",
        "decade": "(?P<year>[12][0-9]{2}0)",
    }
    return [
        (kind, regex.compile(rf"\b{form.format(**slots)}\b", regex.IGNORECASE | regex.ASCII))
        for kind, forms in ENGLISH.mapping("periods").items()
        for form in forms.split(", ")
    ]


def find_periods(sentence: Sentence, today: date) -> Iterator[Phrase]:
    """A phrase for each span that is named in one of the forms under `periods` in the language file.

    A quarter with no year takes one that the question names elsewhere, or else is the latest that has begun. A fiscal
    year is taken to be the calendar's. Such a guess is noted, as are the ends of a span such as "the past 30 days".
    """
    years = regex.findall(r"\b[12][0-9]{3}\b", sentence.text)
    for kind, pattern in _patterns():
        for found in pattern.finditer(sentence.text):
            span = sentence.span(*found.span())
            if span and not sentence.splits_quote(span):
                parts = {"year": years[-1]} if years else {}
                parts |= {name: text.lower() for name, text in found.groupdict().items()}
                period = _period(kind, parts, today)
                is_guessed = kind == "quarter" and not (years or "relative" in parts)
                is_noted = is_guessed or kind in ("year", "recent")
                note = f"{found[0]} is taken to be {period.low} to {period.high}."
                yield Phrase(span.start, span.stop, period, notes=(note,) if is_noted else ())


def _period(kind: str, parts: dict[str, str], today: date) -> Constant:
    units = ENGLISH.mapping("calendar")
    unit = units.get(parts.get("unit", "")) or next((one for one in _MONTHS if one[0] == parts.get("initial")), "day")
    year = int(parts.get("year", today.year))
    if "relative" in parts:
        year = today.year + ENGLISH.mapping("relativeYears")[parts["relative"]]
    if kind in ("decade", "year"):
        return Constant(date(year, 1, 1), date(year + 9 if kind == "decade" else year, 12, 31), kind)
    if kind in ("quarter", "half"):
        nth = int(parts["nth"]) - 1 if parts["nth"].isdecimal() else ENGLISH.ranks("ordinals")[parts["nth"]]
        first = _shifted(date(year, 1, 1), kind, nth)
        is_ahead = first > today and parts.keys().isdisjoint(("year", "relative"))
        return Constant(*_unit_around(_shifted(first, "year", -1) if is_ahead else first, kind), kind)
    if kind == "recent":
        count = parts.get("count", "1")
        return Constant(_shifted(today, unit, -int(ENGLISH.ranks("numbers").get(count, count))), today)
    first, last = _unit_around(_shifted(today, unit, {"previous": -1, "next": 1}.get(kind, 0)), unit)
    return Constant(first, today) if kind == "toDate" else Constant(first, last, unit)


def _unit_around(day: date, unit: str) -> tuple[date, date]:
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
