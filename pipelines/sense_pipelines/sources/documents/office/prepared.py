"""A file that has been rewritten for anydoc, and the ways of rewriting that its formats share."""

import io
import re
import struct
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import olefile

from sense_pipelines.sources.decoding import UnreadableFile
from sense_pipelines.sources.documents.inline import Look, mark
from sense_pipelines.sources.documents.symbol_fonts import symbol_font

SLIDE_START = "\ufdd7"
"""Alone in a paragraph, this Unicode noncharacter opens a slide."""
DAMAGED = "it is damaged, cut short or not what its name says"

_SYMBOL_FIELD = re.compile(r'\s*SYMBOL\s+(\d{1,5})\s+\\+f\s+"([^"]*)"')
# Latin-1 letters are the same bytes in every Western code page. Wider text can use a private use area.
_SPARE = {1: range(0xA1, 0x100), 2: range(0xE000, 0xF000)}


@dataclass(frozen=True)
class Prepared:
    data: bytes
    title: str = ""
    stand_ins: Mapping[int, str] = field(default_factory=dict)
    """The text for each character that stands in for it."""


class StandIns:
    """In a binary file nothing can move, so a character is overwritten by an unused one that stands for its text."""

    def __init__(self, text: str, note: Callable[[str], None]) -> None:
        used = {*map(ord, set(text)), ord("\xad")}
        self._spare = {width: [point for point in points if point not in used] for width, points in _SPARE.items()}
        self._chosen: dict[tuple[str, int], int | None] = {}
        self._note = note

    def overwrite(self, stream: bytearray, offset: int, width: int, text: str) -> None:
        if (text, width) not in self._chosen:
            if not self._spare[width] and None not in self._chosen.values():
                self._note("some raised, lowered or hidden text was read as plain text; save it in a newer format")
            self._chosen[text, width] = self._spare[width].pop() if self._spare[width] else None
        if point := self._chosen[text, width]:
            stream[offset : offset + width] = point.to_bytes(width, "little")

    def table(self) -> dict[int, str]:
        return {point: text for (text, _), point in self._chosen.items() if point}


@contextmanager
def compound_file(file: io.BytesIO) -> Iterator[olefile.OleFileIO]:
    """Opens a DOC or PPT file for writing. Its offsets and lengths are not checked, and fail where they are used."""
    try:
        yield olefile.OleFileIO(file, write_mode=True)
    except (OSError, ValueError, LookupError, OverflowError, struct.error):
        raise UnreadableFile(DAMAGED) from None


def characters(data: bytes, width: int) -> str:
    """One character for each byte or each pair of bytes, so that a position in the text is one in the file."""
    return data.decode("latin-1") if width == 1 else "".join(map(chr, struct.unpack_from(f"<{len(data) // 2}H", data)))


def symbol_field(code: str) -> str:
    """What a field such as `SYMBOL 109 \\f "Symbol"` shows."""
    return mark(chr(int(match[1])), Look(font=symbol_font(match[2]))) if (match := _SYMBOL_FIELD.match(code)) else ""
