"""Parsers for the ways in which people write numbers, dates and times.

Each normalizes a column of text to the form that Polars and DuckDB cast, with null for a value that it cannot parse.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Literal

import polars as pl

from sense_pipelines.sources.word_lists import word_list

Kind = Literal["boolean", "number", "date", "time"]

UNIT = "[$€£¥₹₩%]"
_GROUP_SPACE = "[ '’\u00a0\u202f\u2009]"  # noqa: RUF001
_FULL_WIDTH = {chr(ord(narrow) + 0xFEE0): narrow for narrow in "0123456789.,+-"}
_CLOCK = r"(?P<H>\d\d?):(?P<M>\d\d)(?::(?P<S>\d\d)(?P<f>[.,]\d{1,6})?0*)?\s?(?P<p>[ap]m)?"
_TIME_OF_DAY = rf"(?:(?:t|,?\s+){_CLOCK}\s?(?P<z>z|utc|gmt|[+-]\d\d(?::?\d\d)?)?)?"
_YEAR_FIRST = r"(?P<Y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)"
_DAY_FIRST = r"(?P<d>\d\d?)[-/.] ?(?P<m>\d\d?)[-/.] ?(?P<Y>\d{4})"
_MONTH_FIRST = r"(?P<m>\d\d?)[-/.] ?(?P<d>\d\d?)[-/.] ?(?P<Y>\d{4})"
_NAMED_MONTH = (
    r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?[- /](?P<m>[a-z]{3,9})\.?,?[- /](?P<Y>\d{4})",
    r"(?P<m>[a-z]{3,9})\.? (?P<d>\d\d?)(?:st|nd|rd|th)?,? (?P<Y>\d{4})",
)
_ISO_FORMATS = {
    r"^[0-9]{4}-[0-9]{2}-[0-9]{2}$": "%Y-%m-%d",
    r"^[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2}:[0-5][0-9]$": "%Y-%m-%d %H:%M:%S",
}
SHORT_YEAR = re.compile(r"\d\d?([-/.])(\d\d?|[A-Za-z]{3})\1\d\d( \d\d?:.*)?")


@dataclass(frozen=True)
class Parser:
    kind: Kind
    prefilter: str
    """A pattern that every valid value matches. Tried on a few values, it rules a parser out cheaply."""
    normalize: Callable[[pl.Series], pl.Series]
    reads_iso: bool = False
    """Whether it reads every date in ISO 8601's forms as that standard does."""


def _boolean(text: pl.Series) -> pl.Series:
    return text.str.to_lowercase().str.extract("^(true|false)$")


def _number(point: str, group: str, text: pl.Series) -> pl.Series:
    if text.str.contains(r"^-?[0-9.]*$").all():
        return _signed_number(point, group, text)
    text = text.str.replace_many(_FULL_WIDTH)
    if text.str.extract(f"({UNIT})").drop_nulls().n_unique() > 1:
        return text.clear(len(text))
    text = text.str.replace(rf"\s?{UNIT}\s?", "").str.replace("\u2212", "-").str.replace(r"^\((.*)\)$", "-$1")
    # A plus before many digits is a telephone number.
    text = text.str.replace(r"^\+(\d{1,6}(?:[.,].*)?)$", "$1").str.replace(r"^(\d[\d.,]*)-$", "-$1")
    return _signed_number(point, group, text)


def _signed_number(point: str, group: str, text: pl.Series) -> pl.Series:
    # A leading zero, or an exponent with neither point nor sign as in 1E5, marks a code.
    whole = rf"0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:(?:[{group}]|{_GROUP_SPACE})[0-9]{{3}})+"
    if group == ",":
        whole += r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
    fraction = rf"[{point}][0-9]+(?:[eE][-+]?[0-9]{{1,3}})?"
    is_number = text.str.contains(rf"^-?(?:(?:{whole})(?:{fraction})?|{fraction}|[1-9][eE][-+][0-9]{{1,3}})$")
    fitting = text.zip_with(is_number.fill_null(False), text.clear(len(text)))
    return fitting.str.replace_all(rf"[{group}]|{_GROUP_SPACE}", "").str.replace(",", ".", literal=True)


def _clock(part: Callable[[str], pl.Expr]) -> pl.Expr:
    hour = part("H").cast(pl.Int32, strict=False).fill_null(0)
    on_dial = pl.when(hour <= 12).then(hour % 12 + 12 * (part("p") == "pm").cast(pl.Int32))
    hour = pl.when(part("p").is_null()).then(hour).otherwise(on_dial).cast(pl.String).str.zfill(2)
    fraction = part("f").str.replace(",", ".", literal=True).fill_null("")
    return pl.format("{}:{}:{}{}", hour, part("M").fill_null("00"), part("S").fill_null("00"), fraction)


