"""Holds the cells of a sheet or a CSV file as Polars frames, and an outline of them for the layout rules to read."""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import zip_longest
from tempfile import TemporaryFile
from typing import IO

import polars as pl
import pyarrow as pa

from sense_pipelines.sources.files.layout.labels import MAX_LABEL_CHARS, total_words
from sense_pipelines.sources.files.layout.rows import Kind, Mark, Row
from sense_pipelines.sources.text_columns import has_no_letters, may_contain

LINE, WIDTH = "line", "width"
"""A frame's first two columns. Those after them are named by position, and an empty cell is an empty string."""

_IN_MEMORY_BYTES = 1 << 25
_BYTES_PER_CELL = 16
_FRAME_CELLS = 500_000
# The outline has every row up to here. Further down, it has only those that may not be data, and their neighbours.
_WHOLE_ROWS = 5_000
_NEIGHBOURS = 3
_LAST_ROWS = 12
_HEADER_ROWS = 10


@dataclass(frozen=True)
class Cells:
    """A sheet or a CSV file, as its reader gives it."""

    frames: Iterable[pl.DataFrame]
    where: str
    unit: str = "line"
    """What its rows are called in messages."""
    decimal_point: bool = False
    """Whether `1.234` has a fraction unless other numbers say otherwise."""
    fractional: frozenset[int] = frozenset()
    """The columns in which a workbook has fractions, which are written with a point."""
    marks: Mapping[int, Mapping[int, Mark]] = field(default_factory=dict)
    """By line, and then by column."""
    units: Mapping[int, Mapping[int, str]] = field(default_factory=dict)
    """What each number's format shows beside it, by column and then by line."""
    merged_down: Iterable[int] = ()
    """The first line of each cell that is merged downwards."""
    rereaders: Mapping[int, Callable[[], pl.DataFrame]] = field(default_factory=dict)
    """Functions that make a frame again, by its first line. That is quicker than keeping a large file's on disk."""


def to_frames(rows: Iterable[tuple[int, list[str]]]) -> Iterator[pl.DataFrame]:
    """Frames of rows that are given as a line and its cells. One very wide row does not widen many others."""
    batch: list[tuple[int, list[str]]] = []
    widest = 0
    for row in rows:
        if batch and len(batch) * max(widest, len(row[1])) > _FRAME_CELLS:
            yield _frame(batch)
            batch, widest = [], 0
        batch.append(row)
        widest = max(widest, len(row[1]), 1)
    if batch:
        yield _frame(batch)


def _frame(batch: list[tuple[int, list[str]]]) -> pl.DataFrame:
    lines, rows = zip(*batch, strict=True)
    columns = [pl.Series(LINE, lines, pl.Int64), pl.Series(WIDTH, list(map(len, rows)), pl.Int64)]
    by_position = list(zip_longest(*rows, fillvalue=""))
    while by_position and not any(by_position[-1]):
        by_position.pop()
    return pl.DataFrame(columns + [pl.Series(str(at), cells, pl.String) for at, cells in enumerate(by_position)])


class Grid:
    def __init__(self, cells: Cells, spill: IO[bytes]) -> None:
        self.cells = cells
        self.outline: list[Row] = []
        self._spill = spill
        self._stored: list[tuple[range, Callable[[], pl.DataFrame]]] = []
        self._held_bytes = 0
        whole = _WHOLE_ROWS
        for frame in cells.frames:
            self._store(frame)
            self._add_to_outline(frame, whole)
            whole = max(0, whole - len(frame))

    def frames(self, lines: range) -> Iterator[pl.DataFrame]:
        for held, read in self._stored:
            if held.start < lines.stop and lines.start < held.stop:
                frame = read()
                start, stop = frame[LINE].search_sorted(pl.Series([lines.start, lines.stop]))
                yield frame[start:stop]

    def _store(self, frame: pl.DataFrame) -> None:
        lines = range(frame[LINE][0], frame[LINE][-1] + 1)
        self._held_bytes += int(frame.estimated_size()) + _BYTES_PER_CELL * frame.height * frame.width
        read = frame.clone if self._held_bytes <= _IN_MEMORY_BYTES else self.cells.rereaders.get(lines.start)
        if read is None:
            frame.write_ipc(stored := io.BytesIO())
            read = partial(self._read_back, self._spill.tell(), self._spill.write(stored.getbuffer()))
        self._stored.append((lines, read))

    def _read_back(self, offset: int, size: int) -> pl.DataFrame:
        self._spill.seek(offset)
        return pl.read_ipc(io.BytesIO(self._spill.read(size)))

    def _add_to_outline(self, frame: pl.DataFrame, whole: int) -> None:
        self._add(frame[:whole].with_row_index())
        if len(rest := frame[whole:].with_row_index()):
            index = pl.first()
            near = self._irregular(rest).cast(pl.UInt8).rolling_max(2 * _NEIGHBOURS + 1, min_samples=1, center=True)
            self._add(rest.filter((near > 0) | (index < _NEIGHBOURS) | (index + _LAST_ROWS >= len(rest))))

    def _add(self, indexed: pl.DataFrame) -> None:
        expected = 0
        for index, line, width, *cells in indexed.iter_rows():
            cells = cells[:width] + [""] * (width - len(cells))
            self.outline.append(Row(line, cells, self.cells.marks.get(line, {}), index != expected))
            expected = index + 1

    def _irregular(self, frame: pl.DataFrame) -> pl.Series:
        """The rows that are nearly empty, that may be totals, or that repeat a row of names."""
        names = [name for name in frame.columns if name.isdigit()]
        if not names:
            return pl.repeat(False, len(frame), eager=True)
        cells = pl.col(names)
        head = [row for row in self.outline if row.filled > 1][:_HEADER_ROWS]
        headers = head[:1] + [row for row in head if row.kind(row.columns[0]) is Kind.TEXT]
        pattern, columns = f"(?i){total_words()}", frame[names].to_arrow()
        worded = pl.col([name for name in names if any(_has_words(one, pattern) for one in columns[name].chunks)])
        is_label = (worded.str.len_bytes() <= MAX_LABEL_CHARS) & worded.str.contains(pattern)
        sums = [line for line, marks in self.cells.marks.items() if any(Mark.AGGREGATE in m for m in marks.values())]
        sparse, other = frame.select(
            sparse=pl.sum_horizontal(cells != "") < min(3, len(names)),
            other=pl.any_horizontal(is_label, False)
            | pl.all_horizontal(pl.col(name).is_in([row.cell(int(name)) for row in headers]) for name in names[:3])
            | pl.col(LINE).is_in(sums),
        )
        # Where so many rows are sparse, that is how the data is.
        return other | sparse if sparse.sum() * 4 < len(frame) else other


def _has_words(cells: pa.Array, pattern: str) -> bool:
    return not has_no_letters(cells) and may_contain(cells, pattern)


@contextmanager
def open_grid(cells: Cells) -> Iterator[Grid]:
    with TemporaryFile() as spill:
        yield Grid(cells, spill)
