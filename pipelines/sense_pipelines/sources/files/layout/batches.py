"""Turns a table of a CSV file or a sheet into Arrow batches of text, with only the wanted columns.

What the layout says of each row, such as its section or its currency, becomes a further column.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import polars as pl
import pyarrow as pa

from sense_pipelines.sources.files.layout.grid import LINE
from sense_pipelines.sources.files.layout.tables import TextTable
from sense_pipelines.sources.files.layout.units import column_units
from sense_pipelines.sources.names import ColumnChooser, distinct_names, unused_name
from sense_pipelines.sources.pipelining import read_ahead
from sense_pipelines.sources.type_inference import parsers
from sense_pipelines.sources.type_inference.inference import UntypedRows
from sense_pipelines.sources.word_lists import word_list
from sense_runtime.text.budget import counted


@dataclass(frozen=True)
class _Added:
    name: str
    origin: int
    """The position of the column that its values come from. It is loaded only if that one is."""
    values: Callable[[pl.Series], pl.Series]
    """Maps lines to values."""


def text_rows(
    table: TextTable, choose: ColumnChooser, notes: list[str], on_lines: Callable[[pl.Series], None] = lambda _: None
) -> UntypedRows:
    cells, written = table.grid.cells, table.header.names
    added, comments, doubts = _added_columns(table)
    chosen = choose([*written, *(one.name for one in added)])
    width = len(written)
    kept = {at: name for at, name in chosen.items() if at < width or _is_shown(table, added[at - width], chosen)}
    notes += [f"{cells.where}: column '{kept[at]}' {doubt}" for at, doubt in doubts.items() if at in kept]
    schema = pa.schema([(name, pa.large_string()) for name in kept.values()])

    spelled = list(word_list("exportedNulls"))

    def batches(on_lines: Callable[[pl.Series], None], notes: list[str]) -> Iterator[pa.RecordBatch]:
        found = 0
        for frame in table.frames():
            on_lines(lines := frame[LINE])
            own = frame.get_columns()[1:]
            text = pl.DataFrame({str(at): own[at] if at < width else added[at - width].values(lines) for at in kept})
            if missing := [one.name for one in text.select(pl.all().is_in(["", *spelled]).any()) if one.item()]:
                cells_of = pl.col(missing)
                found += sum(text.select(cells_of.is_in(spelled).sum()).row(0))
                text = text.with_columns(pl.when(~cells_of.is_in(["", *spelled])).then(cells_of))
            yield from text.rechunk().to_arrow().rename_columns(schema.names).cast(schema).to_batches()
        if found:
            notes.append(f"{cells.where}: {counted(found, 'value')} written as {' or '.join(spelled)}, loaded as null.")

    unnamed = frozenset(name for at, name in kept.items() if at < width and not written[at])
    allowed = {
        name: () if at >= width else (parsers.POINT,) if table.region.left + at in cells.fractional else parsers.ALL
        for at, name in kept.items()
    }
    described = {kept[at]: comment for at, comment in comments.items() if at in kept}
    first, again = read_ahead(batches(on_lines, notes)), read_ahead(batches(lambda _: None, []))
    return UntypedRows(schema, first, allowed, cells.decimal_point, unnamed, comments=described, again=again)


def _is_shown(table: TextTable, column: _Added, chosen: dict[int, str]) -> bool:
    return column.origin in chosen or column.origin >= len(table.header.names)


def _added_columns(table: TextTable) -> tuple[list[_Added], dict[int, str], dict[int, str]]:
    """Also returns the comments on the table's own columns, and what to report about them, by position."""
    names = distinct_names(table.header.names)
    taken = {name.lower() for name in names}
    added, doubts = [], {}
    comments = dict(table.header.comments)
    for at, name in enumerate(names):
        if units := column_units(table, at):
            comments[at] = units.comment
            if units.is_mixed:
                companion = unused_name(f"{name}_{units.kind}", taken)
                comments[at] = f"Mixed units ({units.listed}): compare or add only within one {companion}."
                doubts[at] = f"mixes {units.listed}, so the column '{companion}' says which each value is in."
                added.append(_Added(companion, at, partial(_unit_of, units.by_line)))
    if sections := table.body.sections:
        starts, titles = pl.Series([line for line, _ in sections]), [row.first.rstrip(":") for _, row in sections]
        values = partial(_section_of, starts, pl.Series([None, *titles], dtype=pl.String))
        added.append(_Added(unused_name("section", taken), sections[-1][1].columns[0], values))
    return added, comments, doubts


def _unit_of(units: dict[int, str], lines: pl.Series) -> pl.Series:
    return lines.replace_strict(units, default=None, return_dtype=pl.String)


def _section_of(starts: pl.Series, titles: pl.Series, lines: pl.Series) -> pl.Series:
    return titles.gather(starts.search_sorted(lines, side="right"))