def _parts(text: pl.Series, pattern: str) -> pl.DataFrame:
    return text.str.to_lowercase().str.extract_groups(f"^{pattern}$").struct.unnest()


def _time(text: pl.Series) -> pl.Series:
    if text.str.contains("^(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]$").all():
        return text
    # Without seconds, 3:45 is as likely a duration or a score.
    parts = _parts(text, _CLOCK)
    clock = pl.when(pl.col("S").is_not_null() | pl.col("p").is_not_null()).then(_clock(pl.col))
    return parts.select(clock.str.to_time("%H:%M:%S%.f", strict=False).dt.to_string("%H:%M:%S%.f")).to_series()


def _timestamp(text: pl.Series, date: str) -> pl.Series:
    months = {
        spelling: str(number)
        for number, name in enumerate(word_list("months"), 1)
        for spelling in (name, name[:3], name[:4])
    }
    zone = pl.col("z").str.replace("z|utc|gmt", "+00").str.replace(":", "").str.pad_end(5, "0").fill_null("+0000")
    written = pl.format("{}-{}-{} {}{}", "Y", pl.col("m").replace(months), "d", _clock(pl.col), zone)
    moment = written.str.to_datetime("%Y-%m-%d %H:%M:%S%.f%z", time_unit="us", time_zone="UTC", strict=False)
    normalized = (
        pl.when(pl.col("z").is_not_null())
        .then(moment.dt.to_string("%Y-%m-%d %H:%M:%S%.f+00"))
        .when(pl.col("H").is_not_null())
        .then(moment.dt.to_string("%Y-%m-%d %H:%M:%S%.f"))
        .otherwise(moment.dt.to_string("%Y-%m-%d"))
    )
    return _parts(text, date + _TIME_OF_DAY).select(normalized).to_series()


def _date(patterns: tuple[str, ...], text: pl.Series) -> pl.Series:
    for shape, date_format in _ISO_FORMATS.items():
        if text.str.contains(shape).all() and text.str.to_datetime(date_format, strict=False).count() == text.count():
            return text
    normalized = text.clear(len(text))
    for pattern in patterns:
        if normalized.null_count() > text.null_count() and text.str.contains(f"(?i)^{pattern}").any():
            normalized = normalized.fill_null(_timestamp(text, pattern))
    return normalized


def _with_format(date_format: str, text: pl.Series) -> pl.Series:
    def normalize(value: str | None) -> str | None:
        for clock in ("", " %H:%M", " %H:%M:%S") if value and not re.search("%[HIcX]", date_format) else ("",):
            try:
                moment = datetime.strptime(value or "", date_format + clock)
                if moment.tzinfo:
                    return f"{moment.astimezone(UTC).replace(tzinfo=None)}+00"
            except (ValueError, OverflowError):
                continue
            return str(moment if re.search("%[HIcX]", date_format + clock) else moment.date())
        return None

    return pl.Series([normalize(value) for value in text], dtype=pl.String)


def for_date_format(date_format: str) -> Parser:
    return Parser("date", r".*\d.*", partial(_with_format, date_format))


_NUMBER_SHAPE = r"[\W\deE]*\d[\W\d]*"
_DATE_SHAPE = r"(\d{1,4}[-/. a-z]|[a-z]{3,9}\.? \d).*\d"

BOOLEAN = Parser("boolean", "true|false", _boolean)
# Numbers with a decimal point, and with a decimal comma.
POINT = Parser("number", _NUMBER_SHAPE, partial(_number, ".", ","))
COMMA = Parser("number", _NUMBER_SHAPE, partial(_number, ",", "."))
ISO_DATE = Parser("date", r"\d{4}[-/.].*", partial(_date, (_YEAR_FIRST,)), True)
DAY_FIRST = Parser("date", _DATE_SHAPE + ".*", partial(_date, (_YEAR_FIRST, _DAY_FIRST, *_NAMED_MONTH)), True)
MONTH_FIRST = Parser("date", _DATE_SHAPE + ".*", partial(_date, (_YEAR_FIRST, _MONTH_FIRST, *_NAMED_MONTH)), True)
TIME = Parser("time", r"\d\d?:\d\d.*", _time)

DATES = (DAY_FIRST, MONTH_FIRST)
ALL = (BOOLEAN, POINT, COMMA, *DATES, TIME)
