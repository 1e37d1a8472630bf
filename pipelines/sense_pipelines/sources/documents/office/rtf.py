"""Prepares RTF for anydoc: marks its runs and headings, writes out form fields, and takes out deleted text."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from sense_pipelines.sources.documents.inline import CHECKED, UNCHECKED, Look, mark
from sense_pipelines.sources.documents.office.prepared import Prepared, symbol_field
from sense_pipelines.sources.documents.symbol_fonts import symbol_font

_TOKEN = re.compile(
    r"(?P<text>(?:[^\\{}]++|\\'[0-9a-fA-F]{2}|\\u-?\d{1,5} ?|\\[\\{}~_-]|\\e[nm]dash ?)++)"
    r"|\\(?P<word>[a-zA-Z]++)(?P<number>-?\d{1,10})? ?|\\?.",
    re.DOTALL,
)
_CHARACTER = re.compile(r"\\u(?P<point>-?\d+) ?(?:\\'..|\?)?|\\'(?P<byte>..)|\\?(?P<plain>[^\r\n])")
_FONT = re.compile(r"\\f(\d{1,10})(?:\\[a-z]++-?\d*+|\s|\{\\\*[^{}]*+\})++([^\\{};]++)[;{]")
_HEADING_STYLE = re.compile(r"\{\\s(\d{1,10})\\[^{};]*? (?:heading ([1-9])|title);\}", re.IGNORECASE)
# The text of these is not the document's.
_SETTINGS = {"fonttbl", "colortbl", "stylesheet", "info", "pict", "fldinst", "listtext", "pntext", "mmath", "sn", "sv"}
_BODIES = {"footnote", "shptxt"}
_CHECK_BOX, _DROP_DOWN, _NO_RESULT = 1, 2, 25
# Text that is moved by fewer half points has only been lined up with its neighbours.
_MIN_SHIFT = 4


@dataclass
class _Field:
    code: str = ""
    settings: dict[str, int] = field(default_factory=dict)
    entries: list[str] = field(default_factory=list)

    def answer(self) -> str:
        """What it shows and the file does not hold as text, as RTF."""
        result = self.settings.get("ffres", _NO_RESULT)
        result = self.settings.get("ffdefres", 0) if result == _NO_RESULT else result
        if self.settings.get("fftype") == _CHECK_BOX:
            return _escaped(CHECKED if result else UNCHECKED)
        if self.settings.get("fftype") == _DROP_DOWN:
            return dict(enumerate(self.entries)).get(result, "")
        return _escaped(symbol_field(self.code))


@dataclass
class _Group:
    look: Look = field(default_factory=Look)
    is_deleted: bool = False
    destination: str = ""
    """The control word that says what its text is for, unless it is the document's own."""
    field: _Field | None = None


def prepare(data: bytes, note: Callable[[str], None]) -> Prepared:
    return Prepared("".join(_Rewriter(data.decode("latin-1")).tokens()).encode("latin-1"))


class _Rewriter:
    def __init__(self, rtf: str) -> None:
        self._rtf = rtf
        self._fonts = {int(number): font for number, name in _FONT.findall(rtf) if (font := symbol_font(name))}
        self._outline_levels = {int(number): int(level or 1) - 1 for number, level in _HEADING_STYLE.findall(rtf)}
        self._groups = [_Group()]

    def tokens(self) -> Iterator[str]:
        position = 0
        while token := _TOKEN.match(self._rtf, position):
            position = token.end()
            if token["text"]:
                yield self._text(token["text"])
            elif token["word"] == "bin":
                position += max(int(token["number"] or 0), 0)
                yield self._rtf[token.start() : position]
            elif token["word"]:
                yield self._control(token[0], token["word"], int(token["number"] or 1))
            else:
                yield self._symbol(token[0])

    def _symbol(self, symbol: str) -> str:
        group = self._groups[-1]
        if symbol == "{":
            self._groups.append(replace(group))
        elif symbol == "\\*":
            group.destination = group.destination or "*"
        elif symbol == "}" and len(self._groups) > 1:
            self._groups.pop()
            if group.field is not None and group.field is not self._groups[-1].field and not group.is_deleted:
                return f"}}{{{group.field.answer()}}}"
        return symbol

    def _control(self, written: str, word: str, number: int) -> str:
        group = self._groups[-1]
        if word in _SETTINGS or word in _BODIES or word == "ffl":
            group.destination = "" if word in _BODIES else word
            group.look = Look() if word in _BODIES else group.look
        elif word == "field":
            group.field = _Field()
        elif word.startswith("ff") and group.field:
            group.field.settings[word] = number
        elif word == "fldrslt" and group.field and group.field.answer():
            group.is_deleted = True
        elif word in ("deleted", "plain"):
            group.is_deleted = word == "deleted" and number != 0
        elif word == "s" and number in self._outline_levels and not group.destination:
            return f"{written}\\outlinelevel{self._outline_levels[number]} "
        elif word == "par" and group.is_deleted:
            return "{}"
        group.look = self._look(group.look, word, number)
        return written

    def _look(self, look: Look, word: str, number: int) -> Look:
        """anydoc itself tells of struck-out text."""
        match word:
            case "plain":
                return Look()
            case "super" | "sub" | "nosupersub":
                return look._replace(raised=word == "super" and number != 0, lowered=word == "sub" and number != 0)
            case "up" | "dn" if number == 0 or number >= _MIN_SHIFT:
                return look._replace(raised=word == "up" and number > 0, lowered=word == "dn" and number > 0)
            case "v":
                return look._replace(hidden=number != 0)
            case "f":
                return look._replace(font=self._fonts.get(number, ""))
        return look

    def _text(self, text: str) -> str:
        group = self._groups[-1]
        if group.field and group.destination == "ffl":
            group.field.entries.append(text)
        elif group.field and group.destination == "fldinst":
            group.field.code += text
        if group.destination or not text.strip("\r\n") or (group.look == Look() and not group.is_deleted):
            return text
        if group.is_deleted or group.look.hidden:
            return "{}"
        if group.look.font:
            return _escaped(mark("".join(map(_character, _CHARACTER.finditer(text))), group.look))
        before, after = mark(" ", group.look).split(" ")
        return f"{_escaped(before)}{text}{_escaped(after)}"


def _character(written: re.Match[str]) -> str:
    return written["plain"] or chr(int(written["byte"], 16) if written["byte"] else int(written["point"]) % 0x10000)


def _escaped(text: str) -> str:
    units = text.encode("utf-16-be", "replace")
    points = (int.from_bytes(units[start : start + 2], signed=True) for start in range(0, len(units), 2))
    return text and "{\\uc0" + "".join(f"\\u{point} " for point in points) + "}"
