"""Finds the tables in a grid, and reports the rows that are left out of them and the layouts that are in doubt."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

import polars as pl

from sense_pipelines.sources.credentials.scanner import mask_value
from sense_pipelines.sources.files.layout.body import TITLE, TOTAL, Body, sort_rows
from sense_pipelines.sources.files.layout.grid import LINE, WIDTH, Grid
from sense_pipelines.sources.files.layout.headers import ABOVE, Header, find_header
from sense_pipelines.sources.files.layout.regions import Region, declared_region, find_regions
from sense_pipelines.sources.files.layout.rows import Row, column_letters
from sense_runtime.errors import SenseError
from sense_runtime.limits import Limit
from sense_runtime.pack.sources import TableSpec
from sense_runtime.text.budget import clip, counted

# A table takes as long to load as this many columns.
COLUMNS_PER_TABLE = 10
_NOTES_PER_KIND = 10
_QUOTED_TOKENS = 20
_TITLE_TOKENS = 60
_KEPT_BY = {TOTAL: "totals", TITLE: "titles"}


@dataclass(frozen=True)
class Reporter:
    notes: list[str]
    quote_lines: bool = True
    """If not, notes omit the text of skipped lines, which may hold excluded values."""
    declarable: bool = True
    """Whether the pack can describe the layout, as it can for a `tables` source."""


@dataclass(frozen=True)
class TextTable:
    grid: Grid
    region: Region
    header: Header
    body: Body
    title: str
    left_out: Counter[str] = field(default_factory=Counter)
    """How many lines of each kind are not among the rows."""

    @property
    def lines(self) -> range:
        rows = self.region.rows
        start = rows[min(self.header.end, len(rows)) - 1].line + 1 if self.header.end else rows[0].line
        return range(start, rows[-1].line + 1)

    def frames(self) -> Iterator[pl.DataFrame]:
        """The rows of data: each one's line, and then a column for each of the header's names."""
        left, width = self.region.left, len(self.header.names)
        skipped = pl.Series([row.line for row in self.body.left_out], dtype=pl.Int64).implode()
        label = ""
        for frame in self.grid.frames(self.lines):
            if own := frame.columns[2:][left : self.region.right]:
                frame = frame.filter(pl.any_horizontal(pl.col(own) != "") & ~pl.col(LINE).is_in(skipped))
                if self.region.right is None:
                    self._check_widths(frame, own[width:])
                if self.body.grouped_by is not None and len(frame):
                    labels = frame[own[self.body.grouped_by]].replace("", None).forward_fill().fill_null(label)
                    frame, label = frame.with_columns(labels), labels[-1]
                padding = (pl.lit("").alias(f"padding {at}") for at in range(len(own), width))
                yield frame.select(LINE, *own[:width], *padding)

    def _check_widths(self, frame: pl.DataFrame, beyond: Sequence[str]) -> None:
        width = len(names := self.header.names)
        needed = max((at for at, name in enumerate(names, 1) if name), default=width)
        wrong = frame.filter(pl.any_horizontal(pl.col(WIDTH) < needed, *(pl.col(name) != "" for name in beyond)))
        for line, fields in wrong.select(LINE, WIDTH).head(1).iter_rows():
            raise SenseError(
                f"{self.grid.cells.where}, line {line}: the row has {counted(fields, 'field')} but the header has "
                f"{width}. Give it {width}, and put quotes around any value that holds the separator."
            )


def find_tables(grid: Grid, spec_of: Callable[[int], TableSpec], reporter: Reporter) -> Iterator[TextTable]:
    """`spec_of` gives what the pack says of each table, by its number from 0. The first one's has the `ranges`."""
    where, unit = grid.cells.where, grid.cells.unit
    doubts: dict[str, None] = {}
    if ranges := spec_of(0).ranges:
        regions = [declared_region(grid.outline, cells) for cells in ranges]
        for cells, region in zip(ranges, regions, strict=True):
            if not any(row.filled for row in region.rows):
                raise SenseError(f"{where}: the range {cells} is empty. Correct the table's 'ranges'.")
    else:
        regions = list(find_regions(Region(grid.outline), unit, doubts.setdefault))
    Limit.TABLE_COLUMNS.check(COLUMNS_PER_TABLE * (len(regions) - 1), f"The number of columns and tables in {where}")
    advice = """ If that is wrong, give the cells of each under the table's 'ranges', as in ["A1:C9", "A12:B"]."""
    found = [f"it holds {len(regions)} tables, at {', '.join(map(_cells, regions))}"] if regions[1:] else []
    for message in [] if ranges else [*found, *doubts][:_NOTES_PER_KIND]:
        reporter.notes.append(f"{where}: {message}.{advice if reporter.declarable else ''}")
    numbers = count()
    for region in regions:
        if any(row.filled for row in region.rows):
            yield _table(grid, region, spec_of(next(numbers)), reporter)


