"""Profiles one text column to find the types that hold every one of its values."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

import polars as pl
import pyarrow as pa

from sense_pipelines.sources.type_inference.parsers import POINT, UNIT, Parser
from sense_pipelines.sources.type_inference.samples import iso_sample, number_sample
from sense_pipelines.sources.type_inference.versions import VersionEvidence
from sense_pipelines.sources.word_lists import word_list

_FLOAT_DIGITS = 15
_EXACT_IN_FLOAT = 2**53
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
    is_verbatim: bool = True
    """Whether every value is written just as it is normalized."""
    iso_types: set[Hashable] = field(default_factory=set)
    """The Arrow type that reads each batch as it is written, or None for a batch that needs the parser."""

    def add(self, written: pl.Series, normalized: pl.Series) -> None:
        """Notes the forms of the values."""
        self.is_verbatim = self.is_verbatim and self.parser.kind == "number" and written.equals(normalized)
        if self.parser.kind == "date":
            self.has_clock |= normalized.str.contains(" ").any()
            self.has_zone |= normalized.str.ends_with("+00").any()
        elif self.parser.kind == "number":
            self.units.update(written.str.extract(f"({UNIT})").drop_nulls().unique())
            self.versions.add(written)
            self.whole &= not normalized.str.contains("[.eE]").any()
            self.has_exponent |= normalized.str.contains("[eE]").any()
            self.digits = max(self.digits, _max_length(normalized.str.extract(r"^-?(\d*)")))
            self.scale = max(self.scale, _max_length(normalized.str.extract(r"\.(\d*)")))

    def add_long(self, written: pl.Series) -> None:
        """Notes whether numbers with many digits, or with an exponent, fit in 64 bits. Any other number does."""
        numbers = written if self.is_verbatim else self.parser.normalize(written)
        self.fits_integer = self.fits_integer and self.whole and not numbers.cast(pl.Int64, strict=False).has_nulls()
        if self.fits_float:
            risky = numbers.filter((numbers.str.len_bytes() > _FLOAT_DIGITS) | numbers.str.contains(r"[eE].?\d{3}"))
            # Most are whole, or were printed from floats in the fewest digits that give the float back.
            floats = risky.cast(pl.Float64)
            is_exact = (floats.abs() < _EXACT_IN_FLOAT) & self.whole
            unusual = risky.filter(~is_exact & (floats.cast(pl.String) != risky))
            self.fits_float = all(map(_round_trips_as_float, unusual))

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


@dataclass(frozen=True)
class _Reading:
    results: list[tuple[Candidate, pl.Series]]
    """The candidates that parsed all the values, each with what it made of them."""
    mismatch: str | None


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
        self._forms: set[Hashable] = set()
        """The forms of the samples so far. One more value in any of them changes nothing."""
        self._has_long = False

    def add(self, text: pa.Array) -> None:
        self.filled += len(text) - text.null_count
        if not self.candidates or not len(values := text.drop_null()) or self._add_by_sample(values):
            return
        counted = values.value_counts()
        cleaned = clean_values(written := pl.Series(counted.field("values")))
        self.spelled_nulls += int(pl.Series(counted.field("counts")).filter(cleaned.is_null()).sum())
        is_changed, cleaned = not cleaned.equals(written), cleaned.drop_nulls()
        for candidate in self.candidates if is_changed else ():
            candidate.is_verbatim = False
            candidate.iso_types.add(None)
        if cleaned.is_empty() or (is_changed and self._add_by_sample(cleaned.to_arrow())):
            return
        distinct = cleaned.unique(maintain_order=True)
        self._accept(distinct, self._read(distinct), None)
        self._add_long(distinct)

    def _add_by_sample(self, values: pa.Array) -> bool:
        """Adds a batch by way of a few of its values. False, with nothing changed, unless those settle it."""
        parsers = [candidate.parser for candidate in self.candidates]
        iso = iso_sample(values) if any(parser.reads_iso for parser in parsers) else None
        may_be_numbers = any(parser.kind == "number" for parser in parsers) and _may_be_number(values[0].as_py())
        if not (sample := iso or (may_be_numbers and number_sample(values))):
            return False

        def speaks_for(parser: Parser) -> bool:
            return parser.reads_iso if iso else parser.kind == "number"

        if not (sample.forms <= self._forms and all(map(speaks_for, parsers))):
            if not clean_values(picked := pl.Series(sample.values)).equals(picked):
                return False
            # A parser that fails on a sample fails on the batch. Which value to blame matters only if none is left.
            reading = self._read(picked)
            if not reading.results or not all(speaks_for(candidate.parser) for candidate, _ in reading.results):
                return False
            self._accept(picked, reading, *(sample.forms if iso else [None]))
            self._forms |= sample.forms
        if self._has_long:
            self._add_long(pl.Series(values))
        return True

    def _read(self, values: pl.Series) -> _Reading:
        had_values, mismatch, results = self.example is not None, self.mismatch, []
        for candidate in self.candidates:
            if not any(re.fullmatch(candidate.parser.prefilter, value, re.IGNORECASE) for value in values[:2]):
                mismatch = values[0] if had_values else mismatch
            elif (normalized := candidate.parser.normalize(values)).has_nulls():
                if had_values or normalized.null_count() * 2 < len(normalized):
                    mismatch = values.filter(normalized.is_null())[0]
            else:
                results.append((candidate, normalized))
        return _Reading(results, mismatch)

    def _accept(self, values: pl.Series, reading: _Reading, iso_type: Hashable) -> None:
        self.example, self.mismatch = self.example or values[0], reading.mismatch
        self.candidates = [candidate for candidate, _ in reading.results]
        for candidate, normalized in reading.results:
            candidate.add(values, normalized)
            candidate.iso_types.add(iso_type)
            if candidate.parser.kind == "number":
                self._has_long |= candidate.has_exponent or _max_length(normalized) > _FLOAT_DIGITS
        if len(reading.results) < 2:
            self.ambiguous = None
        elif self.ambiguous is None:
            self.ambiguous = next(iter(values.filter(reading.results[0][1] != reading.results[1][1])), None)

    def _add_long(self, values: pl.Series) -> None:
        for candidate in self.candidates if self._has_long else ():
            if candidate.parser.kind == "number":
                candidate.add_long(values)


def _may_be_number(text: str) -> bool:
    return re.fullmatch(POINT.prefilter, text) is not None


def _max_length(text: pl.Series) -> int:
    longest = text.str.len_bytes().max()
    return longest if isinstance(longest, int) else 0


def _round_trips_as_float(text: str) -> bool:
    """Whether the nearest float, printed to as many digits, gives the number back."""
    exact = Decimal(text)
    return Decimal(f"{float(text):.{len(exact.as_tuple().digits)}g}") == exact or Decimal(repr(float(text))) == exact
