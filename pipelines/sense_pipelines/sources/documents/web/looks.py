"""Marks the text of a page that is raised, lowered, struck out or set in a symbol font."""

import re

from lxml import etree
from lxml.html import HtmlElement

from sense_pipelines.sources.documents.inline import Look, mark
from sense_pipelines.sources.documents.symbol_fonts import symbol_font
from sense_pipelines.sources.documents.web.css import Declarations, Styles

_STRUCK = ("s", "del", "strike")
_LENGTH = re.compile(r"(-?\d*\.?\d+)([a-z%]+)")
_POINTS_PER_UNIT = {"pt": 1, "px": 0.75, "em": 12, "rem": 12, "ex": 6, "%": 0.12}
# Text that is moved less, or is longer, has only been lined up with its neighbours.
_MIN_SHIFT_POINTS = 2
_MAX_SHIFTED_CHARS = 5


def mark_looks(content: HtmlElement, styles: Styles) -> None:
    looks, plain = [Look()], Look()
    walk = etree.iterwalk(content, ("start", "end"))
    for event, element in walk:
        if event == "start":
            looks.append(_look(element, styles.own.get(element, {}), looks[-1]))
            if looks[-1] != plain and element.text:
                element.text = mark(element.text, looks[-1])
        else:
            looks.pop()
            if looks[-1] != plain and element.tail:
                element.tail = mark(element.tail, looks[-1])


def _look(element: HtmlElement, style: Declarations, outer: Look) -> Look:
    shift = _shift(element, style) if style else 0
    font = style.get("font-family") or element.get("face")
    decoration = style.get("text-decoration-line") or style.get("text-decoration", "")
    return Look(
        raised=outer.raised or element.tag == "sup" or style.get("vertical-align") == "super" or shift > 0,
        lowered=outer.lowered or element.tag == "sub" or style.get("vertical-align") == "sub" or shift < 0,
        struck=outer.struck or element.tag in _STRUCK or "line-through" in decoration,
        font=symbol_font(font) if font else outer.font,
    )


def _shift(element: HtmlElement, style: Declarations) -> float:
    """How far a short piece of text is moved up, in points. Exports of word processors raise text in this way."""
    if element.tag not in ("span", "font") or len(element) or len((element.text or "").strip()) > _MAX_SHIFTED_CHARS:
        return 0
    shift = _points(style.get("vertical-align", ""))
    if style.get("position") == "relative":
        shift -= _points(style.get("top", ""))
    return shift if abs(shift) >= _MIN_SHIFT_POINTS else 0


def _points(length: str) -> float:
    return float(match[1]) * _POINTS_PER_UNIT.get(match[2], 0) if (match := _LENGTH.fullmatch(length)) else 0
