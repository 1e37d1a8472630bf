"""Finds the numbers and dates in a question."""

from calendar import monthrange
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from decimal import Decimal
from functools import cache

import regex

from sense_runtime.sql.english.linking.periods import find_periods
from sense_runtime.sql.english.meanings import Constant, Phrase, positions
from sense_runtime.sql.english.sentence import Sentence
from sense_runtime.sql.english.wording import ENGLISH, units
from sense_runtime.sql.wording import WORDING
from sense_runtime.text.words import fold

# Digits joined to more digits by any of these are a time, a code or an ambiguous date, and not a number.
_BEFORE = r"(?<![\w.]|\d[-/:,])"
_AFTER = r"(?!\w|[-/:.,]\d)"
_SHORT_MONTH = 3


def find_constants(sentence: Sentence) -> list[Phrase]:
    dates = [*_dates(sentence), *_moments(sentence), *find_periods(sentence, date.today())]
    dates = _outside(list(dict.fromkeys(dates)), dates)
    taken = positions(dates)
    return [*dates, *(number for number in _numbers(sentence) if taken.isdisjoint(positions([number])))]


def _outside(phrases: Iterable[Phrase], others: Iterable[Phrase]) -> list[Phrase]:
    """The phrases that lie within none of `others`."""
    covering: dict[int, list[Phrase]] = {}
    for other in others:
        for at in range(other.start, other.end):
            covering.setdefault(at, []).append(other)
    return [phrase for phrase in phrases if not any(_inside(phrase, other) for other in covering.get(phrase.start, ()))]


def _inside(phrase: Phrase, other: Phrase) -> bool:
    return other.start <= phrase.start and phrase.end <= other.end and phrase[:2] != other[:2]


@cache
def _number_pattern() -> regex.Pattern[str]:
    digits = r"(?:\d{1,3}(?:,\d{3}){1,6}|\d{1,24})(?:\.\d{1,24})?|\.\d{1,24}"
    return regex.compile(
        rf"{_BEFORE}(?:(?P<sign>[-\u2212])?(?P<money>\p{{Sc}})?(?P<digits>{digits})|(?P<word>\L<words>))"
        r"(?: ?(?P<times>\L<times>))?"
        rf"(?: ?(?P<money>\L<money>|\p{{Sc}})| ?(?P<percent>%|\L<percent>)|(?P<unit>\L<units>))?{_AFTER}",
        regex.IGNORECASE,
        words=list(ENGLISH.ranks("numbers")),
        times=list(ENGLISH.mapping("multipliers")),
        money=list(ENGLISH.words("currencies")),
        percent=list(WORDING.words("percentWords")),
        units=list(units()),
    )


def _numbers(sentence: Sentence) -> Iterator[Phrase]:
    for found in _number_pattern().finditer(sentence.text):
        amount = Decimal(
            found["digits"].replace(",", "") if found["digits"] else ENGLISH.ranks("numbers")[_key(found["word"])]
        )
        amount *= ENGLISH.mapping("multipliers")[_key(found["times"])] if found["times"] else 1
        amount *= -1 if found["sign"] else 1
        number = int(amount) if amount == int(amount) else amount
        unit = "money" if found["money"] else "%" if found["percent"] else _key(found["unit"] or "")
        yield from _phrase(sentence, found, Constant(number, number, unit))


@cache
def _months() -> dict[str, int]:
    return {name: at + 1 for month, at in ENGLISH.ranks("months").items() for name in (month, month[:_SHORT_MONTH])}


@cache
def _date_patterns() -> list[regex.Pattern[str]]:
    year, month = r"(?P<year>[12]\d{3})", rf"(?P<name>{'|'.join(_months())})\.?"
    day = rf"(?P<day>\d\d?)(?:{'|'.join(sorted(ENGLISH.words('ordinalEndings')))})?"
    # In "from March to May 2031", the first month takes the year of the second.
    shared = (
        rf"(?:{day} )?{month}(?= (?:{'|'.join(sorted(ENGLISH.words('rangeWords')))}) (?:\d\w* )?\p{{L}}+\.?,? {year})"
    )
    forms = [
        rf"{year}-(?P<month>\d\d)(?:-{day})?",
        rf"(?:{day} )?{month},? (?:of )?{year}",
        rf"{month} {day},? {year}",
        shared,
    ]
    forms.append(rf"(?P<day>(?!))?{month} (?:of )?(?P<relative>{'|'.join(ENGLISH.mapping('relativeYears'))})")
    return [regex.compile(f"{_BEFORE}{form}{_AFTER}", regex.IGNORECASE) for form in forms]


def _dates(sentence: Sentence) -> Iterator[Phrase]:
    for found in (found for pattern in _date_patterns() for found in pattern.finditer(sentence.text)):
        parts = found.groupdict()
        year = int(parts.get("year") or date.today().year + ENGLISH.mapping("relativeYears")[_key(found["relative"])])
        month = int(parts.get("month") or _months()[_key(found["name"])])
        try:
            first = date(year, month, int(found["day"] or 1))
        except ValueError:
            continue
        last = first if found["day"] else first.replace(day=monthrange(year, month)[1])
        yield from _phrase(sentence, found, Constant(first, last, "day" if found["day"] else "month"))


def _moments(sentence: Sentence) -> Iterator[Phrase]:
    for found in regex.finditer(rf"{_BEFORE}\d{{4}}-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d)?{_AFTER}", sentence.text):
        try:
            moment = datetime.fromisoformat(found[0])
        except ValueError:
            continue
        yield from _phrase(sentence, found, Constant(moment, moment))


def _key(word: str) -> str:
    # Ignoring case, the pattern also matches letters such as the dotless i.
    return fold(word.upper())


def _phrase(sentence: Sentence, found: regex.Match[str], constant: Constant) -> Iterator[Phrase]:
    span = sentence.span(*found.span())
    if span and not sentence.splits_quote(span):
        yield Phrase(span.start, span.stop, constant)
