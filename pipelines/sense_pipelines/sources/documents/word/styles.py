"""Resolves the properties of Word's paragraphs and runs through the styles that they are based on."""

import re
from collections.abc import Iterable

from lxml.etree import _Element as Element

from sense_pipelines.sources.documents.inline import Look
from sense_pipelines.sources.documents.symbol_fonts import symbol_font

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
LEVELS = 9
OFF = ("0", "false", "off")

_NAMESPACES = {None: W[1:-1]}
_HEADING_STYLE = re.compile(r"title|heading (\d)")
_INTEGER = re.compile(r"-?\d{1,9}")
# Text that is moved by fewer half points, or is longer, has only been lined up with its neighbours.
_MIN_SHIFT = 4
_MAX_SHIFTED_CHARS = 5


class Styles:
    def __init__(self, part: Element | None) -> None:
        self._styles = {} if part is None else {style.get(f"{W}styleId"): style for style in part.iter(f"{W}style")}
        self._run_properties: dict[str | None, dict[object, Element]] = {None: {}}

    def chain(self, name: str | None) -> list[Element]:
        """A style, and those that it is based on."""
        chain: list[Element] = []
        while name and (style := self._styles.get(name)) is not None and style not in chain:
            chain.append(style)
            name = value(style, "basedOn")
        return chain

    def look(self, run: Element, paragraph_style: str | None) -> Look:
        """Also takes a paragraph's properties, for the look of its closing mark."""
        own: dict[object, Element] = {one.tag: one for group in run.iterchildren(f"{W}rPr") for one in group}
        style = own[f"{W}rStyle"].get(f"{W}val") if f"{W}rStyle" in own else None
        if not (properties := self._inherited(paragraph_style) | self._inherited(style) | own):
            return Look()

        def get(name: str, attribute: str = "val", default: str = "") -> str:
            return default if (found := properties.get(W + name)) is None else found.get(W + attribute, "")

        shift = integer(get("position"), 0)
        if shift and len("".join(text.text or "" for text in run.iter(f"{W}t")).strip()) > _MAX_SHIFTED_CHARS:
            shift = 0
        return Look(
            raised=get("vertAlign") == "superscript" or shift >= _MIN_SHIFT,
            lowered=get("vertAlign") == "subscript" or shift <= -_MIN_SHIFT,
            struck=get("strike", default="0") not in OFF or get("dstrike", default="0") not in OFF,
            hidden=get("vanish", default="0") not in OFF,
            font=symbol_font(get("rFonts", "ascii") or get("rFonts", "hAnsi")),
        )

    def _inherited(self, name: str | None) -> dict[object, Element]:
        if name not in self._run_properties:
            styles = reversed(self.chain(name))
            self._run_properties[name] = {one.tag: one for style in styles for one in style.iterfind(f"{W}rPr/*")}
        return self._run_properties[name]


def heading_level(chain: Iterable[Element]) -> int | None:
    """0 for the title, 1 and up for a heading. Built-in styles have English names in every language of Word."""
    for one in chain:
        if match := _HEADING_STYLE.fullmatch((value(one, "name") or "").lower()):
            return int(match[1] or 0)
        if (outline := value(one, "pPr/outlineLvl")) is not None:
            return level + 1 if 0 <= (level := integer(outline, LEVELS)) < LEVELS else None
    return None


def value(element: Element, path: str) -> str | None:
    """The `val` of the descendant at `path`: empty if it has none, and None if there is no such descendant."""
    found = element.find(path, _NAMESPACES)
    return None if found is None else found.get(f"{W}val", "")


def is_on(element: Element, path: str) -> bool:
    return value(element, path) not in (None, *OFF)


def integer(text: str | None, default: int) -> int:
    return int(text) if text and _INTEGER.fullmatch(text) else default
