"""Reads from an xlsx file's XML what calamine does not report: errors, formulas with no result, and leading zeros."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from posixpath import dirname, join, normpath
from xml.etree.ElementTree import Element, iterparse, parse
from zipfile import ZipFile

Position = tuple[int, int]
"""A row and a column, from 0."""

_REFERENCE = re.compile(r"([A-Z]+)(\d+)")
_ZERO_PADDED = re.compile(r"00+")


@dataclass
class Marks:
    errors: dict[Position, str] = field(default_factory=dict)
    widths: dict[Position, int] = field(default_factory=dict)
    """The digits shown of a number whose format is such as `00000`."""
    uncalculated: list[Position] = field(default_factory=list)
    last_row: int = 0
    last_column: int = 0


class WorkbookXml:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._names = {name.replace("\\", "/").lower(): name for name in archive.namelist()}
        book = "xl/workbook.xml"
        links = {link.get("Id"): link for link in self._root("xl/_rels/workbook.xml.rels")}
        targets = {key: normpath(join("/", dirname(book), link.get("Target", ""))) for key, link in links.items()}
        self._sheets = {
            sheet.get("name"): targets[value]
            for sheet in self._root(book).iterfind("{*}sheets/{*}sheet")
            for key, value in sheet.items()
            if key.endswith("}id")
        }
        self._widths = self._padded_styles() if "xl/styles.xml" in self._names else {}

    def has_values(self, sheet: str) -> bool:
        return any(len(cell) for _, cell in self._cells(sheet))

    def marks(self, sheet: str) -> Marks:
        marks = Marks()
        for position, cell in self._cells(sheet):
            if not len(cell):
                continue
            marks.last_row, marks.last_column = position[0], max(marks.last_column, position[1])
            if cell.get("t") == "e":
                marks.errors[position] = cell.findtext("{*}v") or ""
            elif cell[0].tag.endswith("}f") and cell.get("t") != "str" and not cell.findtext("{*}v"):
                marks.uncalculated.append(position)
            elif width := self._widths.get(cell.get("s", "")):
                marks.widths[position] = width
        return marks

    def _root(self, part: str) -> Element:
        with self._archive.open(self._names[part]) as xml:
            return parse(xml).getroot()

    def _padded_styles(self) -> dict[str, int]:
        styles = self._root("xl/styles.xml")
        codes = {one.get("numFmtId"): one.get("formatCode", "") for one in styles.iterfind("{*}numFmts/{*}numFmt")}
        used = (codes.get(style.get("numFmtId"), "") for style in styles.iterfind("{*}cellXfs/{*}xf"))
        return {str(number): len(code) for number, code in enumerate(used) if _ZERO_PADDED.fullmatch(code)}

    def _cells(self, sheet: str) -> Iterator[tuple[Position, Element]]:
        """A row or cell without a reference follows the one before it."""
        row = -1
        with self._archive.open(self._names[self._sheets[sheet].lstrip("/").lower()]) as xml:
            for _, element in iterparse(xml):
                if element.tag.endswith("}row"):
                    row, column = int(element.get("r", row + 2)) - 1, -1
                    for cell in element:
                        reference = _REFERENCE.fullmatch(cell.get("r", ""))
                        column = _column_number(reference[1]) if reference else column + 1
                        yield (row, column), cell
                    element.clear()


def _column_number(letters: str) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1
