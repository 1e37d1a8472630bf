"""Reads a PDF with PDFium, and converts it to Markdown page by page."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from sense_pipelines.sources.decoding import UnreadableFile
from sense_pipelines.sources.documents.markdown import Converted, one_line
from sense_pipelines.sources.documents.pdf.extraction import read_page
from sense_pipelines.sources.documents.pdf.layout import analyse_layout
from sense_pipelines.sources.documents.pdf.model import Bookmark, Page
from sense_pipelines.sources.isolation import quota

_PDFIUM = threading.Lock()  # It is not safe in two threads, even on different files.
_PAGES_LISTED = 10


def convert_pdf(data: bytes, note: Callable[[str], None]) -> Converted:
    with _PDFIUM, closing(_open(data)) as document:
        pages, unread = [], []
        for index in range(len(document)):
            page = _read_page(document, index)
            pages.append(page or Page())
            quota.credit(sum(len(word.text) + 1 for word in pages[-1].words))
            unread += [index + 1] if page is None else []
        bookmarks, title = list(_bookmarks(document)), one_line(document.get_metadata_value("Title"))
    if not any(page.words for page in pages):
        raise UnreadableFile(
            "it has no text layer, as a scan has none; run it through OCR" if unread else "it holds no text"
        )
    if unread:
        listed = ", ".join(map(str, unread[:_PAGES_LISTED])) + (", …" if len(unread) > _PAGES_LISTED else "")
        note(f"no text could be read on page{'s' if len(unread) > 1 else ''} {listed}; a scan needs OCR")
    return analyse_layout(pages, bookmarks, title)


def _open(data: bytes) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UnreadableFile("it needs a password; save a copy without one") from None
        raise UnreadableFile("it is damaged, cut short or not a PDF") from None


def _read_page(document: pdfium.PdfDocument, index: int) -> Page | None:
    """Returns None for a page that is damaged, or that shows something but has no text."""
    try:
        with closing(document[index]) as source:
            page = read_page(source)
            return page if page.words or not raw.FPDFPage_CountObjects(source) else None
    except pdfium.PdfiumError:
        return None


def _bookmarks(document: pdfium.PdfDocument) -> Iterator[Bookmark]:
    for entry in document.get_toc():
        if (target := entry.get_dest()) and (page := target.get_index()) is not None:
            yield Bookmark(page, entry.level, entry.get_title())
