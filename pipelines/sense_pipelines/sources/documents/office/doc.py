"""Prepares a Word 97-2003 file for anydoc: marks its runs, writes out form fields, and blanks deleted text.

The structures are those of Microsoft's specification [MS-DOC], and keep its names.
"""

import io
import re
import struct
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby
from typing import NamedTuple

from sense_pipelines.sources.documents.inline import CHECKED, UNCHECKED, UNREAD_EQUATION, Look, mark
from sense_pipelines.sources.documents.office.prepared import (
    Prepared,
    StandIns,
    characters,
    compound_file,
    symbol_field,
)
from sense_pipelines.sources.documents.symbol_fonts import symbol_font

_MAIN = "WordDocument"
_WORD_97, _ENCRYPTED, _SECOND_TABLE, _COMPRESSED = 0xC1, 0x100, 0x200, 0x4000_0000
# Where the file's header gives the place of each structure in the table stream.
_STSH, _PLCF_BTE_CHPX, _STTBF_FFN, _CLX = 0xA2, 0xFA, 0x112, 0x1A2
# Character properties (sprms).
_DELETED, _VANISH, _DOUBLE_STRIKE, _SCRIPT, _STYLE = 0x0800, 0x083C, 0x2A53, 0x2A48, 0x4A30
_FONT, _SYMBOL, _DATA_OFFSET = 0x4A4F, 0x6A09, 0x6A03
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, 0, 3)
_PAGE_BYTES = 512
_FIELD = re.compile("\x13([^\x13-\x15]*)(?:\x14[^\x13-\x15]*)?\x15")
_NO_RESULT = 25

_Properties = dict[int, int]


class _Piece(NamedTuple):
    offset: int
    width: int
    """The bytes in each character."""
    text: str


def prepare(data: bytes, note: Callable[[str], None]) -> Prepared:
    with compound_file(file := io.BytesIO(data)) as streams:
        main = streams.openstream(_MAIN).read()
        if _u16(main, 2) < _WORD_97 or _u16(main, 0x0A) & _ENCRYPTED:
            return Prepared(data)
        table = streams.openstream("1Table" if _u16(main, 0x0A) & _SECOND_TABLE else "0Table").read()
        document = _Document(main, table, streams.openstream("Data").read() if streams.exists("Data") else b"")
        pieces, patched = list(document.pieces()), bytearray(main)
        stand_ins = StandIns("".join(piece.text for piece in pieces), note)
        for piece in pieces:
            for place, text in (document.marked(piece) | document.fields(piece)).items():
                stand_ins.overwrite(patched, piece.offset + place * piece.width, piece.width, text)
        streams.write_stream(_MAIN, bytes(patched))
    return Prepared(file.getvalue(), stand_ins=stand_ins.table())


