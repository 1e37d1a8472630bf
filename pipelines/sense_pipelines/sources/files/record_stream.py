"""Reads a file of any row format as a stream of records, for the `records` and `triples` sources."""

from array import array
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from sense_pipelines.sources.base import Fetched, SourceFile
from sense_pipelines.sources.files.delimited.reader import read_delimited
from sense_pipelines.sources.files.formats import format_of, read_errors
from sense_pipelines.sources.files.json.parser import Record, read_objects
from sense_pipelines.sources.files.layout.batches import text_rows
from sense_pipelines.sources.files.layout.grid import Cells, open_grid
from sense_pipelines.sources.files.layout.tables import Reporter, TextTable, find_tables
from sense_pipelines.sources.files.parquet import batch_records, parquet_records
from sense_pipelines.sources.files.spreadsheets.workbook import open_workbook
from sense_pipelines.sources.isolation import quota
from sense_pipelines.sources.names import distinct_names
from sense_pipelines.sources.type_inference.inference import infer_types
from sense_runtime.pack.sources import TableSpec


def stream_records(
    source: Fetched,
    file: SourceFile,
    notes: list[str],
    required: Collection[str],
    keeps: Callable[[str], bool] | None = None,
    left_out: Counter[str] | None = None,
) -> Iterator[tuple[str, Record]]:
    """Yields each record after its location in the file.

    The text of `required` stays as written. With `keeps`, only the fields that
    it accepts are read, and the other text of a delimited file or sheet is typed. `left_out` counts the lines
    that are not records, by kind.
    """
    where = f"{source.name}:{file.name}"
    reporter = Reporter(notes, quote_lines=not (source.include or source.exclude), declarable=False)
    quota.begin(where, file.size)

    def records(cells: Cells, place: str) -> Iterator[tuple[str, Record]]:
        with open_grid(cells) as grid:
            for table in find_tables(grid, lambda number: TableSpec(), reporter):
                for line, record in _typed_records(table, required, keeps, notes) if keeps else _text_records(table):
                    yield f"{place}{cells.unit} {line}", record
                if left_out is not None:
                    left_out.update(table.left_out)

    with read_errors(where):
        match format_of(file, where):
            case "delimited":
                yield from records(read_delimited(file, where, notes), "")
            case "workbook":
                with open_workbook(file, where) as workbook:
                    workbook.note_hidden(notes)
                    for sheet in workbook.sheets:
                        yield from records(workbook.cells(sheet, notes), f"sheet '{sheet}', ")
            case kind:
                found = read_objects(file, where, notes, required) if kind == "json" else parquet_records(file)
                for place, record in found:
                    yield place, {name: value for name, value in record.items() if not keeps or keeps(name)}


def _text_records(table: TextTable) -> Iterator[tuple[int, Record]]:
    names = distinct_names(table.header.names)
    for frame in table.frames():
        for line, *cells in frame.iter_rows():
            yield line, dict(zip(names, cells, strict=True))


def _typed_records(
    table: TextTable, required: Collection[str], keeps: Callable[[str], bool], notes: list[str]
) -> Iterator[tuple[int, Record]]:
    lines, where = array("q"), table.grid.cells.where

    def choose(written: Sequence[str]) -> dict[int, str]:
        return {at: name for at, name in enumerate(distinct_names(written)) if keeps(written[at] or name)}

    rows = text_rows(table, choose, notes, lines.extend)
    if not rows.schema.names:
        return
    verbatim = {part.lower() for part in required}
    parsers = {name: () if name.lower() in verbatim else allowed for name, allowed in rows.parsers.items()}
    with infer_types("", replace(rows, parsers=parsers, declarable=False), TableSpec(), where, notes) as result:
        records = (record for batch in result.rows for record in batch_records(batch))
        yield from zip(lines, records, strict=True)
