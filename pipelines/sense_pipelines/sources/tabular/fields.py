"""Each file format as a stream of records, for the readers that take one record at a time."""

from array import array
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

import pyarrow.parquet as pq

from sense_pipelines.sources.base import Fetched, SourceFile
from sense_pipelines.sources.tabular.columns import typed
from sense_pipelines.sources.tabular.delimited import Delimited, read_delimited
from sense_pipelines.sources.tabular.files import format_of, reading
from sense_pipelines.sources.tabular.names import distinct_names
from sense_pipelines.sources.tabular.objects import Record, read_objects
from sense_pipelines.sources.tabular.rows import delimited_rows
from sense_pipelines.sources.tabular.splitting import Row
from sense_runtime.pack.sources import TableSpec

_PARQUET_ROWS = 1_024


def read_fields(
    source: Fetched,
    file: SourceFile,
    notes: list[str],
    parts: Collection[str],
    keeps: Callable[[str], bool] | None = None,
) -> Iterator[tuple[str, Record]]:
    """Each record and its place.

    `parts` are the fields that the caller looks for, whose text stays as written. With `keeps`, only the fields that
    it accepts are read, and the other text of a delimited file is typed.
    """
    where = f"{source.name}:{file.name}"
    with reading(where):
        kind = format_of(file, where)
        if kind == "delimited":
            table = read_delimited(file, where, notes, quote_lines=not (source.include or source.exclude))
            yield from _typed(table, parts, keeps, where, notes) if keeps else _as_written(table)
            return
        for place, record in read_objects(file, where, notes, parts) if kind == "json" else _parquet(file):
            yield place, {name: value for name, value in record.items() if not keeps or keeps(name)}


def _parquet(file: SourceFile) -> Iterator[tuple[str, Record]]:
    with pq.ParquetFile(file.path) as parquet:
        records = (record for batch in parquet.iter_batches(_PARQUET_ROWS) for record in batch.to_pylist())
        for number, record in enumerate(records, 1):
            yield f"record {number}", record


def _as_written(table: Delimited) -> Iterator[tuple[str, Record]]:
    names = distinct_names(table.header)
    for row in table.rows:
        yield f"line {row.line}", dict(zip(names, row.cells, strict=True))


def _typed(
    table: Delimited, parts: Collection[str], keeps: Callable[[str], bool], where: str, notes: list[str]
) -> Iterator[tuple[str, Record]]:
    lines = array("q")

    def noting_lines() -> Iterator[Row]:
        for row in table.rows:
            lines.append(row.line)
            yield row

    def choose(written: Sequence[str]) -> dict[int, str]:
        return {at: name for at, name in enumerate(distinct_names(written)) if keeps(written[at] or name)}

    rows = delimited_rows(replace(table, rows=noting_lines()), choose, where, notes)
    if not rows.schema.names:
        return
    verbatim = {part.lower() for part in parts}
    readings = {name: () if name.lower() in verbatim else ways for name, ways in rows.readings.items()}
    with typed("", replace(rows, readings=readings, declarable=False), TableSpec(), where, notes) as result:
        records = (record for batch in result.rows for record in batch.to_pylist())
        for line, record in zip(lines, records, strict=True):
            yield f"line {line}", record
