"""Reads the words in a picture with RapidOCR, whose models come in its package and run on this machine."""

import math
from collections.abc import Iterator
from functools import cache
from statistics import median
from typing import Any

import numpy as np
from PIL import Image

from sense_pipelines.sources.documents.pdf.model import Page, Word
from sense_pipelines.sources.isolation import quota

MAX_PIXELS = 2_000
"""The longest side of a picture that the models read."""

_PAGE_POINTS = 800
# A page takes a few seconds of CPU time, and the models and their tensors this much memory.
_BYTES_PER_PAGE = 6_000_000
_MEMORY_BYTES = 1_500_000_000
# The boxes of lines in one size of type differ by up to this factor.
_SIZE_NOISE = 1.35
_SIZE_PER_HEIGHT = 0.8


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "error", "EngineConfig.onnxruntime.intra_op_num_threads": 2})


def recognise(picture: Image.Image) -> Page:
    quota.grant(_BYTES_PER_PAGE, memory=_MEMORY_BYTES)
    boxes, texts = _lines(picture)
    # A page that lies on its side has lines that are taller than they are wide.
    if texts and median(np.ptp(boxes[:, :, 1], axis=1) / np.ptp(boxes[:, :, 0], axis=1).clip(1)) > 1.5:
        tries = [_lines(picture.rotate(turn, expand=True)) for turn in (90, 270)]
        boxes, texts = max(tries, key=lambda found: sum(map(len, found[1])))
    scale = _PAGE_POINTS / max(picture.size)
    words = list(_words(boxes * [scale, -scale], texts)) if texts else []
    return Page([word._replace(order=order) for order, word in enumerate(words)], bottom=-picture.height * scale)


def _lines(picture: Image.Image) -> tuple[Any, list[str]]:
    """Each line's corners, clockwise from the top left, and its text."""
    found = _engine()(picture.convert("RGB"), use_cls=False)
    return np.array(found.boxes if found.txts else [], float), list(found.txts or ())


def _words(boxes: Any, texts: list[str]) -> Iterator[Word]:
    """Straightens the page, and shares each line's width among its words."""
    along, across = (boxes[:, 1] - boxes[:, 0]).sum(axis=0)
    skew = math.atan2(across, along)
    boxes = boxes @ np.array([[math.cos(skew), -math.sin(skew)], [math.sin(skew), math.cos(skew)]])
    heights = (boxes[:, :2, 1] - boxes[:, 2:, 1]).mean(axis=1).clip(1)
    usual = float(np.median(heights))
    for box, height, text in zip(boxes, heights.tolist(), texts, strict=True):
        size = _SIZE_PER_HEIGHT * (usual if height < _SIZE_NOISE * usual else height)
        left, right, baseline = float(box[:, 0].min()), float(box[:, 0].max()), float(box[:, 1].mean()) - size / 3
        pitch, at = (right - left) / max(1, len(text)), 0
        for word in text.split():
            at = text.index(word, at) + len(word)
            yield Word(word, left + (at - len(word) - 0.25) * pitch, left + (at + 0.25) * pitch, baseline, round(size))
