"""Scans the XML of an xlsx or xlsm file, Strict or not, for its formats, formulas, errors and merged cells."""

import re
from collections.abc import Iterator
from posixpath import basename, dirname, join, normpath
from typing import IO
from xml.etree.ElementTree import Element, ParseError, iterparse, parse
from zipfile import BadZipFile, ZipFile

from sense_pipelines.sources.files.layout.rows import Mark, column_position
from sense_pipelines.sources.files.spreadsheets.number_formats import BUILT_IN, parse_format
from sense_pipelines.sources.files.spreadsheets.scan import REFERENCE, Position, Range, SheetScan, Style, is_aggregate

_SHARED_PART = re.compile(r"_rels/\.rels|xl/(?:_rels/)?[^/]+\.(?:xml|rels)")


def open_member(archive: ZipFile, name: str) -> IO[bytes]:
    try:
        return archive.open(name)
    except RuntimeError as error:  # How zipfile refuses encryption and unknown methods.
        raise BadZipFile(error) from None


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
        self._styles = self._read_styles() if "xl/styles.xml" in self._names else {}

    def has_values(self, sheet: str) -> bool:
        return any(len(cell) for _, cell in self.cells(sheet))

    def part_of(self, sheet: str) -> str:
        return self._stored(self._sheets.get(sheet, "").lstrip("/").lower())

    def open(self, name: str) -> IO[bytes]:
        return open_member(self._archive, name)

    def shared_parts(self) -> list[str]:
        """What a sheet's values may depend on: the list of sheets, the styles and the shared strings."""
        return [name for key, name in self._names.items() if _SHARED_PART.fullmatch(key)]

    def scan(self, sheet: str) -> SheetScan:
        scan, shared = SheetScan(), dict[str | None, bool]()
        for position, cell in self.cells(sheet, scan.merged):
            if not len(cell):
                continue
            scan.add(position, self._styles.get(cell.get("s", "")))
            has_formula = (formula := cell[0]).tag.endswith("}f")
            if cell.get("t") == "e":
                scan.errors[position] = cell.findtext("{*}v") or ""
            elif has_formula and cell.get("t") != "str" and not cell.findtext("{*}v"):
                scan.uncalculated.append(position)
            if has_formula:
                # A formula that was filled across is written out only in its first cell.
                if formula.text:
                    shared[formula.get("si")] = is_aggregate(formula.text, position)
                if shared.get(formula.get("si")):
                    scan.mark(position, Mark.AGGREGATE)
        for (top, left), (_, right) in self._table_ranges(sheet):
            for column in scan.columns.intersection(range(left, min(right + 1, scan.extent[1]))):
                scan.mark((top, column), Mark.EMPHASIS)
        return scan

    def _table_ranges(self, sheet: str) -> Iterator[Range]:
        """The ranges that are formatted as tables with a header."""
        part = self._sheets[sheet].lower()
        links = f"{dirname(part)}/_rels/{basename(part)}.rels".lstrip("/")
        for link in self._root(links) if links in self._names else ():
            target = normpath(join(dirname(part), link.get("Target", ""))).lstrip("/").lower()
            if link.get("Type", "").endswith("/table") and target in self._names:
                table = self._root(target)
                yield from _ranges(table) if table.get("headerRowCount") != "0" else ()

    def _stored(self, part: str) -> str:
        if part not in self._names:
            raise BadZipFile(f"it lacks {part or 'a sheet'}")
        return self._names[part]

    def _root(self, part: str) -> Element:
        with self.open(self._stored(part)) as xml:
            return parse(xml).getroot()

    def _read_styles(self) -> dict[str, Style]:
        styles = self._root("xl/styles.xml")
        codes = {str(number): code for number, code in BUILT_IN.items()}
        codes |= {one.get("numFmtId", ""): one.get("formatCode", "") for one in styles.iterfind("{*}numFmts/{*}numFmt")}
        bold = {
            str(number)
            for number, font in enumerate(styles.iterfind("{*}fonts/{*}font"))
            if any(one.get("val") not in ("0", "false") for one in font.iterfind("{*}b"))
        }
        return {
            str(number): Style(parse_format(codes.get(style.get("numFmtId", ""), "")), style.get("fontId") in bold)
            for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        }

    def cells(self, sheet: str, merged: list[Range] | None = None) -> Iterator[tuple[Position, Element]]:
        """A row or cell without a reference follows the one before it. Merged ranges are added to `merged`."""
        row = -1
        with self.open(self.part_of(sheet)) as xml:
            for _, element in iterparse(xml):
                if element.tag.endswith("}row"):
                    row, column = _row_number(element.get("r", str(row + 2))), -1
                    for cell in element:
                        reference = REFERENCE.fullmatch(cell.get("r", ""))
                        column = column_position(reference[1]) if reference else column + 1
                        yield (row, column), cell
                    element.clear()
                elif merged is not None and element.tag.endswith("}mergeCell"):
                    merged += _ranges(element)


def _ranges(element: Element) -> list[Range]:
    """The range that an element refers to, if it is valid."""
    ends = REFERENCE.findall(element.get("ref", ""))
    corners = [(int(digits) - 1, column_position(letters)) for letters, digits in ends]
    return [(corners[0], corners[-1])] if corners else []


def _row_number(written: str) -> int:
    if not re.fullmatch(r"\d{1,9}", written.strip()):
        raise ParseError("a row's number is not a number")
    return int(written) - 1
