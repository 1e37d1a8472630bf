"""Converts DOCX to Markdown. It walks the XML, since python-docx's text lacks insertions and content controls."""

import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby

import docx
from docx.document import Document
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.exceptions import OpcError
from docx.oxml.exceptions import XmlchemyError
from docx.oxml.parser import parse_xml
from lxml import etree
from lxml.etree import _Element as Element

from sense_pipelines.sources.decoding import UnreadableFile
from sense_pipelines.sources.documents import markdown
from sense_pipelines.sources.documents.markdown import Converted, join_blocks, one_line, paragraph
from sense_pipelines.sources.isolation import quota
from sense_runtime.limits import Limit

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_NAMESPACES = {None: _W[1:-1], "w": _W[1:-1]}
_MATH_TEXT = "{http://schemas.openxmlformats.org/officeDocument/2006/math}t"
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
# Deleted or moved text, the second copy of a drawing, and properties, whose tab stops are not tabs.
_NOT_SHOWN = {f"{_W}del", f"{_W}moveFrom", _FALLBACK, f"{_W}pPr"}
_CHARACTERS = {f"{_W}tab": " ", f"{_W}ptab": " ", f"{_W}br": "\n", f"{_W}cr": "\n", f"{_W}noBreakHyphen": "-"}
_NOTES = {"footnote": RELATIONSHIP_TYPE.FOOTNOTES, "endnote": RELATIONSHIP_TYPE.ENDNOTES}
_NOTE_MARKS = {f"{_W}footnoteReference": "", f"{_W}endnoteReference": "e"}
_HEADING_STYLE = re.compile(r"title|heading (\d)")
_LEVELS = 9
_MAX_COLUMNS = 64
# Word's XML packs to about a tenth of its size.
_TYPICAL_COMPRESSION = 10
# A long generated table of like cells packs about 120 times.
_MAX_COMPRESSION = 300
_ALWAYS_UNPACKED_BYTES = 20_000_000
# A paragraph takes as long to read as this many characters.
_CHARS_PER_PARAGRAPH = 50
# python-docx checks little, so a missing part or attribute fails in whatever way it happens to.
_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, AttributeError, TypeError)


def convert_docx(data: bytes) -> Converted:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check_size(archive.infolist(), len(data))
        converter = _Converter(docx.Document(io.BytesIO(data)))
    except (*_ERRORS, OpcError, XmlchemyError, etree.LxmlError):
        raise UnreadableFile("it is damaged, cut short or not a Word document") from None
    return converter.convert()


def _check_size(parts: list[zipfile.ZipInfo], packed: int) -> None:
    if sum(part.file_size for part in parts) > _TYPICAL_COMPRESSION * Limit.DOCUMENT_MB.get() * 1e6:
        raise UnreadableFile(f"it unpacks to over {_TYPICAL_COMPRESSION} times the limit ({Limit.DOCUMENT_MB.setting})")
    markup = sum(part.file_size for part in parts if part.filename.endswith(".xml"))
    if markup > max(_ALWAYS_UNPACKED_BYTES, _MAX_COMPRESSION * packed):
        raise UnreadableFile(f"it unpacks to {markup / 1e6:,.0f} MB, which is over {_MAX_COMPRESSION} times its size")


