"""Decides the type of one column of text, from every one of its values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal

import polars as pl

from sense_pipelines.sources.type_inference.parsers import UNIT, Reading
from sense_pipelines.sources.word_lists import word_list

_FLOAT_DIGITS = 15
_DECIMAL_DIGITS = 38


def present(text: pl.Series) -> pl.Series:
    """Without padding, and with null for each spelling of a missing value."""
    value = pl.first().str.strip_chars()
    return text.to_frame().select(pl.when(~value.str.to_lowercase().is_in(word_list("nulls"))).then(value)).to_series()


@dataclass
class Fit:
    """What is known of the values under one reading."""

    reading: Reading
    units: set[str] = field(default_factory=set)
    whole: bool = True
    fits_integer: bool = True
    fits_float: bool = True
    has_exponent: bool = False
    digits: int = 0
    scale: int = 0
    has_clock: bool = False
    has_zone: bool = False

    def add(self, written: pl.Series, plain: pl.Series) -> None:
        if self.reading.kind == "date":
            self.has_clock |= plain.str.contains(" ").any()
            self.has_zone |= plain.str.ends_with("+00").any()
        elif self.reading.kind == "number":
            self.units.update(written.str.extract(f"({UNIT})").drop_nulls().unique())
            self.whole &= not plain.str.contains("[.eE]").any()
            self.fits_integer &= self.whole and not plain.cast(pl.Int64, strict=False).has_nulls()
            self.has_exponent |= plain.str.contains("[eE]").any()
            self.digits = max(self.digits, _longest(plain.str.extract(r"^-?(\d*)")))
            self.scale = max(self.scale, _longest(plain.str.extract(r"\.(\d*)")))
            risky = plain.filter((plain.str.len_bytes() > _FLOAT_DIGITS) | plain.str.contains(r"[eE].?\d{3}"))
            self.fits_float = self.fits_float and all(map(_survives_float, risky))

    @property
    def type(self) -> pl.DataType | None:
        """The type that holds every value without loss, if there is one."""
        if self.reading.kind == "date":
            return pl.Datetime("us") if self.has_clock else pl.Date()
        if self.reading.kind != "number":
            return pl.Boolean() if self.reading.kind == "boolean" else pl.Time()
        if len(self.units) > 1:
            return None
        if self.whole:  # Longer runs of digits are identifiers.
            return pl.Int64() if self.fits_integer else None
        if self.fits_float:
            return pl.Float64()
        exact = not self.has_exponent and self.digits + self.scale <= _DECIMAL_DIGITS
        return pl.Decimal(_DECIMAL_DIGITS, self.scale) if exact else None

    def cast(self, plain: pl.Series) -> pl.Series:
        match self.type:
            case pl.Boolean():
                return plain == "true"
            case pl.Date():
                return plain.str.to_date("%Y-%m-%d")
            case pl.Datetime():
                clocked = plain.str.strip_suffix("+00").str.replace(r"^(.{10})$", "$1 00:00:00")
                return clocked.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us")
            case pl.Time():
                return plain.str.to_time("%H:%M:%S%.f")
            case number:
                return plain.cast(number or pl.String)


class Survey:
    """Drops each reading at the first value that does not fit it."""

    def __init__(self, readings: Sequence[Reading]) -> None:
        self.fits = [Fit(reading) for reading in readings]
        self.example: str | None = None
        self.misfit: str | None = None
        """The value that ended the last reading, if some others had fitted."""
        self.ambiguous: str | None = None
        """A value that the first two readings take differently."""
        self.filled = 0
        self.spelled_nulls = 0

    def add(self, text: pl.Series) -> None:
        self.filled += len(text) - text.null_count()
        if not self.fits:
            return
        values = present(text)
        self.spelled_nulls += values.null_count() - text.null_count()
        values = values.drop_nulls().unique(maintain_order=True)
        if values.is_empty():
            return
        had_values, self.example = self.example is not None, self.example or values[0]
        survivors, plains = [], []
        for fit in self.fits:
            if not any(re.fullmatch(fit.reading.shape, value, re.IGNORECASE) for value in values[:2]):
                self.misfit = values[0] if had_values else self.misfit
            elif (plain := fit.reading.plain(values)).has_nulls():
                if had_values or plain.null_count() * 2 < len(plain):
                    self.misfit = values.filter(plain.is_null())[0]
            else:
                fit.add(values, plain)
                survivors.append(fit)
                plains.append(plain)
        self.fits = survivors
        if len(plains) < 2:
            self.ambiguous = None
        elif self.ambiguous is None:
            self.ambiguous = next(iter(values.filter(plains[0] != plains[1])), None)


def _longest(text: pl.Series) -> int:
    longest = text.str.len_bytes().max()
    return longest if isinstance(longest, int) else 0


def _survives_float(plain: str) -> bool:
    """Whether the nearest float, printed to as many digits, gives the number back."""
    exact = Decimal(plain)
    return Decimal(f"{float(plain):.{len(exact.as_tuple().digits)}g}") == exact or Decimal(repr(float(plain))) == exact
