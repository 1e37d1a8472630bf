"""Scans an OpenDocument spreadsheet's XML for its formats, formulas, errors and merged cells."""

import re
from dataclasses import replace
from itertools import product
from xml.etree.ElementTree import Element, ParseError, iterparse, parse
from zipfile import ZipFile

from sense_pipelines.sources.files.layout.rows import Mark
from sense_pipelines.sources.files.spreadsheets.number_formats import FRACTION, NumberFormat, parse_format
from sense_pipelines.sources.files.spreadsheets.ooxml import open_member
from sense_pipelines.sources.files.spreadsheets.scan import SheetScan, Style, check_extent, is_aggregate

CONTENT = "content.xml"
_OFFICE, _TABLE, _STYLE, _NUMBER = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "table", "style", "datastyle")
)
_WEIGHT = "{urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0}font-weight"
_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"


class OpenDocumentScanner:
    """Scans every sheet at once, since calamine loads them all on opening and must not meet one that is too large."""

    def __init__(self, archive: ZipFile, where: str) -> None:
        self._where = where
        self._formats: dict[str, NumberFormat] = {}
        self._styles: dict[str, Style] = {}
        self._sheets: dict[str, SheetScan] = {}
        if "styles.xml" in archive.namelist():
            with open_member(archive, "styles.xml") as xml:
                self._add_styles(parse(xml).getroot().find(f"{_OFFICE}styles"))
        scan, row, column_styles = SheetScan(), 0, list[tuple[int, str]]()
        with open_member(archive, CONTENT) as xml:
            for _, element in iterparse(xml):
                if element.tag == f"{_OFFICE}automatic-styles":
                    self._add_styles(element)
                elif element.tag == f"{_TABLE}table-column":
                    end = _count(element, "columns-repeated") + (column_styles[-1][0] if column_styles else 0)
                    column_styles.append((end, element.get(f"{_TABLE}default-cell-style-name", "")))
                elif element.tag == f"{_TABLE}table-row":
                    rows = range(row, row := row + _count(element, "rows-repeated"))
                    self._add_row(scan, element, rows, column_styles)
                    element.clear()
                elif element.tag == f"{_TABLE}table":
                    check_extent(*scan.extent, where)
                    self._sheets[element.get(f"{_TABLE}name", "")] = scan
                    scan, row, column_styles = SheetScan(), 0, []

    def has_values(self, sheet: str) -> bool:
        return sheet in self._sheets and self._sheets[sheet].cells > 0

    def scan(self, sheet: str) -> SheetScan:
        return self._sheets[sheet]

    def _add_styles(self, styles: Element | None) -> None:
        for one in () if styles is None else styles:
            if one.tag.startswith(_NUMBER):
                self._formats[one.get(f"{_STYLE}name", "")] = _number_format(one)
        for one in () if styles is None else styles.iterfind(f"{_STYLE}style"):
            style = self._styles.get(one.get(f"{_STYLE}parent-style-name", ""), Style())
            if (text := one.find(f"{_STYLE}text-properties")) is not None and text.get(_WEIGHT):
                style = replace(style, is_bold=text.get(_WEIGHT) in ("bold", "600", "700", "800", "900"))
            number = self._formats.get(one.get(f"{_STYLE}data-style-name", ""), style.number)
            self._styles[one.get(f"{_STYLE}name", "")] = replace(style, number=number)

    def _add_row(self, scan: SheetScan, row: Element, rows: range, column_styles: list[tuple[int, str]]) -> None:
        column = 0
        for cell in row:
            columns = range(column, column := column + _count(cell, "columns-repeated"))
            kind, formula = cell.get(f"{_OFFICE}value-type"), cell.get(f"{_TABLE}formula", "")
            if not (kind or formula):
                continue
            check_extent(rows.stop, columns.stop, self._where)
            default = next((name for end, name in column_styles if columns.start < end), "")
            style = self._style_of(cell, cell.get(f"{_TABLE}style-name", default))
            for position in product(rows, columns):
                scan.add(position, style)
                if cell.get(_CALC_TYPE) == "error":
                    scan.errors[position] = re.sub(r"^Err:\d+$", "#VALUE!", cell.findtext("{*}p") or "")
                elif not kind:
                    scan.uncalculated.append(position)
                if formula and is_aggregate(re.sub(r"^\w*:?=|[\[\]]|(?<=[\[:])\.", "", formula), position):
                    scan.mark(position, Mark.AGGREGATE)
            last = rows.start + _count(cell, "rows-spanned") - 1, columns.start + _count(cell, "columns-spanned") - 1
            if last != (rows.start, columns.start):
                scan.merged.append(((rows.start, columns.start), last))

    def _style_of(self, cell: Element, name: str) -> Style:
        style = self._styles.get(name, Style())
        if cell.get(f"{_OFFICE}value-type") == "percentage":
            return replace(style, number=NumberFormat(FRACTION))
        if currency := cell.get(f"{_OFFICE}currency"):
            return replace(style, number=NumberFormat(currency))
        return style


def _number_format(style: Element) -> NumberFormat:
    if style.tag == f"{_NUMBER}percentage-style":
        return NumberFormat(FRACTION)
    if symbol := style.findtext(f"{_NUMBER}currency-symbol"):
        return NumberFormat(symbol.strip())
    if (number := style.find(f"{_NUMBER}number")) is None:
        return NumberFormat()
    whole, decimals = (_digits(number.get(f"{_NUMBER}{name}")) for name in ("min-integer-digits", "decimal-places"))
    literal = "".join(one.text or "" for one in style.iterfind(f"{_NUMBER}text")).strip(" ()-")
    scaling = "," if number.get(f"{_NUMBER}display-factor") else ""
    code = "0" * max(whole, 1) + ("." + "0" * decimals if decimals else "") + scaling
    return parse_format(f'{code}"{literal}"' if literal else code)


def _digits(written: str | None) -> int:
    return int(written) if written and re.fullmatch("[0-9]{1,2}", written) else 0


def _count(element: Element, name: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", written := element.get(f"{_TABLE}number-{name}", "1")):
        raise ParseError(f"number-{name} is not a number")
    return int(written)