class _Converter:
    def __init__(self, document: Document) -> None:
        """Opens every part that is read, so that an error here is the file's and a later one is not."""
        self._document = document
        [self._body] = document.element.findall(f"{_W}body")[:1]
        self._styles = {style.get(f"{_W}styleId"): style for style in document.styles.element.iter(f"{_W}style")}
        self._numbering = self._related_xml(RELATIONSHIP_TYPE.NUMBERING)
        self._note_parts = {kind: self._related_xml(relationship) for kind, relationship in _NOTES.items()}
        self._item_counts: Counter[tuple[str, int]] = Counter()
        self._heading_offset = 0

    def convert(self) -> Converted:
        paragraphs = (one for one in _descendants(self._body, "p") if _with_time_credited(_text(one)).strip())
        levels = [level for one in paragraphs if (level := self._heading_level(one)) is not None]
        # Under a title, or as one of several, a top heading does not stand for the whole document.
        self._heading_offset = int(sum(level <= 1 for level in levels) > 1)
        has_title = bool(levels) and levels[0] + self._heading_offset <= 1
        return Converted(join_blocks([*self._blocks(self._body), *self._notes()]), "" if has_title else self._title())

    def _title(self) -> str:
        with suppress(etree.LxmlError):
            if (properties := self._related_xml(RELATIONSHIP_TYPE.CORE_PROPERTIES)) is not None:
                return one_line(properties.findtext("{*}title") or "")
        return ""

    def _blocks(self, parent: Element) -> Iterator[str]:
        for is_item, run in groupby(self._markdown_blocks(parent), lambda part: part[0]):
            yield ("\n" if is_item else "\n\n").join(text for _, text in run if text)

    def _markdown_blocks(self, parent: Element) -> Iterator[tuple[bool, str]]:
        """Yields whether each block is a list item, and its Markdown."""
        for element in _descendants(parent, "p", "tbl"):
            if element.tag == f"{_W}tbl":
                yield False, markdown.table(self._rows(element))
                continue
            if not len(element):
                yield False, ""
                continue
            text = _text(element)
            if (level := self._heading_level(element)) is not None:
                yield False, markdown.heading(max(1, level + self._heading_offset), text)
            elif text and (item := self._list_marker(element)):
                yield True, markdown.list_item(*item, text)
            else:
                yield False, paragraph(text)
            for box in _descendants(element, "txbxContent"):
                yield from self._markdown_blocks(box)

    def _rows(self, element: Element) -> list[list[str]]:
        """A table's cells as text. A cell that spans rows is repeated in each, so that every row reads on its own.

        Only the rows and columns in which a cell starts are laid out, so a huge span costs nothing.
        """
        rows: list[list[str]] = []
        for row in _descendants(element, "tr"):
            cells = [""] * _number(row, "trPr/gridBefore", 0)
            for cell in _descendants(row, "tc"):
                text = _with_time_credited("\n".join(_text(one) for one in cell.iter(f"{_W}p") if _is_shown(one)))
                if _value(cell, "tcPr/vMerge") in ("", "continue") and rows and len(cells) < len(rows[-1]):
                    text = text.strip() or markdown.spanned_text(rows[-1][len(cells)])
                cells += [text, *[""] * (_number(cell, "tcPr/gridSpan", 1) - 1)]
            rows.append(cells)
        return rows

    def _heading_level(self, element: Element) -> int | None:
        """0 for the title, 1 and up for a heading. Built-in styles have English names in every language of Word."""
        for one in self._style_chain(element):
            name = (_value(one, "name") or "").lower()
            if match := _HEADING_STYLE.fullmatch(name):
                return int(match[1] or 0)
            if _value(one, "pPr/outlineLvl") is not None:
                return level + 1 if (level := _number(one, "pPr/outlineLvl", _LEVELS)) < _LEVELS else None
        return None

    def _list_marker(self, element: Element) -> tuple[str, int] | None:
        """The marker and depth of an item of a list."""
        holder = next((one for one in self._style_chain(element) if _value(one, "pPr/numPr/numId")), None)
        if holder is None or (list_id := _value(holder, "pPr/numPr/numId") or "0") == "0":
            return None
        depth = min(_number(holder, "pPr/numPr/ilvl", 0), _LEVELS)
        self._item_counts[list_id, depth] += 1
        for deeper in range(depth + 1, _LEVELS):
            self._item_counts[list_id, deeper] = 0
        return f"{self._item_counts[list_id, depth]}." if self._is_numbered(list_id, depth) else "-", depth

    def _is_numbered(self, list_id: str, depth: int) -> bool:
        if self._numbering is None or not list_id.isdecimal():
            return False
        abstract = _value(self._numbering, f"num[@w:numId='{list_id}']/abstractNumId") or ""
        path = f"abstractNum[@w:abstractNumId='{abstract}']/lvl[@w:ilvl='{depth}']/numFmt"
        return abstract.isdecimal() and _value(self._numbering, path) not in (None, "bullet", "none")

    def _style_chain(self, element: Element) -> list[Element]:
        """A paragraph, its style, and the styles that this is based on."""
        chain, name = [element], _value(element, "pPr/pStyle")
        while (style := self._styles.get(name)) is not None and style not in chain:
            chain.append(style)
            name = _value(style, "basedOn")
        return chain

    def _notes(self) -> Iterator[str]:
        for kind, part in self._note_parts.items():
            for note in [] if part is None else part.iter(f"{_W}{kind}"):
                if text := " ".join(map(_text, note.iter(f"{_W}p"))).strip():
                    yield paragraph(f"[^{_NOTE_MARKS[f'{_W}{kind}Reference']}{note.get(f'{_W}id')}] {text}")

    def _related_xml(self, relationship: str) -> Element | None:
        main = self._document.part
        related = (one for one in (*main.rels.values(), *main.package.rels.values()) if one.reltype == relationship)
        return next((parse_xml(one.target_part.blob) for one in related), None)


def _descendants(parent: Element, *names: str) -> Iterator[Element]:
    """The nearest descendants of these names, through content controls and other wrappers."""
    tags = [_W + name for name in names]
    for child in parent:
        if child.tag in tags:
            yield child
        elif child.tag not in _NOT_SHOWN:
            yield from _descendants(child, *names)


def _with_time_credited(text: str) -> str:
    quota.credit(len(text) + _CHARS_PER_PARAGRAPH if text else 0)
    return text


def _is_shown(element: Element) -> bool:
    return not any(parent.tag in _NOT_SHOWN for parent in element.iterancestors())


def _text(element: Element) -> str:
    """The text of a paragraph, without its text boxes."""
    if element.tag in (f"{_W}t", _MATH_TEXT):
        return element.text or ""
    if element.tag in _NOTE_MARKS:
        return f"[^{_NOTE_MARKS[element.tag]}{element.get(f'{_W}id')}]"
    if element.tag in _NOT_SHOWN or element.tag == f"{_W}txbxContent":
        return ""
    return _CHARACTERS.get(str(element.tag)) or "".join(map(_text, element))


def _value(element: Element, path: str) -> str | None:
    """The `val` of the descendant at `path`: empty if it has none, and None if there is no such descendant."""
    found = element.find(path, _NAMESPACES)
    return None if found is None else found.get(f"{_W}val", "")


def _number(element: Element, path: str, default: int) -> int:
    value = _value(element, path) or ""
    return min(int(value[:9]), _MAX_COLUMNS) if value.isdecimal() else default
