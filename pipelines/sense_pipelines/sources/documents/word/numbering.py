"""Counts Word's automatic numbers, which a file does not store: `2.2`, `(b)`, `Article IV`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from lxml.etree import _Element as Element

from sense_pipelines.sources.documents.blocks import BULLET
from sense_pipelines.sources.documents.numerals import numeral
from sense_pipelines.sources.documents.word.styles import LEVELS, Styles, W, integer, is_on, value

_PLACEHOLDER = re.compile(r"%([1-9])")
_MAX_PATTERN_CHARS = 100


@dataclass(frozen=True)
class _Level:
    start: int = 1
    format: str = "bullet"
    pattern: str = ""
    style: str | None = None
    restarts_after: int = LEVELS
    """An item of one of this many top levels starts it again."""
    is_legal: bool = False
    """Whether its number shows all levels in digits, as `Section 4.01` does under `Article IV`."""


@dataclass
class _List:
    sequence: str | None
    """Lists that share a definition count on from one another."""
    levels: list[_Level]
    pending_restarts: set[int] = field(default_factory=set)


class Numbering:
    def __init__(self, part: Element | None, styles: Styles) -> None:
        elements = [] if part is None else list(part)
        self._instances = {one.get(f"{W}numId"): one for one in elements if one.tag == f"{W}num"}
        self._definitions = {one.get(f"{W}abstractNumId"): one for one in elements if one.tag == f"{W}abstractNum"}
        self._styles = styles
        self._lists: dict[str, _List] = {}
        self._counts: defaultdict[str | None, dict[int, int]] = defaultdict(dict)

    def next_marker(self, chain: Sequence[Element]) -> tuple[str, int] | None:
        """Counts a paragraph, given with its styles, and returns its marker and depth if it is in a list."""
        if (list_id := _first(chain, "pPr/numPr/numId")) in (None, "", "0") or list_id is None:
            return None
        if list_id not in self._lists:
            self._lists[list_id] = self._read_list(list_id)
        found = self._lists[list_id]
        names = [style.get(f"{W}styleId") for style in chain[1:]]
        linked = next((n for name in names for n, level in enumerate(found.levels) if level.style == name), 0)
        depth = min(max(integer(_first(chain, "pPr/numPr/ilvl"), linked), 0), LEVELS - 1)
        return _marker(found.levels, self._count(found, depth), depth), depth

    def _count(self, found: _List, depth: int) -> dict[int, int]:
        counts = self._counts[found.sequence]
        for number, level in enumerate(found.levels):
            if number <= depth and number in found.pending_restarts:
                found.pending_restarts.remove(number)
                counts.pop(number, None)
            if number < depth:
                counts.setdefault(number, level.start)
            elif number == depth:
                counts[number] = counts.get(number, level.start - 1) + 1
            elif depth < level.restarts_after:
                counts.pop(number, None)
        return counts

    def _read_list(self, list_id: str) -> _List:
        sequence, definition = self._definition(list_id)
        if definition is not None and (link := value(definition, "numStyleLink")):
            sequence, definition = self._definition(_first(self._styles.chain(link), "pPr/numPr/numId"))
        instance = self._instances.get(list_id)
        overrides = {} if instance is None else _by_level(instance, "lvlOverride")
        elements = {} if definition is None else _by_level(definition, "lvl")
        elements |= {n: level for n, one in overrides.items() if (level := one.find(f"{W}lvl")) is not None}
        starts = {n: start for n, one in overrides.items() if (start := value(one, "startOverride"))}
        levels = [_level(elements[n], starts.get(n)) if n in elements else _Level() for n in range(LEVELS)]
        return _List(sequence, levels, set(starts))

    def _definition(self, list_id: str | None) -> tuple[str | None, Element | None]:
        instance = self._instances.get(list_id)
        name = None if instance is None else value(instance, "abstractNumId")
        return name, self._definitions.get(name)


def _first(chain: Sequence[Element], path: str) -> str | None:
    return next((found for one in chain if (found := value(one, path)) is not None), None)


def _by_level(parent: Element, name: str) -> dict[int, Element]:
    return {integer(one.get(f"{W}ilvl"), 0): one for one in parent.iterchildren(W + name)}


def _level(element: Element, start: str | None) -> _Level:
    return _Level(
        start=integer(start or value(element, "start"), 0),
        format=value(element, ".//numFmt") or "decimal",
        pattern=(value(element, "lvlText") or "")[:_MAX_PATTERN_CHARS],
        style=value(element, "pStyle"),
        restarts_after=integer(value(element, "lvlRestart"), LEVELS),
        is_legal=is_on(element, "isLgl"),
    )


def _marker(levels: Sequence[_Level], counts: dict[int, int], depth: int) -> str:
    def shown(placeholder: re.Match[str]) -> str:
        level = levels[number := int(placeholder[1]) - 1]
        is_digits = levels[depth].is_legal and level.format != "decimalZero"
        return numeral(counts.get(number, level.start), "decimal" if is_digits else level.format)

    return BULLET if levels[depth].format == "bullet" else _PLACEHOLDER.sub(shown, levels[depth].pattern).strip()
