"""Scans an Excel 97-2003 workbook through xlrd, which gives its formats but not its formulas."""

import io
import struct

import xlrd
from xlrd.compdoc import CompDocError

from sense_pipelines.sources.files.spreadsheets.number_formats import parse_format
from sense_pipelines.sources.files.spreadsheets.scan import SheetScan, Style

_BOLD_WEIGHT = 600
# xlrd checks little, so damage surfaces as any of these.
_DAMAGE = (CompDocError, struct.error, AssertionError, LookupError, ArithmeticError, TypeError, ValueError)


class BiffScanner:
    def __init__(self, content: bytes) -> None:
        try:
            self._book = book = xlrd.open_workbook(
                file_contents=content, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
            )
            self._styles = [
                Style(
                    parse_format(book.format_map[style.format_key].format_str or ""),
                    book.font_list[style.font_index].weight >= _BOLD_WEIGHT,
                )
                for style in book.xf_list
            ]
        except _DAMAGE as error:
            raise xlrd.XLRDError(str(error)) from None
        self._sheets = {sheet.name: sheet for sheet in book.sheets()}

    def has_values(self, sheet: str) -> bool:
        return sheet in self._sheets and any(cell.value != "" for row in self._sheets[sheet].get_rows() for cell in row)

    def scan(self, sheet: str) -> SheetScan:
        found = self._sheets[sheet]
        scan = SheetScan(merged=[((top, left), (end - 1, stop - 1)) for top, end, left, stop in found.merged_cells])
        for row, cells in enumerate(found.get_rows()):
            for column, cell in enumerate(cells):
                if cell.value != "":
                    scan.add((row, column), next(iter(self._styles[cell.xf_index : cell.xf_index + 1]), None))
                if cell.ctype == xlrd.XL_CELL_ERROR:
                    scan.errors[row, column] = xlrd.error_text_from_code.get(cell.value, "#N/A")
        return scan
