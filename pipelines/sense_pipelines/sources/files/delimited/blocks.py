"""Cuts a stream of UTF-8 into blocks of whole lines, which end outside quotes if they can."""

import re
from collections.abc import Iterator

import numpy as np

BLOCK_BYTES = 1 << 22
_LINES_TRIED = 256
# A carriage return at the very end may be the first half of a line's end.
_LINE_END = re.compile(rb"\r\n|\n|\r(?!\Z)")


class Blocks:
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._held, self._start = chunks, b"", 0
        self.position = 0
        """How many bytes have been taken."""

    def block(self, size: int) -> bytes:
        """The next lines, of about this many bytes. Empty at the end."""
        while len(self._held) - self._start <= size:
            if not self._fill():
                return self._take(len(self._held))
        end = first = self._line_end(size)
        quotes = np.count_nonzero(np.frombuffer(self._held, np.uint8, end, self._start) == ord('"'))
        for _ in range(_LINES_TRIED):
            if quotes % 2 == 0:
                return self._take(self._start + end)
            before, end = end, self._line_end(end)
            quotes += self._held.count(b'"', self._start + before, self._start + end)
        return self._take(self._start + first)

    def line(self) -> bytes:
        """The next line with its end. Empty at the end."""
        length = self._line_end(0)
        return self._take(self._start + length)

    def _line_end(self, after: int) -> int:
        """Counts from the first byte that has not been taken."""
        while not (found := _LINE_END.search(self._held, self._start + after)):
            after = max(after, len(self._held) - self._start - 1)
            if not self._fill():
                return len(self._held) - self._start
        return found.end() - self._start

    def _fill(self) -> bool:
        if chunk := next(self._chunks, b""):
            self._held, self._start = self._held[self._start :] + chunk, 0
        return bool(chunk)

    def _take(self, stop: int) -> bytes:
        taken, self._start = self._held[self._start : stop], stop
        self.position += len(taken)
        return taken
