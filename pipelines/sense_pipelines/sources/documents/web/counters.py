"""Counts the numbers that a browser generates: those of lists, and CSS counters before clauses and headings."""

import re
from collections import defaultdict
from dataclasses import dataclass

from lxml import etree
from lxml.html import HtmlElement

from sense_pipelines.sources.documents.blocks import BULLET
from sense_pipelines.sources.documents.numerals import numeral
from sense_pipelines.sources.documents.web.css import Declarations, Styles

_LIST_ITEM = "list-item"
_TYPES = {"a": "lower-alpha", "A": "upper-alpha", "i": "lower-roman", "I": "upper-roman", "1": "decimal"}
_BULLET_STYLE = re.compile(r"none|disc|circle|square|url\(|\"")
_PLACEMENT = re.compile(r"inside|outside|inherit|initial|unset|revert")
_CHANGE = re.compile(r"([A-Za-z_-][\w-]*)(?:\s+([-+]?\d{1,9}))?")
_CONTENT = re.compile(
    r'"(?P<text>[^"]*)"|counter(?P<all>s?)\(\s*(?P<name>[\w-]+)(?:\s*,\s*"(?P<separator>[^"]*)")?'
    r"(?:\s*,\s*(?P<style>[\w-]+))?\s*\)"
)
_INTEGER = re.compile(r"\s*-?\d{1,9}\s*")


@dataclass
class _Counter:
    value: int
    scope: HtmlElement | None
    """The element at whose end it ends."""


def markers(page: HtmlElement, styles: Styles) -> dict[HtmlElement, str]:
    """The bullet or number of each list item, and the number before any other element that has one."""
    counters, found = _Counters(), {}
    walk = etree.iterwalk(page, ("start", "end"))
    for event, element in walk:
        if event == "end":
            counters.leave(element)
        elif element.tag == "pre" or not (len(element) or element.text):  # Line numbers, and what was dropped.
            walk.skip_subtree()
        else:
            before = styles.before.get(element, {})
            counters.change(_list_changes(element), element)
            counters.change(styles.own.get(element, {}), element.getparent())
            counters.change(before, element)
            if "counter" in before.get("content", ""):
                found[element] = _CONTENT.sub(counters.write, "".join(_parts(before["content"]))).strip()
            elif element.tag == "li":
                style = _list_style(element, styles)
                found[element] = f"{numeral(counters.current(_LIST_ITEM, element).value, style)}." if style else BULLET
    return found


class _Counters:
    def __init__(self) -> None:
        self._nested: defaultdict[str, list[_Counter]] = defaultdict(list)

    def leave(self, element: HtmlElement) -> None:
        for nested in self._nested.values():
            if nested and nested[-1].scope is element:
                nested.pop()

    def current(self, name: str, scope: HtmlElement | None) -> _Counter:
        if not self._nested[name]:
            self._nested[name].append(_Counter(0, scope))
        return self._nested[name][-1]

    def change(self, style: Declarations, scope: HtmlElement | None) -> None:
        for name, number in _CHANGE.findall(style.get("counter-reset", "")):
            if (nested := self._nested[name]) and nested[-1].scope is scope:
                nested.pop()
            nested.append(_Counter(int(number or 0), scope))
        for name, number in _CHANGE.findall(style.get("counter-increment", "")):
            self.current(name, scope).value += int(number or 1)
        for name, number in _CHANGE.findall(style.get("counter-set", "")):
            self.current(name, scope).value = int(number or 0)

    def write(self, part: re.Match[str]) -> str:
        if part["text"] is not None:
            return part["text"]
        values = [counter.value for counter in self._nested[part["name"]]] or [0]
        shown = values if part["all"] else values[-1:]
        return (part["separator"] or "").join(numeral(value, part["style"] or "decimal") for value in shown)


def _parts(content: str) -> list[str]:
    return [part[0] for part in _CONTENT.finditer(content)]


def _list_changes(element: HtmlElement) -> Declarations:
    """What a list's tags and attributes do to its counter."""
    if element.tag in ("ol", "ul"):
        is_reversed = element.get("reversed") is not None
        start = _integer(element, "start", len(element.findall("li")) if is_reversed else 1)
        return {"counter-reset": f"{_LIST_ITEM} {start + (1 if is_reversed else -1)}"}
    if element.tag != "li":
        return {}
    if _INTEGER.fullmatch(element.get("value", "")):
        return {"counter-set": f"{_LIST_ITEM} {_integer(element, 'value', 0)}"}
    is_reversed = any(parent.get("reversed") is not None for parent in _list_of(element))
    return {"counter-increment": f"{_LIST_ITEM} {-1 if is_reversed else 1}"}


def _list_style(item: HtmlElement, styles: Styles) -> str:
    """The format of an item's number, or nothing for a bullet."""
    for element in (item, *_list_of(item)):
        own = styles.own.get(element, {})
        style = _PLACEMENT.sub("", own.get("list-style-type") or own.get("list-style", "")).strip()
        if style := style or _TYPES.get(element.get("type", ""), "decimal" if element.tag == "ol" else ""):
            return "" if _BULLET_STYLE.search(style) else style
    return ""


def _list_of(item: HtmlElement) -> list[HtmlElement]:
    return [] if (parent := next(item.iterancestors("ol", "ul"), None)) is None else [parent]


def _integer(element: HtmlElement, name: str, default: int) -> int:
    return int(written) if _INTEGER.fullmatch(written := element.get(name, "")) else default