class _Document:
    def __init__(self, main: bytes, table: bytes, data: bytes) -> None:
        self._main, self._table, self._data = main, table, data
        self._fonts, self._styles = dict(enumerate(self._read_fonts())), dict(self._character_styles())
        runs = sorted(self._runs())
        self._starts, self._run_properties = [start for start, _ in runs], [b"", *(packed for _, packed in runs)]
        self._properties = cache(self._resolve)

    def pieces(self) -> Iterator[_Piece]:
        clx = self._structure(_CLX)
        while clx[0] == 1:
            clx = clx[3 + _u16(clx, 1) :]
        count = (struct.unpack_from("<I", clx, 1)[0] - 4) // 12
        positions = struct.unpack_from(f"<{count + 1}I", clx, 5)
        for number in range(count):
            [offset] = struct.unpack_from("<I", clx, 5 + 4 * (count + 1) + 8 * number + 2)
            offset, width = ((offset - _COMPRESSED) // 2, 1) if offset & _COMPRESSED else (offset, 2)
            size = width * (positions[number + 1] - positions[number])
            yield _Piece(offset, width, characters(self._main[offset : offset + size], width))

    def marked(self, piece: _Piece) -> dict[int, str]:
        """The text for each place whose formatting changes its meaning. anydoc itself tells of a single strike."""
        found: dict[int, str] = {}
        for packed, places in groupby(range(len(piece.text)), lambda place: self._packed_at(piece, place)):
            properties = self._properties(packed)
            if (look := self._look(properties)) == Look():
                continue
            for place in places:
                character = chr(properties[_SYMBOL] >> 16) if _SYMBOL in properties else piece.text[place]
                if piece.width == 1 and "\x80" <= character < "\xa0":
                    character = character.encode("latin-1").decode("cp1252", "replace")
                if piece.text[place] >= " " or (look.hidden and character == "\r" and found.get(place - 1) == ""):
                    found[place] = mark(character, look)
        return found

    def fields(self, piece: _Piece) -> dict[int, str]:
        """The text for each place in the fields that show what the file does not hold as text."""
        found: dict[int, str] = {}
        for field in _FIELD.finditer(piece.text):
            properties = self._properties(self._packed_at(piece, field.end(1) - 1))
            if field[1].strip().startswith(("FORMCHECKBOX", "FORMDROPDOWN")) and _DATA_OFFSET in properties:
                text = _form_answer(self._data, properties[_DATA_OFFSET])
            else:
                text = UNREAD_EQUATION if field[1].strip().startswith("EMBED Equation") else symbol_field(field[1])
            if text:
                found |= dict.fromkeys(range(*field.span()), "")
                found[field.start()] = "" if self._look(properties).hidden and _DELETED in properties else text
        return found

    def _look(self, properties: _Properties) -> Look:
        font = properties[_SYMBOL] & 0xFFFF if _SYMBOL in properties else properties.get(_FONT, -1)
        return Look(
            raised=properties.get(_SCRIPT) == 1,
            lowered=properties.get(_SCRIPT) == 2,
            struck=bool(properties.get(_DOUBLE_STRIKE, 0) & 1),
            hidden=bool((properties.get(_VANISH, 0) | properties.get(_DELETED, 0)) & 1),
            font=self._fonts.get(font, ""),
        )

    def _packed_at(self, piece: _Piece, place: int) -> bytes:
        return self._run_properties[bisect_right(self._starts, piece.offset + place * piece.width)]

    def _resolve(self, packed: bytes) -> _Properties:
        own = dict(_sprms(packed))
        return dict(_sprms(self._styles.get(own.get(_STYLE, -1), b""))) | own

    def _structure(self, place: int) -> bytes:
        offset, size = struct.unpack_from("<II", self._main, place)
        return self._table[offset : offset + size]

    def _runs(self) -> Iterator[tuple[int, bytes]]:
        """The offset at which each run starts, and its packed properties."""
        index = self._structure(_PLCF_BTE_CHPX)
        pages = len(index) // 8
        for number in struct.unpack_from(f"<{pages}I", index, 4 * (pages + 1)) if pages else ():
            page = self._main[number * _PAGE_BYTES : (number + 1) * _PAGE_BYTES]
            for run, start in enumerate(struct.unpack_from(f"<{page[-1]}I", page)):
                place = 2 * page[4 * (page[-1] + 1) + run]
                yield start, page[place + 1 : place + 1 + page[place]] if place else b""

    def _read_fonts(self) -> Iterator[str]:
        fonts, place = self._structure(_STTBF_FFN), 4
        while place < len(fonts):
            end = place + 1 + fonts[place]
            yield symbol_font(characters(fonts[place + 40 : end], 2).partition("\0")[0])
            place = end

    def _character_styles(self) -> Iterator[tuple[int, bytes]]:
        if not (sheet := self._structure(_STSH)):
            return
        place, name_offset = 2 + _u16(sheet, 0), _u16(sheet, 4)
        for number in range(_u16(sheet, 2)):
            style = sheet[place + 2 : place + 2 + _u16(sheet, place)]
            place += 2 + len(style) + len(style) % 2
            if style and _u16(style, 2) & 0xF == 2:
                start = name_offset + 2 * _u16(style, name_offset) + 4
                yield number, style[start + 2 : start + 2 + _u16(style, start)]


def _sprms(packed: bytes) -> Iterator[tuple[int, int]]:
    place = 0
    while place + 2 < len(packed):
        size = _OPERAND_BYTES[(sprm := _u16(packed, place)) >> 13] or 1 + packed[place + 2]
        yield sprm, int.from_bytes(packed[place + 2 : place + 2 + size], "little")
        place += 2 + size


def _form_answer(data: bytes, offset: int) -> str:
    """The state of the check box, or the choice in the list, that the FFData at this offset describes."""
    stream = io.BytesIO(data)

    def number() -> int:
        return _u16(stream.read(2), 0)

    def text(terminator: int = 2) -> str:
        found = stream.read(2 * number()).decode("utf-16-le", "replace")
        stream.read(terminator)
        return found

    stream.seek(offset + _u16(data, offset + 4) + 4)
    flags, _max_length, _size, _name, default = number(), number(), number(), text(), number()
    result = default if (flags >> 2) & 0x1F == _NO_RESULT else (flags >> 2) & 0x1F
    if flags & 3 == 1:
        return CHECKED if result else UNCHECKED
    for _format_help_status_and_macros in range(5):
        text()
    _extended, count, _extra = number(), number(), number()
    return dict(enumerate(text(terminator=0) for _ in range(count))).get(result, "")


def _u16(data: bytes, offset: int) -> int:
    return int.from_bytes(data[offset : offset + 2], "little")
