"""Extracts the text of a PDF with PDFium, and converts it to Markdown page by page."""

import ctypes
import math
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import closing

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from sense_pipelines.sources.decoding import UnreadableFile
from sense_pipelines.sources.documents.markdown import Converted, join_blocks, one_line
from sense_pipelines.sources.documents.pdf_layout import Span, analyse_layout
from sense_pipelines.sources.isolation import quota
from sense_runtime.chunking.pages import page_mark

_PDFIUM = threading.Lock()  # It is not safe in two threads, even on different files.
# PDFium gives U+0002 for a hyphen that ends a line, and no line break after it.
_LINE = re.compile(r"[^\r\n\x02]+\x02?")
_WORD = re.compile(r"\S+")
# A gap of more than this many font sizes parts two cells.
_CELL_GAP = 1.0
_BULLET = re.compile(r"[^\w#%$€£]|\(?\w{1,2}[.)]")
_DEFAULT_TITLE = re.compile(r"|\(?(?:untitled|anonymous|unspecified).*|microsoft \w+ - .*|.*\.\w{3,4}", re.IGNORECASE)
_PAGES_LISTED = 10


def convert_pdf(data: bytes, note: Callable[[str], None]) -> Converted:
    with _PDFIUM, closing(_open(data)) as document:
        pages, unread = [], []
        for index in range(len(document)):
            spans = _read_page(document, index)
            pages.append(spans or [])
            quota.credit(sum(len(span.text) for span in spans or ()))
            unread += [index + 1] if spans is None else []
        metadata_title = one_line(document.get_metadata_value("Title"))
    if not any(pages):
        raise UnreadableFile(
            "it has no text layer, as a scan has none; run it through OCR" if unread else "it holds no text"
        )
    if unread:
        listed = ", ".join(map(str, unread[:_PAGES_LISTED])) + (", …" if len(unread) > _PAGES_LISTED else "")
        note(f"no text could be read on page{'s' if len(unread) > 1 else ''} {listed}; a scan needs OCR")
    laid_out, has_title = analyse_layout(pages)
    text = join_blocks(block for number, blocks in enumerate(laid_out, 1) for block in (page_mark(number), *blocks))
    return Converted(text, "" if has_title or _DEFAULT_TITLE.fullmatch(metadata_title) else metadata_title)


def _open(data: bytes) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UnreadableFile("it needs a password; save a copy without one") from None
        raise UnreadableFile("it is damaged, cut short or not a PDF") from None


def _read_page(document: pdfium.PdfDocument, index: int) -> list[Span] | None:
    """Returns None for a page that is damaged, or that shows something but has no text."""
    try:
        with closing(document[index]) as page, closing(page.get_textpage()) as characters:
            spans = list(_spans(characters.raw))
            return spans if spans or not raw.FPDFPage_CountObjects(page) else None
    except pdfium.PdfiumError:
        return None


def _spans(page: object) -> Iterator[Span]:
    """Yields spans in the file's own order, which is the reading order far more often than their positions are."""
    codes = (raw.FPDFText_GetUnicode(page, index) for index in range(raw.FPDFText_CountChars(page)))
    text = "".join(chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes)
    current: Span | None = None
    for line in _LINE.finditer(text):
        for word in _words(page, list(_WORD.finditer(text, *line.span()))):
            if current and _continues(current, word):
                current = current.joined(word)
            else:
                yield from [current] if current else []
                current = word
    yield from [current] if current else []


def _continues(span: Span, word: Span) -> bool:
    size = max(span.size, word.size)
    is_near = word.left - span.right <= _CELL_GAP * size or bool(_BULLET.fullmatch(span.text))
    return abs(word.baseline - span.baseline) < size / 2 and is_near


def _words(page: object, words: list[re.Match[str]]) -> Iterator[Span]:
    """Yields one line's words, measured along its direction, so that a rotated page reads like any other."""
    if not words:
        return
    matrix, box, x, y = raw.FS_MATRIX(), raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    raw.FPDFText_GetMatrix(page, words[0].start(), matrix)
    angle = math.atan2(matrix.b, matrix.a)
    cos, sin = math.cos(angle), math.sin(angle)
    size = abs(raw.FPDFText_GetFontSize(page, words[0].start())) * math.hypot(matrix.c, matrix.d) or 1.0
    for word in words:
        raw.FPDFText_GetCharOrigin(page, word.start(), x, y)
        raw.FPDFText_GetLooseCharBox(page, word.end() - 1, box)
        right = max(box.left * cos, box.right * cos) + max(box.top * sin, box.bottom * sin)
        text = word[0] if word[0].isascii() else word[0].encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        yield Span(text, x.value * cos + y.value * sin, right, y.value * cos - x.value * sin, size)
