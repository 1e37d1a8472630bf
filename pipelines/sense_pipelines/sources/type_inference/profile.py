"""Profiles one text column to find the types that hold every one of its values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal

import polars as pl

from sense_pipelines.sources.type_inference.parsers import UNIT, Parser
from sense_pipelines.sources.type_inference.versions import VersionEvidence
from sense_pipelines.sources.word_lists import word_list

_FLOAT_DIGITS = 15
_DECIMAL_DIGITS = 38


def clean_values(text: pl.Series) -> pl.Series:
    """Strips padding, and turns each spelling of a missing value into null."""
    value = pl.first().str.strip_chars()
    return text.to_frame().select(pl.when(~value.str.to_lowercase().is_in(word_list("nulls"))).then(value)).to_series()


@dataclass
class Candidate:
    """A parser that has accepted every value so far, and the range of those values."""

    parser: Parser
    units: set[str] = field(default_factory=set)
    whole: bool = True
    fits_integer: bool = True
    fits_float: bool = True
    has_exponent: bool = False
    digits: int = 0
    scale: int = 0
    has_clock: bool = False
    has_zone: bool = False
    versions: VersionEvidence = field(default_factory=VersionEvidence)

    def add(self, written: pl.Series, normalized: pl.Series) -> None:
        if self.parser.kind == "date":
            self.has_clock |= normalized.str.contains(" ").any()
            self.has_zone |= normalized.str.ends_with("+00").any()
        elif self.parser.kind == "number":
            self.units.update(written.str.extract(f"({UNIT})").drop_nulls().unique())
            self.versions.add(written)
            self.whole &= not normalized.str.contains("[.eE]").any()
            self.fits_integer &= self.whole and not normalized.cast(pl.Int64, strict=False).has_nulls()
            self.has_exponent |= normalized.str.contains("[eE]").any()
            self.digits = max(self.digits, _max_length(normalized.str.extract(r"^-?(\d*)")))
            self.scale = max(self.scale, _max_length(normalized.str.extract(r"\.(\d*)")))
            is_risky = (normalized.str.len_bytes() > _FLOAT_DIGITS) | normalized.str.contains(r"[eE].?\d{3}")
            self.fits_float = self.fits_float and all(map(_round_trips_as_float, normalized.filter(is_risky)))

    @property
    def type(self) -> pl.DataType | None:
        """The type that holds every value without loss, if there is one."""
        if self.parser.kind == "date":
            return pl.Datetime("us") if self.has_clock else pl.Date()
        if self.parser.kind != "number":
            return pl.Boolean() if self.parser.kind == "boolean" else pl.Time()
        if len(self.units) > 1:
            return None
        if self.whole:  # Longer runs of digits are identifiers.
            return pl.Int64() if self.fits_integer else None
        if self.fits_float:
            return pl.Float64()
        exact = not self.has_exponent and self.digits + self.scale <= _DECIMAL_DIGITS
        return pl.Decimal(_DECIMAL_DIGITS, self.scale) if exact else None

    def cast(self, normalized: pl.Series) -> pl.Series:
        match self.type:
            case pl.Boolean():
                return normalized == "true"
            case pl.Date():
                return normalized.str.to_date("%Y-%m-%d")
            case pl.Datetime():
                clocked = normalized.str.strip_suffix("+00").str.replace(r"^(.{10})$", "$1 00:00:00")
                return clocked.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us")
            case pl.Time():
                return normalized.str.to_time("%H:%M:%S%.f")
            case number:
                return normalized.cast(number or pl.String)


class ColumnProfile:
    """Starts with a candidate for each parser, and drops each at the first value that it cannot parse."""

    def __init__(self, parsers: Sequence[Parser]) -> None:
        self.candidates = [Candidate(parser) for parser in parsers]
        self.example: str | None = None
        self.mismatch: str | None = None
        """The value that ended the last parser, if some others had fitted."""
        self.ambiguous: str | None = None
        """A value that the first two parsers read differently."""
        self.filled = 0
        self.spelled_nulls = 0

    def add(self, text: pl.Series) -> None:
        self.filled += len(text) - text.null_count()
        if not self.candidates:
            return
        values = clean_values(text)
        self.spelled_nulls += values.null_count() - text.null_count()
        values = values.drop_nulls().unique(maintain_order=True)
        if values.is_empty():
            return
        had_values, self.example = self.example is not None, self.example or values[0]
        survivors, results = [], []
        for candidate in self.candidates:
            if not any(re.fullmatch(candidate.parser.prefilter, value, re.IGNORECASE) for value in values[:2]):
                self.mismatch = values[0] if had_values else self.mismatch
            elif (normalized := candidate.parser.normalize(values)).has_nulls():
                if had_values or normalized.null_count() * 2 < len(normalized):
                    self.mismatch = values.filter(normalized.is_null())[0]
            else:
                candidate.add(values, normalized)
                survivors.append(candidate)
                results.append(normalized)
        self.candidates = survivors
        if len(results) < 2:
            self.ambiguous = None
        elif self.ambiguous is None:
            self.ambiguous = next(iter(values.filter(results[0] != results[1])), None)


def _max_length(text: pl.Series) -> int:
    longest = text.str.len_bytes().max()
    return longest if isinstance(longest, int) else 0


def _round_trips_as_float(text: str) -> bool:
    """Whether the nearest float, printed to as many digits, gives the number back."""
    exact = Decimal(text)
    return Decimal(f"{float(text):.{len(exact.as_tuple().digits)}g}") == exact or Decimal(repr(float(text))) == exact
