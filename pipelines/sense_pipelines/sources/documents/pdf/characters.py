"""A page's characters as PDFium gives them, and the words that they make."""

import math
from itertools import repeat
from typing import Any

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray

from sense_pipelines.sources.documents.pdf import native
from sense_pipelines.sources.documents.pdf.bidi import has_right_to_left, visual_order
from sense_pipelines.sources.documents.pdf.fonts import Font, read_font
from sense_pipelines.sources.documents.pdf.graphics import turned
from sense_pipelines.sources.documents.pdf.model import Word

_BREAKS = [0, 10, 13]
_SPACES = [9, 32, 0xA0, *range(0x2000, 0x200B), 0x202F, 0x3000]
# PDFium gives this for a hyphen that ends a line, and no line break after it.
_LINE_END_HYPHEN = 2
_SHIFT_POINTS = 0.6
# In font sizes.
_WORD_GAP = 0.17
_MIN_SATURATION = 60
_DIRECTION_SAMPLES = 40


class Characters:
    """They are in the file's order, except that a line with right-to-left text is in the order of its positions."""

    def __init__(self, text_page: pdfium.PdfTextPage) -> None:
        self._handle, count = native.address(text_page.raw), max(0, text_page.count_chars())
        self._indices: NDArray[Any] = np.arange(count)
        codes = np.fromiter(map(native.char_code, repeat(self._handle), range(count)), np.uint32, count)
        self._codes: NDArray[Any] = np.where(codes > 0x10FFFF, 0xFFFD, codes)
        self.shown = ~np.isin(self._codes, _BREAKS + _SPACES)
        self.angle = self._direction()
        x, y = native.collect(native.char_origin, repeat(self._handle), range(count), shape=(count, 2), dtype=float).T
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        self.lefts, self.baselines = x * cos + y * sin, y * cos - x * sin
        self._text = self._codes.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
        is_apart = self._sort_right_to_left_lines() if has_right_to_left(self._text) else False
        is_level = (abs(np.diff(self.baselines)) < _SHIFT_POINTS) & np.logical_not(is_apart)
        self.joined = self.shown[1:] & self.shown[:-1] & is_level & (self._codes[:-1] != _LINE_END_HYPHEN)
        """Whether each is of the same word as the next."""

    def bounds(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The first and the last character of each word."""
        first, last = self.shown & ~np.r_[False, self.joined], self.shown & ~np.r_[self.joined, False]
        return np.flatnonzero(first), np.flatnonzero(last)

    def objects(self, places: NDArray[Any]) -> list[int]:
        """The address of the text object that draws each."""
        return list(map(native.char_object, repeat(self._handle), self._indices[places].tolist()))

    def words(self, starts: NDArray[Any], ends: NDArray[Any], objects: list[int], colours: NDArray[Any]) -> list[Word]:
        """`objects` and `colours` are those of each word's first character."""
        matrices = self._collect(native.char_matrix, starts, 6)
        angles = np.arctan2(matrices[:, 1], matrices[:, 0])
        sizes = self._sizes(starts, matrices)
        boxes = self._collect(native.char_box, ends, 4)
        rights = (boxes[:, 0::2] * np.cos(angles)[:, None]).max(axis=1) + (
            boxes[:, 1::2] * np.sin(angles)[:, None]
        ).max(axis=1)
        # A font that is drawn by procedures of its own may state any size.
        heights = np.maximum(abs(boxes[:, 1] - boxes[:, 3]), abs(boxes[:, 2] - boxes[:, 0]))
        sizes = np.where((sizes <= 1) & (heights > 4), np.median(heights).round(), np.maximum(sizes, 0.01))
        cos, sin = np.cos(angles - self.angle), np.sin(angles - self.angle)
        x, y, fonts = self.lefts[starts], self.baselines[starts], _fonts(objects, colours)
        columns = (
            self._texts(starts, ends, fonts),
            (x * cos + y * sin).tolist(),
            rights.tolist(),
            (y * cos - x * sin).tolist(),
            sizes.round(2).tolist(),
            [font.style for font in fonts],
            (np.isin(self._codes[starts - 1], _SPACES) & (starts > 0)).tolist(),
            range(len(starts)),
            (np.degrees(angles - self.angle).round().astype(int) % 360).tolist(),
        )
        return list(map(tuple.__new__, repeat(Word), zip(*columns, strict=True)))

    def _sizes(self, places: NDArray[Any], matrices: NDArray[Any]) -> NDArray[Any]:
        stated = np.fromiter(map(native.char_font_size, repeat(self._handle), self._indices[places].tolist()), float)
        a, b, c, d = matrices[:, :4].T
        return np.asarray(abs(stated * (a * d - b * c)) / np.hypot(a, b).clip(1e-9))

    def _texts(self, starts: NDArray[Any], ends: NDArray[Any], fonts: list[Font]) -> list[str]:
        text = self._text.replace(chr(_LINE_END_HYPHEN), "-")
        texts = list(map(text.__getitem__, map(slice, starts.tolist(), (ends + 1).tolist())))
        if ((self._codes >= 0xD800) & (self._codes < 0xE000)).any():
            texts = [word.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for word in texts]
        if any(font.symbols for font in set(fonts)):
            texts = [font.decoded(word) for font, word in zip(fonts, texts, strict=True)]
        return texts

    def _collect(self, function: Any, places: NDArray[Any], width: int) -> NDArray[Any]:
        indices, shape = self._indices[places].tolist(), (len(places), width)
        rows = native.collect(function, repeat(self._handle), indices, shape=shape, dtype=np.float32, struct=True)
        return np.asarray(np.nan_to_num(rows), float)

    def _direction(self) -> float:
        """The angle of most of the text, so that a turned page reads like any other."""
        shown = np.flatnonzero(self.shown)
        matrices = self._collect(native.char_matrix, shown[:: 1 + len(shown) // _DIRECTION_SAMPLES], 6)
        angles, counts = np.unique(np.arctan2(matrices[:, 1], matrices[:, 0]).round(6), return_counts=True)
        return float(angles[counts.argmax()]) if len(angles) else 0.0

    def _sort_right_to_left_lines(self) -> NDArray[Any]:
        """PDFium reorders some of such a line and not the rest. Returns whether a gap follows each character in one."""
        boxes = turned(self._collect(native.char_box, self._indices, 4), self.angle)
        order, is_moved = visual_order(self._text, boxes, self.baselines)
        self._indices, self._codes, self.shown = order, self._codes[order], self.shown[order]
        origins = self.lefts[order]
        self.lefts, self.baselines = np.where(is_moved, boxes[order, 0], origins), self.baselines[order]
        self._text = "".join(map(self._text.__getitem__, order.tolist()))
        left, _, right, _ = boxes[order].T
        sizes = self._sizes(np.arange(len(order)), self._collect(native.char_matrix, np.arange(len(order)), 6))
        return np.asarray(is_moved[1:] & (np.minimum(left, origins)[1:] - right[:-1] > _WORD_GAP * sizes[1:]))


def _fonts(objects: list[int], colours: NDArray[Any]) -> list[Font]:
    coloured = (np.ptp(colours[:, :3], axis=1) > _MIN_SATURATION).tolist()
    looks = list(zip(map(native.object_font, objects), map(native.object_render_mode, objects), coloured, strict=True))
    fonts = {look: read_font(*look) for look in set(looks)}
    return list(map(fonts.__getitem__, looks))
