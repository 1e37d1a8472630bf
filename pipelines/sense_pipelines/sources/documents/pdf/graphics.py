"""Finds the horizontal lines that a page draws."""

import math
from itertools import repeat
from typing import Any

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from numpy.typing import NDArray

from sense_pipelines.sources.documents.pdf import native
from sense_pipelines.sources.documents.pdf.model import Rule

_MAX_RULE_POINTS = 3.2


def turned(boxes: NDArray[Any], angle: float) -> NDArray[Any]:
    """Boxes of left, bottom, right and top, measured along and across text that runs at this angle."""
    x, y = boxes[:, [0, 0, 2, 2]], boxes[:, [1, 3, 1, 3]]
    along, across = x * math.cos(angle) + y * math.sin(angle), y * math.cos(angle) - x * math.sin(angle)
    return np.stack([along.min(axis=1), across.min(axis=1), along.max(axis=1), across.max(axis=1)], axis=1)


def read_rules(page: pdfium.PdfPage, angle: float) -> list[Rule]:
    objects = map(native.page_object, repeat(native.address(page.raw)), range(raw.FPDFPage_CountObjects(page)))
    paths = [one for one in objects if native.object_type(one) == raw.FPDF_PAGEOBJ_PATH]
    boxes = turned(native.collect(native.object_bounds, paths, shape=(len(paths), 4), dtype=np.float32), angle)
    boxes = boxes[boxes[:, 3] - boxes[:, 1] <= _MAX_RULE_POINTS]
    rules: list[Rule] = []
    for rule in sorted(Rule(round(bottom + top) / 2, left, right) for left, bottom, right, top in boxes.tolist()):
        if rules and rules[-1].height == rule.height and rule.left - rules[-1].right < 1:
            rule = Rule(rule.height, rules[-1].left, max(rules.pop().right, rule.right))
        rules.append(rule)
    return [rule for rule in rules if rule.right - rule.left > _MAX_RULE_POINTS]
