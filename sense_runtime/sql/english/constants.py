"""Finds the numbers and dates in a question."""

from calendar import monthrange
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from decimal import Decimal
from functools import cache

import regex

from sense_runtime.sql.english.periods import find_periods
from sense_runtime.sql.english.sentence import Sentence
from sense_runtime.sql.english.symbols import Constant, Link
from sense_runtime.sql.english.wording import mapping, numbered, word_list
from sense_runtime.text.words import fold

# Digits joined to more digits by any of these are a time, a code or an ambiguous date, and not a number.
_BEFORE = r"(?<![\w.]|\d[-/:,])"
_AFTER = r"(?!\w|[-/:.,]\d)"
_SHORT_MONTH = 3


def find_constants(sentence: Sentence) -> list[Link]:
    dates = [*_dates(sentence), *_moments(sentence), *find_periods(sentence, date.today())]
    dates = _outside(dates, dates)
    return [*dates, *_outside(_numbers(sentence), dates)]


def _outside(links: Iterable[Link], others: Iterable[Link]) -> list[Link]:
    """The links that lie within none of `others`."""
    covering: dict[int, list[Link]] = {}
    for other in others:
        for place in range(other.start, other.end):
            covering.setdefault(place, []).append(other)
    return [link for link in links if not any(_inside(link, other) for other in covering.get(link.start, ()))]


def _inside(link: Link, other: Link) -> bool:
    return link is not other and other.start <= link.start and link.end <= other.end


@cache
def _number_pattern() -> regex.Pattern[str]:
    digits = r"(?:\d{1,3}(?:,\d{3}){1,6}|\d{1,24})(?:\.\d{1,24})?|\.\d{1,24}"
    return regex.compile(
        rf"{_BEFORE}(?:(?P<sign>[-\u2212])?\p{{Sc}}?(?P<digits>{digits})|(?P<word>\L<words>))"
        rf"(?: ?(?P<times>\L<times>))?{_AFTER}",
        regex.IGNORECASE,
        words=list(numbered("numbers")),
        times=list(mapping("multipliers")),
    )


def _numbers(sentence: Sentence) -> Iterator[Link]:
    for found in _number_pattern().finditer(sentence.text):
        amount = Decimal(
            found["digits"].replace(",", "") if found["digits"] else numbered("numbers")[_key(found["word"])]
        )
        amount *= mapping("multipliers")[_key(found["times"])] if found["times"] else 1
        amount *= -1 if found["sign"] else 1
        number = int(amount) if amount == int(amount) else amount
        yield from _link(sentence, found, Constant(number, number))


@cache
def _months() -> dict[str, int]:
    return {name: place + 1 for month, place in numbered("months").items() for name in (month, month[:_SHORT_MONTH])}


@cache
def _date_patterns() -> list[regex.Pattern[str]]:
    year, month = r"(?P<year>[12]\d{3})", rf"(?P<name>{'|'.join(_months())})\.?"
    day = rf"(?P<day>\d\d?)(?:{'|'.join(sorted(word_list('ordinalEndings')))})?"
    # In "from March to May 2031", the first month takes the year of the second.
    shared = rf"(?:{day} )?{month}(?= (?:{'|'.join(sorted(word_list('rangeWords')))}) (?:\d\w* )?\p{{L}}+\.?,? {year})"
    forms = [rf"{year}-(?P<month>\d\d)(?:-{day})?", rf"(?:{day} )?{month},? {year}", rf"{month} {day},? {year}", shared]
    return [regex.compile(f"{_BEFORE}{form}{_AFTER}", regex.IGNORECASE) for form in forms]


def _dates(sentence: Sentence) -> Iterator[Link]:
    for found in (found for pattern in _date_patterns() for found in pattern.finditer(sentence.text)):
        parts = found.groupdict()
        year, month = int(found["year"]), int(parts.get("month") or _months()[_key(found["name"])])
        try:
            first = date(year, month, int(found["day"] or 1))
        except ValueError:
            continue
        last = first if found["day"] else first.replace(day=monthrange(year, month)[1])
        yield from _link(sentence, found, Constant(first, last))


def _moments(sentence: Sentence) -> Iterator[Link]:
    for found in regex.finditer(rf"{_BEFORE}\d{{4}}-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d)?{_AFTER}", sentence.text):
        try:
            moment = datetime.fromisoformat(found[0])
        except ValueError:
            continue
        yield from _link(sentence, found, Constant(moment, moment))


def _key(word: str) -> str:
    # Ignoring case, the pattern also matches letters such as the dotless i.
    return fold(word.upper())


def _link(sentence: Sentence, found: regex.Match[str], constant: Constant) -> Iterator[Link]:
    span = sentence.span(*found.span())
    if span and not sentence.splits_quote(span):
        yield Link(span.start, span.stop, constant)
