"""A bottom-up chart parser: rules join neighbouring links into larger ones, and a beam finds the cheapest covers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from sense_runtime.tools.nl2sql.costs import COSTS
from sense_runtime.tools.nl2sql.sentence import Sentence
from sense_runtime.tools.nl2sql.symbols import Cue, Link
from sense_runtime.tools.nl2sql.vocabulary import NamedTable

Slot = type | str
"""A type of meaning, or the role of a cue."""
Build = TypeVar("Build", bound=Callable[..., Iterable[Any]])

_BEAM = 96
# A question that repeats one word could otherwise fill the chart without end.
_MOST_LINKS = 4_000


@dataclass(frozen=True)
class Rule:
    slots: tuple[Slot, ...]
    build: Callable[..., Iterable[Any]]
    """Takes the table and a meaning for each slot, and yields what they mean together."""
    cost: float
    adjacent: bool
    """Whether no filler may stand between the slots."""


class Rules(list[Rule]):
    """Applied in order. A rule sees what earlier rules made, and what it made itself."""

    def rule(self, *slots: Slot, cost: float = 0.0, adjacent: bool = False) -> Callable[[Build], Build]:
        def add(build: Build) -> Build:
            self.append(Rule(slots, build, cost, adjacent))
            return build

        return add


@dataclass(frozen=True)
class Cover:
    parts: tuple[Link, ...]
    cost: float


class ChartFullError(Exception):
    """The question has more readings than can be compared."""


class Chart:
    def __init__(self, sentence: Sentence, links: Iterable[Link], fillers: dict[int, float]) -> None:
        """`fillers` gives the cost of passing over each token that may be passed over."""
        self._sentence = sentence
        self._fillers = fillers
        self._links: dict[tuple[Slot, int], dict[tuple[int, Any], Link]] = {}
        self._size = 0
        for link in links:
            self._add(link)

    def apply(self, rules: Iterable[Rule], table: NamedTable) -> None:
        for rule in rules:
            grew = True
            while grew:
                made = [
                    Link(start, end, meaning, cost + rule.cost)
                    for start in range(len(self._sentence))
                    for meanings, end, cost in self._match(rule.slots, start, rule.adjacent)
                    for meaning in rule.build(table, *meanings)
                ]
                grew = any(list(map(self._add, made))) and any(_slot(link) in rule.slots for link in made)

    def covers(self, slots: Sequence[Slot]) -> list[Cover]:
        """The cheapest ways to read the whole question as links of these kinds, with only filler between them."""
        beams: list[list[Cover]] = [[Cover((), 0.0)], *([] for _ in range(len(self._sentence)))]
        for place in range(len(self._sentence)):
            beam = _cheapest(beams[place])
            if place in self._fillers:
                beams[place + 1] += [Cover(cover.parts, cover.cost + self._fillers[place]) for cover in beam]
            for link in (link for slot in slots for link in self._at(slot, place)):
                beams[link.end] += [Cover((*cover.parts, link), cover.cost + link.cost + COSTS.part) for cover in beam]
        return _cheapest(beams[-1])

    def _at(self, slot: Slot, place: int) -> Iterable[Link]:
        return self._links.get((slot, place), {}).values()

    def _add(self, link: Link) -> bool:
        links = self._links.setdefault((_slot(link), link.start), {})
        known = links.get((link.end, link.meaning))
        if link.cost > COSTS.ceiling or (known and known.cost <= link.cost):
            return False
        links[link.end, link.meaning] = link
        self._size += 1
        if self._size > _MOST_LINKS:
            raise ChartFullError
        return True

    def _match(self, slots: tuple[Slot, ...], start: int, adjacent: bool) -> Iterator[tuple[list[Any], int, float]]:
        for link in self._at(slots[0], start):
            if len(slots) == 1:
                yield [link.meaning], link.end, link.cost
                continue
            place, passed = link.end, 0.0
            while True:
                for meanings, end, cost in self._match(slots[1:], place, adjacent):
                    yield [link.meaning, *meanings], end, link.cost + passed + cost
                if adjacent or place not in self._fillers or self._sentence.is_break(place):
                    break
                place, passed = place + 1, passed + self._fillers[place]


def _slot(link: Link) -> Slot:
    return link.meaning.role if isinstance(link.meaning, Cue) else type(link.meaning)


def _cheapest(covers: list[Cover]) -> list[Cover]:
    return sorted(covers, key=lambda cover: cover.cost)[:_BEAM]
