"""Reads the sheets of a workbook as rows of text, so that the rules for CSV files find and type their tables."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum
from xlrd import XLRDError

from sense_pipelines.sources.base import SourceFile
from sense_pipelines.sources.files.layout.grid import Cells
from sense_pipelines.sources.files.spreadsheets.biff import BiffScanner
from sense_pipelines.sources.files.spreadsheets.ooxml import WorkbookXml
from sense_pipelines.sources.files.spreadsheets.opendocument import CONTENT, OpenDocumentScanner
from sense_pipelines.sources.files.spreadsheets.scan import Scanner, SheetScan, check_extent
from sense_pipelines.sources.files.spreadsheets.sheet import Sheet
from sense_pipelines.sources.files.spreadsheets.sparse import compact, is_sparse
from sense_pipelines.sources.signatures import OLD_OFFICE
from sense_runtime.errors import SenseError
from sense_runtime.limits import Limit
from sense_runtime.text.budget import counted


class Workbook:
    def __init__(self, book: CalamineWorkbook, scanner: Scanner, where: str) -> None:
        self._book = book
        self._scanner = scanner
        self._where = where
        sheets = (one for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet)
        used = [one for one in sheets if scanner.has_values(one.name)]
        self.sheets = [one.name for one in used if one.visible == SheetVisibleEnum.Visible]
        """The sheets that are visible and not empty."""
        self.hidden = [one.name for one in used if one.visible != SheetVisibleEnum.Visible]

    def place(self, sheet: str) -> str:
        return f"{self._where}, sheet '{sheet}'"

    def note_hidden(self, notes: list[str]) -> None:
        notes += [f"{self.place(sheet)}: left out, because it is hidden." for sheet in self.hidden]

    def cells(self, name: str, notes: list[str]) -> Cells:
        where = self.place(name)
        with _parse_errors(where):
            scan = self._scanner.scan(name)
            check_extent(*scan.extent, where)
            sheet = self._load(name, scan)
        if scan.uncalculated:
            notes.append(
                f"{where}: {counted(len(scan.uncalculated), 'formula')} with no saved result, the first in row "
                f"{scan.uncalculated[0][0] + 1}, loaded as null. Open and save the file in a spreadsheet program."
            )
        return sheet.cells(where)

    def _load(self, name: str, scan: SheetScan) -> Sheet:
        if not (isinstance(self._scanner, WorkbookXml) and is_sparse(scan)):
            return Sheet(self._book.get_sheet_by_name(name), scan, range(sys.maxsize), range(sys.maxsize))
        dense, rows, columns = compact(self._scanner, name, scan)
        return Sheet(CalamineWorkbook.from_filelike(dense).get_sheet_by_name(name), scan, rows, columns)


@contextmanager
def open_workbook(file: SourceFile, where: str) -> Iterator[Workbook]:
    # Given a path, calamine would go by its extension, and a cached file has none.
    with file.path.open("rb") as stream:
        with _parse_errors(where):
            scanner = _scanner(stream, where)
            stream.seek(0)
            workbook = Workbook(CalamineWorkbook.from_filelike(stream), scanner, where)
        yield workbook


def _scanner(stream: IO[bytes], where: str) -> Scanner:
    if stream.read(len(OLD_OFFICE)) == OLD_OFFICE:
        return BiffScanner(OLD_OFFICE + stream.read())
    archive = ZipFile(stream)
    size = sum(member.file_size for member in archive.infolist())
    Limit.UNPACKED_MB.check(size / 1e6, f"The unpacked size of {where} in MB")
    return OpenDocumentScanner(archive, where) if CONTENT in archive.namelist() else WorkbookXml(archive)


@contextmanager
def _parse_errors(where: str) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, CalamineError, EOFError, ParseError, XLRDError, ZlibError) as error:
        raise SenseError(
            f"{where} cannot be read: it is damaged, or is not xlsx, xls or ods, or has a password ({error}). "
            "Save it again as xlsx, without a password."
        ) from None
