"""Extracts a page's words with PDFium, in the order in which the file draws them."""

import ctypes
import math
import re
from contextlib import closing
from itertools import repeat
from typing import Any

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from numpy.typing import NDArray

from sense_pipelines.sources.documents.pdf import native
from sense_pipelines.sources.documents.pdf.graphics import read_rules, turned
from sense_pipelines.sources.documents.pdf.model import Page, Style, Word

_BOLD = re.compile(r"bold|black|heavy|demi|-medi(?:ital)?$|(?:cm|sf|ec)(?:ss)?bx|[-,.]bd?$", re.IGNORECASE)
_ITALIC = re.compile(r"ital|obli|(?:cm|sf|ec)(?:bx)?ti|-it$", re.IGNORECASE)
_MONOSPACE = re.compile(r"mono(?!type)|monl|courier|consol|menlo|(?:cm|sf|ec)(?:sl)?tt", re.IGNORECASE)
_ITALIC_FLAG, _BOLD_FLAG = 1 << 6, 1 << 18
_SPACES = [0, 9, 10, 13, 32, 0xA0, *range(0x2000, 0x200B), 0x202F, 0x3000]
# PDFium gives this for a hyphen that ends a line, and no line break after it.
_LINE_END_HYPHEN = 2
_SHIFT_POINTS = 0.6
_MIN_SATURATION = 60
_DIRECTION_SAMPLES = 40


def read_page(page: pdfium.PdfPage) -> Page:
    with closing(page.get_textpage()) as text_page:
        handle, count = native.address(text_page.raw), max(0, text_page.count_chars())
        codes = np.fromiter(map(native.char_code, repeat(handle), range(count)), np.uint32, count)
        shown = ~np.isin(codes, _SPACES)
        if not shown.any():
            return Page()
        angle = _direction(handle, np.flatnonzero(shown))
        origins = native.collect(native.char_origin, repeat(handle), range(count), shape=(count, 2), dtype=np.float64)
        heights = origins[:, 1] * math.cos(angle) - origins[:, 0] * math.sin(angle)
        joined = shown[1:] & shown[:-1] & (abs(np.diff(heights)) < _SHIFT_POINTS) & (codes[:-1] != _LINE_END_HYPHEN)
        starts, ends = np.flatnonzero(shown & ~np.r_[False, joined]), np.flatnonzero(shown & ~np.r_[joined, False])
        words = _words(handle, codes, origins, starts, ends, angle)
    _, bottom, _, top = turned(np.array([page.get_bbox()]), angle)[0].tolist()
    return Page(words, read_rules(page, angle), bottom, top)


def _matrices(handle: int, characters: list[int]) -> NDArray[Any]:
    shape = len(characters), 6
    return native.collect(native.char_matrix, repeat(handle), characters, shape=shape, dtype=np.float32, struct=True)


def _direction(handle: int, characters: NDArray[Any]) -> float:
    """The angle of most of the text, so that a turned page reads like any other."""
    matrices = _matrices(handle, characters[:: 1 + len(characters) // _DIRECTION_SAMPLES].tolist())
    angles, counts = np.unique(np.arctan2(matrices[:, 1], matrices[:, 0], dtype=float).round(6), return_counts=True)
    return float(angles[counts.argmax()])


def _words(
    handle: int, codes: NDArray[Any], origins: NDArray[Any], starts: NDArray[Any], ends: NDArray[Any], angle: float
) -> list[Word]:
    first, last = starts.tolist(), ends.tolist()
    matrices = _matrices(handle, first).astype(float)
    angles = np.arctan2(matrices[:, 1], matrices[:, 0])
    cos, sin, (x, y) = np.cos(angles), np.sin(angles), origins[starts].T
    sizes = np.fromiter(map(native.char_font_size, repeat(handle), first), float)
    sizes = abs(sizes * (matrices[:, 3] * cos - matrices[:, 2] * sin)).round(2)
    boxes = native.collect(native.char_box, repeat(handle), last, shape=(len(last), 4), dtype=np.float32, struct=True)
    rights = (boxes[:, 0::2] * cos[:, None]).max(axis=1) + (boxes[:, 1::2] * sin[:, None]).max(axis=1)
    text = "".join(map(chr, np.where(codes > 0x10FFFF, 0xFFFD, codes).tolist())).replace("\x02", "-")
    texts = [text[start : end + 1] for start, end in zip(first, last, strict=True)]
    if ((codes >= 0xD800) & (codes < 0xE000)).any():
        texts = [word.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for word in texts]
    columns = (
        texts,
        (x * cos + y * sin).tolist(),
        rights.tolist(),
        (y * cos - x * sin).tolist(),
        np.where(sizes > 0, sizes, 1.0).tolist(),
        _styles(list(map(native.char_object, repeat(handle), first))),
        (~np.isin(codes[starts - 1], [10, 13]) & np.isin(codes[starts - 1], _SPACES)).tolist(),
        range(len(first)),
        (np.degrees(angles - angle).round().astype(int) % 360).tolist(),
    )
    return list(map(Word._make, zip(*columns, strict=True)))


def _styles(objects: list[int]) -> list[Style]:
    distinct = list(dict.fromkeys(objects))
    fills = native.collect(native.object_fill, distinct, shape=(len(distinct), 4), dtype=np.int32)
    coloured = (np.ptp(fills[:, :3], axis=1) > _MIN_SATURATION).tolist()
    looks = list(
        zip(map(native.object_font, distinct), map(native.object_render_mode, distinct), coloured, strict=True)
    )
    styles = {look: _style(*look) for look in set(looks)}
    by_object = dict(zip(distinct, map(styles.__getitem__, looks), strict=True))
    return list(map(by_object.__getitem__, objects))


def _style(font_address: int, render_mode: int, coloured: bool) -> Style:
    font, buffer = ctypes.cast(font_address, raw.FPDF_FONT), ctypes.create_string_buffer(256)
    raw.FPDFFont_GetBaseFontName(font, buffer, len(buffer))
    name, flags = buffer.value.decode("latin-1").rpartition("+")[2], max(0, raw.FPDFFont_GetFlags(font))
    italic = bool(_ITALIC.search(name) or flags & _ITALIC_FLAG)
    # PDFium estimates the weight from the stems, and often gets it wrong: only the exact value for bold is trusted.
    bold = _BOLD.search(name) or flags & _BOLD_FLAG or raw.FPDFFont_GetWeight(font) == 700
    is_thickened = render_mode == raw.FPDF_TEXTRENDERMODE_FILL_STROKE
    return Style(bool(bold or is_thickened), italic, bool(_MONOSPACE.search(name)), coloured)
