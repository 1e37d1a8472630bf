"""Types the text columns of a table in two passes: one to see every value, and one to convert."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from tempfile import SpooledTemporaryFile
from typing import Any

import polars as pl
import pyarrow as pa

from sense_pipelines.sources.base import SourceTable
from sense_pipelines.sources.credentials.names import classify_name
from sense_pipelines.sources.isolation import quota
from sense_pipelines.sources.names import find_name
from sense_pipelines.sources.type_inference import parsers
from sense_pipelines.sources.type_inference.parsers import COMMA, POINT, Reading
from sense_pipelines.sources.type_inference.profile import Fit, Survey, present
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
class Untyped:
    """Rows as a source holds them."""

    schema: pa.Schema
    batches: Iterable[pa.RecordBatch]
    readings: Mapping[str, Sequence[Reading]]
    """How each text column may be read. Other columns pass through."""
    decimal_point: bool = False
    """Whether the format itself says that `1.234` has a fraction."""
    unnamed: frozenset[str] = field(default_factory=frozenset)
    """Columns to drop if they hold nothing."""
    declarable: bool = True
    """Whether the pack can declare types for these rows."""


def to_batch(columns: Iterable[Sequence[Any]], schema: pa.Schema) -> pa.RecordBatch:
    return pa.record_batch([pa.array(cells, kind) for cells, kind in zip(columns, schema.types, strict=True)], schema)


@contextmanager
def typed(name: str, rows: Untyped, spec: TableSpec, where: str, notes: list[str]) -> Iterator[SourceTable]:
    """The table with its text converted. A column with a declared type gets plain spellings, to be cast on loading."""
    Limit.TABLE_COLUMNS.check(len(rows.schema), f"The number of columns in {where}")
    quota.grant(_BYTES_PER_COLUMN * len(rows.schema))
    declared = {column: spec.types[key].strip() for column in rows.readings if (key := find_name(column, spec.types))}
    dates = _date_reading(spec.date_format, where)
    surveys = {
        column: Survey(_readings(rows.readings[column], declared.get(column), dates)) for column in rows.readings
    }
    with SpooledTemporaryFile(_IN_MEMORY_BYTES) as spill:
        count = 0
        with pa.ipc.new_stream(pa.PythonFile(spill, "w"), rows.schema) as writer:
            for batch in rows.batches:
                count += batch.num_rows
                quota.credit(batch.nbytes + _BYTES_PER_COLUMN * batch.num_columns)
                writer.write_batch(batch)
                for column, survey in surveys.items():
                    survey.add(pl.Series(batch[column]))
        spill.seek(0)
        fits = _choose(surveys, declared, dates, rows, where, notes)
        if dates and count and not any(fit.reading is dates for fit in fits.values()):
            notes.append(f"{where}: no column has all its values in the dateFormat '{spec.date_format}'.")
        kept = [column for column in rows.schema.names if column not in rows.unnamed or surveys[column].filled]

        def convert(batch: pa.RecordBatch) -> pa.RecordBatch:
            return pa.record_batch([_convert(batch[one], fits.get(one), declared.get(one)) for one in kept], kept)

        schema = convert(pa.RecordBatch.from_pylist([], rows.schema)).schema
        batches = map(convert, pa.ipc.open_stream(pa.PythonFile(spill, "r")))
        comments = {column: comment for column, fit in fits.items() if (comment := _comment(fit))}
        yield SourceTable(name, pa.RecordBatchReader.from_batches(schema, batches), count, column_comments=comments)


def _date_reading(date_format: str | None, where: str) -> Reading | None:
    if date_format is None:
        return None
    try:
        datetime.strptime(datetime.now(UTC).strftime(date_format), date_format)
    except (ValueError, re.error):
        pass
    else:
        if re.search("%[Yycx]", date_format):
            return parsers.formatted(date_format)
    raise SenseError(f"{where}: '{date_format}' is not a dateFormat. Use strptime's codes, as in '%d/%m/%Y'.")


def _readings(allowed: Sequence[Reading], declared: str | None, dates: Reading | None) -> list[Reading]:
    if declared and _TEXT.match(declared):
        return []
    if declared and (_WHOLE.match(declared) or _FRACTIONAL.match(declared)):
        return [POINT] if POINT in allowed and COMMA not in allowed else [POINT, COMMA]
    return [*([dates] if dates else []), *(parsers.EVERY if declared else allowed)]


def _choose(
    surveys: Mapping[str, Survey],
    declared: Mapping[str, str],
    dates: Reading | None,
    rows: Untyped,
    where: str,
    notes: list[str],
) -> dict[str, Fit]:
    # A file has one decimal mark, so a column that shows it settles the others.
    # A workbook's own numbers say nothing of how its text is written.
    settled = (one for name, one in surveys.items() if len(one.fits) == 1 and tuple(rows.readings[name]) != (POINT,))
    marks = {one.fits[0].reading for one in settled} & {POINT, COMMA}
    fits = {}
    for column, survey in surveys.items():
        fit = survey.fits[0] if survey.fits and survey.example else None
        if fit and survey.ambiguous and fit.reading is not dates:
            fit = _settle(survey, declared.get(column), marks, rows.decimal_point)
        if fit and (fit.type or column in declared):
            fits[column] = fit
            if survey.spelled_nulls:
                notes.append(
                    f"{where}: column '{column}' has {counted(survey.spelled_nulls, 'value')} "
                    "such as 'n/a' or '-', loaded as null."
                )
        elif column not in declared and not classify_name(column) and (reason := _why_text(survey, rows.declarable)):
            notes.append(f"{where}: column '{column}' stays text, because {reason}.")
    return fits


def _settle(survey: Survey, declared: str | None, marks: set[Reading], decimal_point: bool) -> Fit | None:
    """The one reading that other evidence supports."""
    if survey.fits[0].reading.kind != "number":
        return None
    if len(marks) == 1:
        supported = [fit for fit in survey.fits if fit.reading in marks]
    elif declared:
        supported = [fit for fit in survey.fits if fit.whole == bool(_WHOLE.match(declared))]
    else:
        supported = [fit for fit in survey.fits if decimal_point and fit.reading is POINT and not fit.whole]
    return supported[0] if len(supported) == 1 else None


def _why_text(survey: Survey, declarable: bool) -> str | None:
    if survey.ambiguous and survey.fits[0].reading.kind == "number":
        declare = "Declare it under the table's 'types': DOUBLE for the first, BIGINT for the second"
        advice = declare if declarable else "Write the numbers without separators, and fractions as 1.2340"
        return f"'{survey.ambiguous}' may have a decimal mark or a thousands separator. {advice}"
    if survey.ambiguous or (not survey.fits and parsers.SHORT_YEAR.fullmatch(survey.example or "")):
        example, year = survey.ambiguous or survey.example or "", "%Y" if survey.ambiguous else "%y"
        mark = next((character for character in example if character in "-/."), "/")
        orders = [("%d", "%b")] if re.search("[A-Za-z]{3}", example.split()[0]) else [("%d", "%m"), ("%m", "%d")]
        formats = " or ".join(f"'{mark.join((*order, year))}'" for order in orders)
        advice = f"Declare the table's 'dateFormat', such as {formats}" if declarable else "Write dates as YYYY-MM-DD"
        return f"'{example}' can be read as more than one date. {advice}"
    if survey.misfit and not survey.fits:
        return f"'{clip(survey.misfit, _QUOTED_TOKENS)}' is not written like its other numbers or dates"
    return None


def _convert(text: pa.Array, fit: Fit | None, declared: str | None) -> pa.Array:
    if fit is None:
        is_cast = declared and not _TEXT.match(declared)
        return present(pl.Series(text)).to_arrow().cast(pa.large_string()) if is_cast else text
    plain = fit.reading.plain(present(pl.Series(text)))
    return plain.to_arrow().cast(pa.large_string()) if declared else fit.cast(plain).to_arrow()


def _comment(fit: Fit) -> str:
    return "In UTC." if fit.has_zone else "".join(f"In {unit}." for unit in fit.units)