def _cells(region: Region) -> str:
    rows = [row for row in region.rows if row.filled]
    left, right = min(row.columns[0] for row in rows), max(row.columns[-1] for row in rows)
    return f"{column_letters(region.left + left)}{rows[0].line}:{column_letters(region.left + right)}{rows[-1].line}"


def _table(grid: Grid, region: Region, spec: TableSpec, reporter: Reporter) -> TextTable:
    header = find_header(region.rows, spec.header_rows)
    assert header is not None
    body = sort_rows(region.rows, header, spec)
    above = [row for row in (*region.preamble, *region.rows[: header.start]) if row.filled]
    sections = {row for _, row in body.sections}
    titles = [row.first for row in above if row.filled == 1 and row not in sections and reporter.quote_lines]
    table = TextTable(grid, region, header, body, clip(mask_value("; ".join(titles)), _TITLE_TOKENS))
    skipped = dict.fromkeys(above, ABOVE) | header.extra | body.left_out
    _report(table, sorted(skipped.items(), key=lambda item: item[0].line), spec, reporter)
    return table


def _report(table: TextTable, skipped: Sequence[tuple[Row, str]], spec: TableSpec, reporter: Reporter) -> None:
    cells, header = table.grid.cells, table.header

    def note(message: str, advice: str = "") -> None:
        reporter.notes.append(f"{cells.where}: {message}.{f' {advice}.' if advice and reporter.declarable else ''}")

    def place(row: Row) -> str:
        shown = f" ('{clip(mask_value(row.first), _QUOTED_TOKENS)}')" if reporter.quote_lines else ""
        return f"{cells.unit} {row.line}{shown}"

    if header.start == header.end and spec.header_rows is None:
        note(
            f"{cells.unit} {table.region.rows[header.start].line} holds values, not names, so the columns are called "
            f"column_1 and so on. Add a header {cells.unit} to name them",
            "If it is the header, set the table's 'headerRows' to 1",
        )
    for row, kind in skipped:
        table.left_out[kind] += 1
        if table.left_out[kind] <= _NOTES_PER_KIND:
            key = _KEPT_BY.get(kind) if table.left_out[kind] == 1 else None
            advice = f"To load such rows, set the table's '{key}' to 'keep'" if key else ""
            note(f"left out {place(row)}, which is {kind}", advice)
    for key, rows, cause in (
        ("totals", table.body.doubtful_totals, "looks like a subtotal, but is loaded, so sums will count it"),
        ("titles", table.body.doubtful_titles, "has one cell and may be a section title, but is loaded as data"),
    ):
        if rows:
            more = f", like {counted(len(rows) - 1, 'later ' + cells.unit)}," if rows[1:] else ""
            note(f"{cells.unit} {rows[0].line}{more} {cause}", f"Set the table's '{key}' to 'drop' or 'keep'")
    if table.body.grouped_by is not None:
        note(f"repeated the label of each group in its other {cells.unit}s")
    if merged := sum(line in table.lines for line in cells.merged_down):
        note(f"repeated the value of {counted(merged, 'merged cell')} in each row that it spans")
