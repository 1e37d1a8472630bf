"""Reads from an xlsx file's XML what calamine does not report: errors, formulas with no result, and leading zeros."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from posixpath import dirname, join, normpath
from typing import IO
from xml.etree.ElementTree import Element, ParseError, iterparse, parse
from zipfile import BadZipFile, ZipFile

from sense_pipelines.sources.isolation import quota

Position = tuple[int, int]
"""A row and a column, from 0."""
Range = tuple[Position, Position]
"""Its first and last cell."""

_REFERENCE = re.compile(r"([A-Z]{1,9})(\d{1,9})")
_ZERO_PADDED = re.compile(r"00+")
_SHARED_PART = re.compile(r"_rels/\.rels|xl/(?:_rels/)?[^/]+\.(?:xml|rels)")
# A cell takes as long to read as this many bytes of a CSV file.
_BYTES_PER_CELL = 20


@dataclass
class SheetScan:
    errors: dict[Position, str] = field(default_factory=dict)
    widths: dict[Position, int] = field(default_factory=dict)
    """The digits shown of a number whose format is such as `00000`."""
    uncalculated: list[Position] = field(default_factory=list)
    merged: list[Range] = field(default_factory=list)
    rows: set[int] = field(default_factory=set)
    """The rows that hold a value."""
    columns: set[int] = field(default_factory=set)
    cells: int = 0

    @property
    def extent(self) -> tuple[int, int]:
        return max(self.rows, default=0) + 1, max(self.columns, default=0) + 1


class WorkbookXml:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._names = {name.replace("\\", "/").lower(): name for name in archive.namelist()}
        book = "xl/workbook.xml"
        links = {link.get("Id"): link for link in self._root("xl/_rels/workbook.xml.rels")}
        targets = {key: normpath(join("/", dirname(book), link.get("Target", ""))) for key, link in links.items()}
        self._sheets = {
            sheet.get("name"): targets.get(value, "")
            for sheet in self._root(book).iterfind("{*}sheets/{*}sheet")
            for key, value in sheet.items()
            if key.endswith("}id")
        }
        self._widths = self._padded_styles() if "xl/styles.xml" in self._names else {}

    def has_values(self, sheet: str) -> bool:
        return any(len(cell) for _, cell in self.cells(sheet))

    def part_of(self, sheet: str) -> str:
        return self._stored(self._sheets.get(sheet, "").lstrip("/").lower())

    def open(self, name: str) -> IO[bytes]:
        try:
            return self._archive.open(name)
        except RuntimeError as error:  # How zipfile refuses encryption and unknown methods.
            raise BadZipFile(error) from None

    def shared_parts(self) -> list[str]:
        """What a sheet's values may depend on: the list of sheets, the styles and the shared strings."""
        return [name for key, name in self._names.items() if _SHARED_PART.fullmatch(key)]

    def scan(self, sheet: str) -> SheetScan:
        scan = SheetScan()
        for position, cell in self.cells(sheet, scan.merged):
            if not len(cell):
                continue
            scan.rows.add(position[0])
            scan.columns.add(position[1])
            scan.cells += 1
            quota.credit(_BYTES_PER_CELL)
            if cell.get("t") == "e":
                scan.errors[position] = cell.findtext("{*}v") or ""
            elif cell[0].tag.endswith("}f") and cell.get("t") != "str" and not cell.findtext("{*}v"):
                scan.uncalculated.append(position)
            elif width := self._widths.get(cell.get("s", "")):
                scan.widths[position] = width
        return scan

    def _stored(self, part: str) -> str:
        if part not in self._names:
            raise BadZipFile(f"it lacks {part or 'a sheet'}")
        return self._names[part]

    def _root(self, part: str) -> Element:
        with self.open(self._stored(part)) as xml:
            return parse(xml).getroot()

    def _padded_styles(self) -> dict[str, int]:
        styles = self._root("xl/styles.xml")
        codes = {one.get("numFmtId"): one.get("formatCode", "") for one in styles.iterfind("{*}numFmts/{*}numFmt")}
        used = (codes.get(style.get("numFmtId"), "") for style in styles.iterfind("{*}cellXfs/{*}xf"))
        return {str(number): len(code) for number, code in enumerate(used) if _ZERO_PADDED.fullmatch(code)}

    def cells(self, sheet: str, merged: list[Range] | None = None) -> Iterator[tuple[Position, Element]]:
        """A row or cell without a reference follows the one before it. Merged ranges are added to `merged`."""
        row = -1
        with self.open(self.part_of(sheet)) as xml:
            for _, element in iterparse(xml):
                if element.tag.endswith("}row"):
                    row, column = _row_number(element.get("r", str(row + 2))), -1
                    for cell in element:
                        reference = _REFERENCE.fullmatch(cell.get("r", ""))
                        column = _column_number(reference[1]) if reference else column + 1
                        yield (row, column), cell
                    element.clear()
                elif merged is not None and element.tag.endswith("}mergeCell"):
                    ends = _REFERENCE.findall(element.get("ref", ""))
                    corners = [(int(digits) - 1, _column_number(letters)) for letters, digits in ends]
                    merged += [(corners[0], corners[-1])] if corners else []


def _row_number(written: str) -> int:
    if not re.fullmatch(r"\d{1,9}", written.strip()):
        raise ParseError("a row's number is not a number")
    return int(written) - 1


def _column_number(letters: str) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1
