"""Reads a CSV file in blocks of lines. Arrow parses each block that is well formed, and the tokenizer any other."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path

import polars as pl

from sense_pipelines.sources.base import SourceFile
from sense_pipelines.sources.decoding import detect_encoding, read_lines, read_utf8, utf8_start
from sense_pipelines.sources.files.delimited.blocks import BLOCK_BYTES, Blocks
from sense_pipelines.sources.files.delimited.tokenizer import detect_separator, split_rows
from sense_pipelines.sources.files.delimited.well_formed import Plan, parse_well_formed
from sense_pipelines.sources.files.layout.grid import Cells, to_frames
from sense_pipelines.sources.pipelining import read_ahead

# Each column of a block has a fixed cost, so a wide table has larger blocks.
_BYTES_PER_COLUMN = 1 << 16
_MAX_BLOCK_BYTES = 1 << 25


def read_delimited(file: SourceFile, where: str, notes: list[str]) -> Cells:
    encoding = file.encoding or detect_encoding(file.path, lambda message: notes.append(f"{where}: {message}."))
    separator, is_declared = detect_separator(read_lines(file.path, encoding))
    reader = _Reader(file.path, encoding, separator, where)
    frames = read_ahead(reader.frames(is_declared))
    return Cells(frames, where, decimal_point=separator == ",", rereaders=reader.rereaders)


@dataclass
class _Reader:
    path: Path
    encoding: str
    separator: str
    where: str
    rereaders: dict[int, Callable[[], pl.DataFrame]] = field(default_factory=dict)
    line: int = 1

    def frames(self, is_declared: bool) -> Iterator[pl.DataFrame]:
        """`is_declared` says that the first line names the separator. It becomes a blank row."""
        blocks, size = Blocks(read_utf8(self.path, self.encoding, BLOCK_BYTES)), BLOCK_BYTES
        start = utf8_start(self.path, self.encoding)
        if is_declared:
            blocks.line()
            yield from self._tokenized(b"\n", blocks)
        while block := blocks.block(size):
            if (parsed := parse_well_formed(block, self.separator, self.line)) is None:
                yield from self._tokenized(block, blocks)
                continue
            frame, plan = parsed
            if start is not None:
                offset = start + blocks.position - len(block)
                self.rereaders[self.line] = partial(_reread, self.path, offset, len(block), plan)
            self.line = int(plan.lines[-1])
            size = max(BLOCK_BYTES, min(_MAX_BLOCK_BYTES, plan.width * _BYTES_PER_COLUMN))
            yield frame

    def _tokenized(self, block: bytes, blocks: Blocks) -> Iterator[pl.DataFrame]:
        """The block's rows. The last may go on past the block, and takes the lines that it needs."""
        own, first = block.splitlines(keepends=True), self.line

        def lines() -> Iterator[str]:
            for line in chain(own, iter(blocks.line, b"")):
                self.line += 1
                yield line.decode().replace("\0", "")

        return to_frames(split_rows(lines(), self.separator, self.where, first, len(own)))


def _reread(path: Path, offset: int, size: int, plan: Plan) -> pl.DataFrame:
    with path.open("rb") as file:
        file.seek(offset)
        return plan.parse(file.read(size))
