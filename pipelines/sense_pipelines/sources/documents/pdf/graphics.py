"""Reads what a page draws besides text: its lines, filled boxes and images."""

import ctypes
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, repeat
from typing import Any, NamedTuple

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from numpy.typing import NDArray

from sense_pipelines.sources.documents.pdf import native
from sense_pipelines.sources.documents.pdf.model import Box, Rule, Wall

# In points.
_MAX_THICKNESS = 3.2
_JOINED_WITHIN = 1.6
# A drawing with more than this is no table.
_MAX_SEGMENTS = 2_000
_MAX_FORM_DEPTH = 8
_DARK = 128


class Fill(NamedTuple):
    box: Box
    grey: float
    """From 0 for black to 255 for white."""
    order: int
    """The place of its object among the page's."""


@dataclass
class Graphics:
    order: dict[int, int] = field(default_factory=dict)
    """The place of each object in the order of drawing, by its address."""
    rules: list[Rule] = field(default_factory=list)
    walls: list[Wall] = field(default_factory=list)
    fills: list[Fill] = field(default_factory=list)
    images: list[Box] = field(default_factory=list)
    path_count: int = 0


def turned(boxes: Any, angle: float) -> NDArray[Any]:
    """Boxes of left, bottom, right and top, measured along and across text that runs at this angle."""
    boxes = np.reshape(boxes, (-1, 4))
    x, y = boxes[:, [0, 0, 2, 2]], boxes[:, [1, 3, 1, 3]]
    along, across = x * math.cos(angle) + y * math.sin(angle), y * math.cos(angle) - x * math.sin(angle)
    return np.stack([along.min(axis=1), across.min(axis=1), along.max(axis=1), across.max(axis=1)], axis=1)


def greys(colours: NDArray[Any]) -> NDArray[Any]:
    """How light each colour of red, green, blue and opacity looks on white."""
    return np.asarray(255 - (255 - colours[:, :3] @ [0.3, 0.59, 0.11]) * colours[:, 3] / 255)


def read_graphics(page: pdfium.PdfPage, angle: float) -> Graphics:
    graphics = Graphics()
    count = raw.FPDFPage_CountObjects(page)
    objects = list(map(native.page_object, repeat(native.address(page.raw)), range(count)))
    strokes = list(_read_objects(graphics, objects, pdfium.PdfMatrix().rotate(-angle, ccw=True, rad=True), 0))
    # Browsers draw the padding of a shaded cell as a thin box of its own.
    shades = {fill.grey for fill in graphics.fills if fill.grey > _DARK}
    boxes = [box for box, grey in strokes if grey not in shades and grey < 255]
    flat = [((bottom + top) / 2, left, right) for left, bottom, right, top in boxes if right - left > top - bottom]
    upright = [((left + right) / 2, bottom, top) for left, bottom, right, top in boxes if right - left < top - bottom]
    graphics.rules, graphics.walls = [Rule(*one) for one in _joined(flat)], [Wall(*one) for one in _joined(upright)]
    return graphics


def _read_objects(
    graphics: Graphics, objects: Sequence[int], matrix: pdfium.PdfMatrix, depth: int
) -> Iterator[tuple[Box, float]]:
    """Adds the fills and images to `graphics`, and yields the box of each straight line with its grey."""
    graphics.order.update(zip(objects, range(len(graphics.order), len(graphics.order) + len(objects)), strict=True))
    kinds = map(native.object_type, objects)
    drawn = [(one, kind) for one, kind in zip(objects, kinds, strict=True) if kind != raw.FPDF_PAGEOBJ_TEXT]
    addresses, shape = [one for one, _ in drawn], (len(drawn), 4)
    boxes = _transformed(native.collect(native.object_bounds, addresses, shape=shape, dtype=np.float32), matrix)
    shades = greys(native.collect(native.object_fill, addresses, shape=shape, dtype=np.int32)).tolist()
    modes = native.collect(native.path_draw_mode, addresses, shape=(len(drawn), 2), dtype=np.int32).tolist()
    for (one, kind), box, grey, (is_filled, is_stroked) in zip(drawn, boxes, shades, modes, strict=True):
        if kind == raw.FPDF_PAGEOBJ_PATH:
            graphics.path_count += 1
            if _is_thin(box):
                yield box, 0 if is_stroked else grey
                continue
            graphics.fills += [Fill(box, grey, graphics.order[one])] if is_filled else []
            if is_stroked or (is_filled and native.path_segment_count(one) > 5):
                yield from ((edge, 0) for edge in _edges(one, matrix))
        elif kind == raw.FPDF_PAGEOBJ_FORM and depth < _MAX_FORM_DEPTH:
            form = ctypes.cast(one, raw.FPDF_PAGEOBJECT)
            inner = list(map(native.form_object, repeat(one), range(raw.FPDFFormObj_CountObjects(form))))
            yield from _read_objects(graphics, inner, _matrix(one).multiply(matrix), depth + 1)
        elif kind in (raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_SHADING):
            graphics.images.append(box)


def _is_thin(box: Box) -> bool:
    return min(box.right - box.left, box.top - box.bottom) <= _MAX_THICKNESS


def _matrix(address: int) -> pdfium.PdfMatrix:
    matrix = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(ctypes.cast(address, raw.FPDF_PAGEOBJECT), matrix)
    return pdfium.PdfMatrix.from_raw(matrix)


def _transformed(corners: NDArray[Any], matrix: pdfium.PdfMatrix) -> list[Box]:
    """The upright box that each pair of corners spans after the transformation."""
    x, y = corners[:, 0::2], corners[:, 1::2]
    along, across = np.sort(x * matrix.a + y * matrix.c + matrix.e), np.sort(x * matrix.b + y * matrix.d + matrix.f)
    return list(map(Box._make, np.stack([along[:, 0], across[:, 0], along[:, 1], across[:, 1]], axis=1).tolist()))


def _edges(path: int, matrix: pdfium.PdfMatrix) -> list[Box]:
    """The level and upright strokes of a path."""
    count = native.path_segment_count(path)
    if not 1 < count <= _MAX_SEGMENTS:
        return []
    segments = list(map(native.path_segment, repeat(path), range(count)))
    points = native.collect(native.segment_point, segments, shape=(count, 2), dtype=np.float32)
    is_line = np.fromiter(map(native.segment_type, segments[1:]), int) == raw.FPDF_SEGMENT_LINETO
    ends = np.hstack([points[:-1], points[1:]])[is_line]
    return list(filter(_is_thin, _transformed(ends, _matrix(path).multiply(matrix))))


def _joined(strokes: Sequence[tuple[float, float, float]]) -> list[tuple[float, float, float]]:
    """Joins the strokes that go on from one another. Each is its place across, and its two ends along."""
    places = sorted({place for place, _, _ in strokes})
    snapped = dict(zip(places[:1], places[:1], strict=True))
    for last, place in pairwise(places):
        snapped[place] = snapped[last] if place - snapped[last] < 0.8 else place
    lines: list[tuple[float, float, float]] = []
    for place, start, end in sorted((snapped[place], start, end) for place, start, end in strokes):
        if lines and lines[-1][0] == place and start - lines[-1][2] < _JOINED_WITHIN:
            lines[-1] = place, lines[-1][1], max(lines[-1][2], end)
        else:
            lines.append((place, start, end))
    return [line for line in lines if line[2] - line[1] > _MAX_THICKNESS]
