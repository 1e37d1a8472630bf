"""Infers and applies the types of a table's text columns in two passes: one to profile, and one to convert."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import polars as pl
import pyarrow as pa

from sense_pipelines.sources.base import SourceTable
from sense_pipelines.sources.credentials.names import classify_name
from sense_pipelines.sources.isolation import quota
from sense_pipelines.sources.names import find_name
from sense_pipelines.sources.type_inference import parsers
from sense_pipelines.sources.type_inference.parsers import COMMA, POINT, Parser
from sense_pipelines.sources.type_inference.profile import Candidate, ColumnProfile, clean_values
from sense_runtime.errors import SenseError
from sense_runtime.limits import Limit
from sense_runtime.pack.sources import TableSpec
from sense_runtime.text.budget import clip, counted

BATCH_ROWS = 32_768
_IN_MEMORY_BYTES = 1 << 24
_QUOTED_TOKENS = 12
# Trying the types on a column of a batch takes as long as reading this many bytes.
_BYTES_PER_COLUMN = 1_000
_TEXT = re.compile(r"N?VARCHAR|TEXT|STRING|B?P?CHAR|ENUM", re.IGNORECASE)
_WHOLE = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER|\d+)?$", re.IGNORECASE)
_FRACTIONAL = re.compile(r"DOUBLE|FLOAT|REAL|DECIMAL|NUMERIC", re.IGNORECASE)


@dataclass(frozen=True)
class UntypedRows:
    """Rows as a source holds them."""

    schema: pa.Schema
    batches: Iterable[pa.RecordBatch]
    parsers: Mapping[str, Sequence[Parser]]
    """The parsers to try on each text column. Other columns pass through."""
    decimal_point: bool = False
    """Whether the format itself says that `1.234` has a fraction."""
    unnamed: frozenset[str] = field(default_factory=frozenset)
    """Columns to drop if they hold nothing."""
    declarable: bool = True
    """Whether the pack can declare types for these rows."""
    comments: Mapping[str, str] = field(default_factory=dict)
    """What the file says of a column, such as its unit."""
    again: Iterable[pa.RecordBatch] | None = None
    """The same batches, read lazily a second time, where that is quicker than keeping them on disk."""
    count: int | None = None
    """The number of rows, if the source states it. Rows with nothing to infer are then read only once."""


def to_batch(columns: Iterable[Sequence[Any]], schema: pa.Schema) -> pa.RecordBatch:
    return pa.record_batch([pa.array(cells, kind) for cells, kind in zip(columns, schema.types, strict=True)], schema)


@contextmanager
def infer_types(name: str, rows: UntypedRows, spec: TableSpec, where: str, notes: list[str]) -> Iterator[SourceTable]:
    """Yields the table with its text converted. A column with a declared type is only normalized, and cast later."""
    Limit.TABLE_COLUMNS.check(len(rows.schema), f"The number of columns in {where}")
    quota.grant(_BYTES_PER_COLUMN * len(rows.schema))
    declared = {column: spec.types[key].strip() for column in rows.parsers if (key := find_name(column, spec.types))}
    dates = _date_parser(spec.date_format, where)
    profiles = {
        column: ColumnProfile(_parsers_for(rows.parsers[column], declared.get(column), dates))
        for column in rows.parsers
    }
    with SpooledTemporaryFile(_IN_MEMORY_BYTES) as spill:
        count, second = _first_pass(rows, profiles, spill)
        candidates = _choose_types(profiles, declared, dates, rows, where, notes)
        if dates and count and not any(candidate.parser is dates for candidate in candidates.values()):
            notes.append(f"{where}: no column has all its values in the dateFormat '{spec.date_format}'.")
        kept = [column for column in rows.schema.names if column not in rows.unnamed or profiles[column].filled]

        def convert(batch: pa.RecordBatch) -> pa.RecordBatch:
            columns = [_convert(batch[one], candidates.get(one), declared.get(one)) for one in kept]
            return pa.record_batch(columns, kept)

        schema = convert(pa.RecordBatch.from_pylist([], rows.schema)).schema
        comments = {column: comment for column, candidate in candidates.items() if (comment := _comment(candidate))}
        comments |= rows.comments
        yield SourceTable(
            name, pa.RecordBatchReader.from_batches(schema, map(convert, second)), count, column_comments=comments
        )


def _first_pass(
    rows: UntypedRows, profiles: Mapping[str, ColumnProfile], spill: IO[bytes]
) -> tuple[int, Iterable[pa.RecordBatch]]:
    """Profiles the columns. Returns the number of rows, and the batches for the second pass."""
    batches, count = map(_credited, rows.batches), 0
    if rows.count is not None and not rows.unnamed and not any(one.candidates for one in profiles.values()):
        return rows.count, batches
    with pa.ipc.new_stream(pa.PythonFile(spill, "w"), rows.schema) as writer:
        for batch in batches:
            count += batch.num_rows
            if rows.again is None:
                writer.write_batch(batch)
            for column, profile in profiles.items():
                profile.add(batch[column])
    spill.seek(0)
    return count, pa.ipc.open_stream(pa.PythonFile(spill, "r")) if rows.again is None else rows.again


def _credited(batch: pa.RecordBatch) -> pa.RecordBatch:
    quota.credit(batch.nbytes + _BYTES_PER_COLUMN * batch.num_columns)
    return batch


def _date_parser(date_format: str | None, where: str) -> Parser | None:
    if date_format is None:
        return None
    with suppress(ValueError, re.error):
        datetime.strptime(datetime.now(UTC).strftime(date_format), date_format)
        if re.search("%[Yycx]", date_format):
            return parsers.for_date_format(date_format)
    raise SenseError(f"{where}: '{date_format}' is not a dateFormat. Use strptime's codes, as in '%d/%m/%Y'.")


def _parsers_for(allowed: Sequence[Parser], declared: str | None, dates: Parser | None) -> list[Parser]:
    if declared and _TEXT.match(declared):
        return []
    if declared and (_WHOLE.match(declared) or _FRACTIONAL.match(declared)):
        return [POINT] if POINT in allowed and COMMA not in allowed else [POINT, COMMA]
    return [*([dates] if dates else []), *(parsers.ALL if declared else allowed)]


def _choose_types(
    profiles: Mapping[str, ColumnProfile],
    declared: Mapping[str, str],
    dates: Parser | None,
    rows: UntypedRows,
    where: str,
    notes: list[str],
) -> dict[str, Candidate]:
    # A file has one decimal mark, so a column that shows it settles the others.
    # A workbook's own numbers say nothing of how its text is written.
    settled = (
        one for name, one in profiles.items() if len(one.candidates) == 1 and tuple(rows.parsers[name]) != (POINT,)
    )
    marks = {one.candidates[0].parser for one in settled} & {POINT, COMMA}
    candidates = {}
    for column, profile in profiles.items():
        candidate = profile.candidates[0] if profile.candidates and profile.example else None
        if candidate and profile.ambiguous and candidate.parser is not dates:
            candidate = _disambiguate(profile, declared.get(column), marks, rows.decimal_point)
        if candidate and column not in declared and (version := candidate.versions.example(column)):
            declare = " If they are amounts, declare it as DOUBLE under the table's 'types'." if rows.declarable else ""
            notes.append(f"{where}: column '{column}' stays text, because '{version}' reads as a version.{declare}")
        elif candidate and (candidate.type or column in declared):
            candidates[column] = candidate
            if profile.spelled_nulls:
                notes.append(
                    f"{where}: column '{column}' has {counted(profile.spelled_nulls, 'value')} "
                    "such as 'n/a' or '-', loaded as null."
                )
        elif (
            column not in declared and not classify_name(column) and (reason := _text_reason(profile, rows.declarable))
        ):
            notes.append(f"{where}: column '{column}' stays text, because {reason}.")
    return candidates


def _disambiguate(
    profile: ColumnProfile, declared: str | None, marks: set[Parser], decimal_point: bool
) -> Candidate | None:
    """The one candidate that other columns, the declared type or the file format support."""
    if profile.candidates[0].parser.kind != "number":
        return None
    if len(marks) == 1:
        supported = [candidate for candidate in profile.candidates if candidate.parser in marks]
    elif declared:
        supported = [candidate for candidate in profile.candidates if candidate.whole == bool(_WHOLE.match(declared))]
    else:
        supported = [one for one in profile.candidates if decimal_point and one.parser is POINT and not one.whole]
    return supported[0] if len(supported) == 1 else None


def _text_reason(profile: ColumnProfile, declarable: bool) -> str | None:
    if profile.ambiguous and profile.candidates[0].parser.kind == "number":
        declare = "Declare it under the table's 'types': DOUBLE for the first, BIGINT for the second"
        advice = declare if declarable else "Write the numbers without separators, and fractions as 1.2340"
        return f"'{profile.ambiguous}' may have a decimal mark or a thousands separator. {advice}"
    if profile.ambiguous or (not profile.candidates and parsers.SHORT_YEAR.fullmatch(profile.example or "")):
        example, year = profile.ambiguous or profile.example or "", "%Y" if profile.ambiguous else "%y"
        mark = next((character for character in example if character in "-/."), "/")
        orders = [("%d", "%b")] if re.search("[A-Za-z]{3}", example.split()[0]) else [("%d", "%m"), ("%m", "%d")]
        formats = " or ".join(f"'{mark.join((*order, year))}'" for order in orders)
        advice = f"Declare the table's 'dateFormat', such as {formats}" if declarable else "Write dates as YYYY-MM-DD"
        return f"'{example}' can be read as more than one date. {advice}"
    if profile.candidates and len(units := profile.candidates[0].units) > 1:
        return f"it mixes {', '.join(sorted(units))}"
    if profile.mismatch and not profile.candidates:
        return f"'{clip(profile.mismatch, _QUOTED_TOKENS)}' is not written like its other numbers or dates"
    return None


def _convert(text: pa.Array, candidate: Candidate | None, declared: str | None) -> pa.Array:
    if candidate is None:
        is_cast = declared and not _TEXT.match(declared)
        return clean_values(pl.Series(text)).to_arrow().cast(pa.large_string()) if is_cast else text
    if candidate.is_verbatim:
        return text if declared else candidate.cast(pl.Series(text)).to_arrow()
    if len(candidate.iso_types) == 1 and None not in candidate.iso_types and not declared:
        return text.cast(*candidate.iso_types).cast(pa.timestamp("us") if candidate.has_clock else pa.date32())
    distinct = text.dictionary_encode()
    normalized = candidate.parser.normalize(clean_values(pl.Series(distinct.dictionary)))
    values = normalized.to_arrow().cast(pa.large_string()) if declared else candidate.cast(normalized).to_arrow()
    return values.take(distinct.indices)


def _comment(candidate: Candidate) -> str:
    return "In UTC." if candidate.has_zone else "".join(f"In {unit}." for unit in candidate.units)
