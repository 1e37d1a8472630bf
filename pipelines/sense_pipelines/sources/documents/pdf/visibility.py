"""Finds the words that a reader does not see, and those that are struck out."""

import ctypes
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cache
from typing import Any

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from numpy.typing import NDArray

from sense_pipelines.sources.documents.pdf import native
from sense_pipelines.sources.documents.pdf.graphics import Graphics, greys, turned
from sense_pipelines.sources.documents.pdf.model import Box, Rule, Word
from sense_pipelines.sources.isolation import quota

_MIN_POINTS = 1.0
# Of 255 shades of grey.
_MIN_CONTRAST = 16
_RENDER_SCALE = 1.5
_MAX_PIXELS = 4_000_000
_RENDERING_BYTES = 20_000
_MAX_FILLS = 2_000
# A line through the text runs between these heights above its baseline, in font sizes.
_STRIKE_BAND = 0.16, 0.48
_NO_INK = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)


def hidden_words(
    page: pdfium.PdfPage,
    angle: float,
    graphics: Graphics,
    words: Sequence[Word],
    objects: list[int],
    colours: NDArray[Any],
) -> set[int]:
    """The places of words that are off the page, too small to see, not drawn, covered, or the colour of their ground.

    Text that is not drawn is kept where it lies on an image, since that is how a scan carries what OCR read in it.
    """
    _, lefts, rights, baselines, sizes, *_, angles = zip(*words, strict=True)
    turns, along, across = np.radians(angles), np.add(lefts, rights) / 2, np.add(baselines, np.multiply(sizes, 0.3))
    x, y = along * np.cos(turns) - across * np.sin(turns), along * np.sin(turns) + across * np.cos(turns)
    on_image = np.zeros(len(words), bool)
    for image in graphics.images[:_MAX_FILLS]:
        on_image |= _holds(image, x, y)
    modes = {one: native.object_render_mode(one) for one in set(objects)}
    has_no_ink = np.isin(list(map(modes.__getitem__, objects)), _NO_INK) | (colours[:, 3] == 0)
    hidden = (
        ~_holds(Box(*turned(page.get_bbox(), angle)[0]), x, y) | np.less(sizes, _MIN_POINTS) | (has_no_ink & ~on_image)
    )
    ground, is_covered = np.where(on_image, np.inf, 255.0), np.zeros(len(words), bool)
    order = np.array([graphics.order.get(one, 0) for one in objects])
    for fill in graphics.fills[:_MAX_FILLS]:
        inside = _holds(fill.box, x, y)
        ground[inside] = fill.grey
        is_covered |= inside & (order < fill.order)
    in_doubt = (abs(greys(colours) - ground) < _MIN_CONTRAST) | is_covered | _on_layer(objects)
    doubtful = np.flatnonzero(in_doubt & ~hidden & ~has_no_ink & np.equal(angles, 0)).tolist()
    return {*np.flatnonzero(hidden).tolist(), *_without_ink(page, angle, [words[place] for place in doubtful])}


def _holds(box: Box, x: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    return np.asarray((box.left <= x) & (x <= box.right) & (box.bottom <= y) & (y <= box.top))


def _on_layer(objects: list[int]) -> list[bool]:
    """Whether each is optional content, which may be switched off."""

    @cache
    def is_layer(mark: int) -> bool:
        name, length = (ctypes.c_ushort * 4)(), ctypes.c_ulong()
        raw.FPDFPageObjMark_GetName(ctypes.cast(mark, raw.FPDF_PAGEOBJECTMARK), name, ctypes.sizeof(name), length)
        return list(name[:3]) == [ord("O"), ord("C"), 0]

    counts = ((one, native.object_mark_count(one)) for one in set(objects))
    layered = {
        one for one, count in counts if count > 0 and any(is_layer(native.object_mark(one, n)) for n in range(count))
    }
    return list(map(layered.__contains__, objects))


def _without_ink(page: pdfium.PdfPage, angle: float, words: Sequence[Word]) -> Iterator[int]:
    """Draws the page, and yields the places of the words where it shows nothing."""
    if not words:
        return
    quota.credit(_RENDERING_BYTES)
    page.set_rotation(0)
    left, bottom, right, top = page.get_bbox()
    scale = min(_RENDER_SCALE, (_MAX_PIXELS / max(1, (right - left) * (top - bottom))) ** 0.5)
    with closing(page.render(scale=scale, grayscale=True, draw_annots=False, may_draw_forms=False)) as bitmap:
        pixels = bitmap.to_numpy()
        inner = [
            (w.left + 0.1 * w.size, w.baseline - 0.1 * w.size, w.right - 0.1 * w.size, w.baseline + 0.6 * w.size)
            for w in words
        ]
        boxes = (turned(inner, -angle) - [left, top, left, top]) * [scale, -scale, scale, -scale]
        for word, (x0, y1, x1, y0) in zip(words, boxes.round().clip(0).astype(int).tolist(), strict=True):
            if (shown := pixels[y0 : y1 + 1, x0 : x1 + 1]).size and np.ptp(shown) < _MIN_CONTRAST:
                yield word.order


def strikes(words: Sequence[Word], rules: Sequence[Rule]) -> Iterator[tuple[Rule, list[Word]]]:
    """Each line that strikes text out, and the words that it touches. One that runs past the text strikes nothing."""
    heights = [rule.height for rule in rules]
    bands = {
        (baseline, size): rules[
            bisect_left(heights, baseline + _STRIKE_BAND[0] * size) : bisect_left(
                heights, baseline + _STRIKE_BAND[1] * size
            )
        ]
        for baseline, size in {word[3:5] for word in words if rules}
    }
    crossed: dict[Rule, list[Word]] = {}
    for word in words if any(bands.values()) else ():
        for rule in bands[word.baseline, word.size]:
            if not word.angle and min(rule.right, word.right) - max(rule.left, word.left) > 0.25 * word.size:
                crossed.setdefault(rule, []).append(word)
    for rule, touched in crossed.items():
        slack = 0.7 * touched[0].size
        covered = sum(min(rule.right, word.right) - max(rule.left, word.left) + slack for word in touched)
        fits = (
            min(word.left for word in touched) - slack < rule.left
            and rule.right < max(word.right for word in touched) + slack
        )
        if fits and covered > 0.7 * (rule.right - rule.left):
            yield rule, touched
