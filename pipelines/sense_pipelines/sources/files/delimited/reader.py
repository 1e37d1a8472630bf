"""Reads a CSV file in blocks of lines. Polars parses each block that is well formed, and the tokenizer any other."""

from collections.abc import Iterator
from itertools import chain, islice

import polars as pl

from sense_pipelines.sources.base import SourceFile
from sense_pipelines.sources.decoding import read_lines
from sense_pipelines.sources.files.delimited.tokenizer import detect_separator, split_rows
from sense_pipelines.sources.files.layout.grid import LINE, WIDTH, Cells, to_frames

_BLOCK_CHARS = 1 << 22
_LINES_AT_ONCE = 256
# Beyond this, setting up a column costs Polars more than the tokenizer takes to read it.
_MAX_COLUMNS = 1_000


def read_delimited(file: SourceFile, where: str, notes: list[str]) -> Cells:
    lines = read_lines(file.path, file.encoding, lambda message: notes.append(f"{where}: {message}."))
    separator, lines = detect_separator(lines)
    return Cells(_frames(lines, separator, where), where, decimal_point=separator == ",")


def _frames(lines: Iterator[str], separator: str, where: str) -> Iterator[pl.DataFrame]:
    line = 1
    while block := _block(lines):
        if (frame := _parse_clean(block, separator, line)) is not None:
            yield frame
        else:
            # Its last row may go on past the block, and what that takes is added to it.
            yield from to_frames(split_rows(chain(block[:], _noting(lines, block)), separator, where, line, len(block)))
        line += len(block)


def _noting(lines: Iterator[str], taken: list[str]) -> Iterator[str]:
    for line in lines:
        taken.append(line)
        yield line


def _block(lines: Iterator[str]) -> list[str]:
    """The next lines, up to one that ends outside quotes if such a line is near."""
    block: list[str] = []
    size = quotes = 0
    while size < _BLOCK_CHARS and (some := list(islice(lines, _LINES_AT_ONCE))):
        block += some
        text = "".join(some)
        size, quotes = size + len(text), quotes + text.count('"')
    for line in islice(lines, _LINES_AT_ONCE * (quotes % 2)):
        block.append(line)
        if line.count('"') % 2:
            break
    return block


def _parse_clean(block: list[str], separator: str, first_line: int) -> pl.DataFrame | None:
    """The rows, if the block follows RFC 4180 and they are all as wide, since Polars pads a short row silently."""
    text = "".join(block)
    if not separator.isascii() or separator in ' "' or "\ufeff" in text or "\x1a" in text:
        return None
    mark = rf"\x{ord(separator):02x}"
    cell = rf'(?:[^"\r\n{mark}]*|"(?:[^"\r]|""|\r\n)*")'
    if not pl.Series([text]).str.contains(rf"\A{cell}(?:(?:{mark}|\r?\n){cell})*\z").item():
        return None
    if not 0 < block[0].count(separator) < _MAX_COLUMNS:
        return None
    try:
        frame = pl.read_csv(text.encode(), has_header=False, separator=separator, infer_schema=False).fill_null("")
    except pl.exceptions.ComputeError:  # A row is longer than the first.
        return None
    has_quotes = '"' in text
    quoted = frame.select(_count(separator).sum()).item() if has_quotes else 0
    spans = frame.select(_count("\n") + 1).to_series() if has_quotes else pl.ones(len(frame), pl.Int64, eager=True)
    if text.count(separator) - quoted != len(frame) * (frame.width - 1) or spans.sum() != len(block):
        return None
    return frame.select(
        (spans.cum_sum() - spans + first_line).alias(LINE),
        pl.lit(frame.width, pl.Int64).alias(WIDTH),
        *(pl.col(name).str.strip_chars().alias(str(at)) for at, name in enumerate(frame.columns)),
    )


def _count(character: str) -> pl.Expr:
    return pl.sum_horizontal(pl.all().str.count_matches(character, literal=True)).cast(pl.Int64)
