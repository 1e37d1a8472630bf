"""Parses a block of CSV with Arrow, if it follows RFC 4180 and its rows are all as wide.

The tokenizer reads such a block in just the same way, only far more slowly.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from sense_pipelines.sources.files.layout.grid import LINE, WIDTH
from sense_pipelines.sources.text_columns import may_be_padded

_QUOTE, _CR, _LF = b'"\r\n'
# The tokenizer drops these in some places.
_DROPPED = (b"\0", b"\x1a")
_BYTE_ORDER_MARK = "\ufeff".encode()
_MAX_COLUMNS = 5_000


@dataclass(frozen=True)
class Plan:
    """What checking a block found out, so that it can be parsed again without that."""

    separator: str
    width: int
    lines: range | NDArray[np.int64]
    """The line on which each row begins, and then the one after the last."""
    padded: tuple[int, ...]
    """The columns that need stripping."""

    def parse(self, block: bytes) -> pl.DataFrame:
        return self.to_frame(_cells(block, self.separator, self.width))

    def to_frame(self, cells: pa.Table) -> pl.DataFrame:
        frame = pl.DataFrame(cells).with_columns(pl.nth(self.padded).str.strip_chars())
        numbers = {LINE: pl.Series(self.lines[:-1], dtype=pl.Int64), WIDTH: np.full(len(frame), self.width, np.int64)}
        return pl.DataFrame(numbers).hstack(frame)


def parse_well_formed(block: bytes, separator: str, first_line: int) -> tuple[pl.DataFrame, Plan] | None:
    if not separator.isascii() or separator in ' "' or any(mark in block for mark in _DROPPED):
        return None
    if not block.isascii() and _BYTE_ORDER_MARK in block:
        return None
    data = np.frombuffer(block, np.uint8)
    quotes, ends = np.flatnonzero(data == _QUOTE), np.flatnonzero(data == _LF)
    if not _quotes_whole_cells(data, quotes, ord(separator)) or (_CR in block and _has_lone_return(data)):
        return None
    ends = ends if data[-1] == _LF else np.append(ends, len(data))
    closing = np.flatnonzero(quotes.searchsorted(ends) % 2 == 0)
    separators = np.flatnonzero(data[: ends[closing[0]]] == ord(separator))
    width = 1 + int(np.count_nonzero(quotes.searchsorted(separators) % 2 == 0))
    if not 1 < width <= _MAX_COLUMNS:
        return None
    try:
        cells = _cells(block, separator, width)
    except pa.ArrowInvalid:  # A row has another width.
        return None
    if len(cells) != len(closing):  # Arrow has passed over blank lines.
        return None
    is_line_each = len(closing) == len(ends)
    lines = range(first_line, first_line + len(ends) + 1) if is_line_each else np.append(0, closing + 1) + first_line
    padded = tuple(at for at, column in enumerate(cells.columns) if any(map(may_be_padded, column.chunks)))
    plan = Plan(separator, width, lines, padded)
    return plan.to_frame(cells), plan


def _quotes_whole_cells(data: NDArray[np.uint8], quotes: NDArray[np.intp], separator: int) -> bool:
    """Whether each quote opens a cell, closes one, or is one of a pair inside one."""
    opening, closing = quotes[::2], quotes[1::2]
    is_border = np.isin(np.arange(256), [separator, _QUOTE, _CR, _LF])
    # At either end of the block, the quote stands in for its own neighbour.
    beside = np.concatenate([data.take(opening - 1, mode="clip"), data.take(closing + 1, mode="clip")])
    return len(opening) == len(closing) and bool(is_border[beside].all())


def _has_lone_return(data: NDArray[np.uint8]) -> bool:
    return bool((data.take(np.flatnonzero(data == _CR) + 1, mode="clip") != _LF).any())


def _cells(block: bytes, separator: str, width: int) -> pa.Table:
    names = list(map(str, range(width)))
    return csv.read_csv(
        pa.BufferReader(block),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=min(len(block) + 1, 2**31 - 1)),
        csv.ParseOptions(delimiter=separator, newlines_in_values=True),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
    )
