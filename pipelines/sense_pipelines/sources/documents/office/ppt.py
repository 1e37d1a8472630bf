"""Prepares a PowerPoint 97-2003 file for anydoc, by marking its raised, lowered and struck-out text.

The records are those of Microsoft's specification [MS-PPT].
"""

import io
import struct
from collections.abc import Callable, Iterator
from itertools import pairwise

from sense_pipelines.sources.documents.inline import Look, mark
from sense_pipelines.sources.documents.office.prepared import Prepared, StandIns, characters, compound_file

_MAIN = "PowerPoint Document"
_TEXT_WIDTHS = {0x0FA0: 2, 0x0FA8: 1}
_STYLE_TEXT_PROP = 0x0FA1
_HEADER = struct.Struct("<HHI")
_CONTAINER = 0xF
# A run's properties are there if its mask has one of their bits. These are their bits and sizes, in order.
_TAB_STOPS, _STYLE, _POSITION = 0x10_0000, 0xFFFF, 0x8_0000
_PARAGRAPH_PROPERTIES = {
    0xF: 2,
    0x80: 2,
    0x10: 2,
    0x40: 2,
    0x20: 4,
    0x800: 2,
    0x1000: 2,
    0x2000: 2,
    0x4000: 2,
    0x100: 2,
    0x400: 2,
    0x8000: 2,
    _TAB_STOPS: 2,
    0x1_0000: 2,
    0xE_0000: 2,
    0x20_0000: 2,
}
_CHARACTER_PROPERTIES = {_STYLE: 2, 0x1_0000: 2, 0x20_0000: 2, 0x40_0000: 2, 0x80_0000: 2, 0x2_0000: 2, 0x4_0000: 4}
_CHARACTER_PROPERTIES[_POSITION] = 2
_STRUCK = 0x100


def prepare(data: bytes, note: Callable[[str], None]) -> Prepared:
    with compound_file(file := io.BytesIO(data)) as streams:
        main = streams.openstream(_MAIN).read()
        records, patched = list(_atoms(main)), bytearray(main)
        texts = {at: characters(body, _TEXT_WIDTHS[kind]) for kind, at, body in records if kind in _TEXT_WIDTHS}
        stand_ins = StandIns("".join(texts.values()), note)
        for (kind, offset, _), (next_kind, _, style) in pairwise(records):
            if (width := _TEXT_WIDTHS.get(kind)) and next_kind == _STYLE_TEXT_PROP:
                for place, text in _marked(texts[offset], io.BytesIO(style)):
                    stand_ins.overwrite(patched, offset + place * width, width, text)
        streams.write_stream(_MAIN, bytes(patched))
    return Prepared(file.getvalue(), stand_ins=stand_ins.table())


def _atoms(stream: bytes) -> Iterator[tuple[int, int, bytes]]:
    """The type, offset and body of each record that is not a container of others."""
    place = 0
    while place + _HEADER.size <= len(stream):
        version, kind, size = _HEADER.unpack_from(stream, place)
        place += _HEADER.size
        if version & 0xF != _CONTAINER:
            yield kind, place, stream[place : place + size]
            place += size


def _marked(text: str, style: io.BytesIO) -> Iterator[tuple[int, str]]:
    """The runs of paragraphs come first, and then those of characters. Each covers the text and one more place."""
    end = 0
    while end <= len(text) and (length := _integer(style, 4)):
        end += length
        style.read(2)
        _properties(style, _PARAGRAPH_PROPERTIES)
    end = 0
    while end < len(text) and (length := _integer(style, 4)) > 0:
        start, end = end, min(end + length, len(text))
        found = _properties(style, _CHARACTER_PROPERTIES)
        shift = found.get(_POSITION, 0)
        if (look := Look(raised=shift > 0, lowered=shift < 0, struck=bool(found.get(_STYLE, 0) & _STRUCK))) != Look():
            yield from ((place, mark(text[place], look)) for place in range(start, end) if text[place] >= " ")


def _properties(style: io.BytesIO, sizes: dict[int, int]) -> dict[int, int]:
    mask, found = _integer(style, 4), {}
    for bits, size in sizes.items():
        if mask & bits:
            found[bits] = _integer(style, size)
            style.read(4 * found[bits] if bits == _TAB_STOPS else 0)
    return found


def _integer(stream: io.BytesIO, size: int) -> int:
    return int.from_bytes(stream.read(size), "little", signed=True)
