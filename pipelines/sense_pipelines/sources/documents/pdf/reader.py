"""Reads a PDF, or a picture of text, and converts it to Markdown page by page."""

import io
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

import pypdfium2 as pdfium
import pypdfium2.raw as raw
from PIL import Image, ImageOps, ImageSequence

from sense_pipelines.sources.decoding import UnreadableFile
from sense_pipelines.sources.documents.markdown import Converted, one_line
from sense_pipelines.sources.documents.pdf.extraction import read_page
from sense_pipelines.sources.documents.pdf.layout import analyse_layout
from sense_pipelines.sources.documents.pdf.model import Bookmark, Page
from sense_pipelines.sources.documents.pdf.ocr import MAX_PIXELS, recognise
from sense_pipelines.sources.isolation import quota
from sense_pipelines.sources.scans import INSTALL_OCR, has_ocr

_PDFIUM = threading.Lock()  # It is not safe in two threads, even on different files.
_PAGES_LISTED = 10
# No scan of text is smaller. A file that claims more pages than this allows for shows one picture again and again.
_MIN_SCAN_BYTES = 1_000


def convert_pdf(data: bytes, note: Callable[[str], None]) -> Converted:
    with _PDFIUM, closing(_open(data)) as document:
        document.init_forms()
        read = [_read_page(document, index) for index in range(len(document))]
        pages = [page or Page() for page in read]
        scans = [index for index, page in enumerate(pages) if page.is_scan]
        recognised = []
        for index in scans[: 1 + len(data) // _MIN_SCAN_BYTES] if has_ocr() else []:
            if (found := recognise(_picture(document, index))).words:
                pages[index] = found
                recognised.append(index)
        bookmarks, title = list(_bookmarks(document)), one_line(document.get_metadata_value("Title"))
    if not any(page.words for page in pages):
        is_unread = scans and not has_ocr()
        raise UnreadableFile(
            f"it has no text layer, as a scan has none; {INSTALL_OCR}" if is_unread else "it holds no text"
        )
    if recognised:
        note(f"OCR read {_listed(recognised)}, so the text may have errors")
    if unread := sorted({*scans} - {*recognised}):
        note(f"no text could be read on {_listed(unread)}" + ("" if has_ocr() else f"; {INSTALL_OCR}"))
    if damaged := [index for index, page in enumerate(read) if page is None]:
        note(f"the file is damaged, and {_listed(damaged)} could not be read")
    return analyse_layout(pages, bookmarks, title)


def convert_image(data: bytes, note: Callable[[str], None]) -> Converted:
    """Each page of a TIFF file is a page. Of an animation, only the first frame is read."""
    if not has_ocr():
        raise UnreadableFile(f"it is a picture; {INSTALL_OCR}")
    pages = list(map(recognise, _frames(data)))
    if not any(page.words for page in pages):
        raise UnreadableFile("it holds no text")
    note("OCR read it, so the text may have errors")
    return analyse_layout(pages)


def _frames(data: bytes) -> Iterator[Image.Image]:
    try:
        with Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "TIFF", "BMP", "WEBP"]) as image:
            count = 1 + len(data) // _MIN_SCAN_BYTES if image.format == "TIFF" else 1
            for _, frame in zip(range(count), ImageSequence.Iterator(image), strict=False):
                upright = ImageOps.exif_transpose(frame).convert("RGBA")
                upright.thumbnail((MAX_PIXELS, MAX_PIXELS))
                yield Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        raise UnreadableFile("it is damaged, too large or not a picture") from None


def _listed(indices: Sequence[int]) -> str:
    numbers = ", ".join(str(index + 1) for index in indices[:_PAGES_LISTED])
    return f"page{'s' if indices[1:] else ''} {numbers}{', …' if indices[_PAGES_LISTED:] else ''}"


def _open(data: bytes) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UnreadableFile("it needs a password; save a copy without one") from None
        raise UnreadableFile("it is damaged, cut short or not a PDF") from None


def _read_page(document: pdfium.PdfDocument, index: int) -> Page | None:
    """Returns None for a page that is damaged."""
    try:
        with closing(document[index]) as source:
            page = read_page(source)
    except pdfium.PdfiumError:
        return None
    quota.credit(sum(len(word.text) + 1 for word in page.words))
    return page


def _picture(document: pdfium.PdfDocument, index: int) -> Image.Image:
    with closing(document[index]) as page, closing(page.render(scale=MAX_PIXELS / max(page.get_size()))) as bitmap:
        picture: Image.Image = bitmap.to_pil().copy()
        return picture


def _bookmarks(document: pdfium.PdfDocument) -> Iterator[Bookmark]:
    for entry in document.get_toc():
        if (target := entry.get_dest()) and (page := target.get_index()) is not None:
            yield Bookmark(page, entry.level, entry.get_title())
