"""A bottom-up chart parser: rules join neighbouring links into larger ones, and a beam finds the cheapest covers."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.sql.english.costs import COSTS
from sense_runtime.sql.english.scope import Scope
from sense_runtime.sql.english.sentence import Sentence
from sense_runtime.sql.english.symbols import Cue, Link, Qualified, tables_of

Slot = type | str
"""A type of meaning, or the role of a cue."""
Build = TypeVar("Build", bound=Callable[..., Iterable[Any]])

_BEAM = 128
# A question that repeats one word could otherwise fill the chart without end.
_MOST_LINKS = 4_000
# A word that fits hundreds of columns makes runs of links by the million, though no rule may accept any.
_MOST_MATCHES = 200_000


@dataclass(frozen=True)
class Rule:
    slots: tuple[Slot, ...]
    build: Callable[..., Iterable[Any]]
    """Takes the scope and a meaning for each slot, and yields what they mean together."""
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


class Cover(NamedTuple):
    parts: tuple[Link, ...]
    cost: float
    tables: frozenset[str]


class ChartFullError(Exception):
    """The question has more readings than can be compared."""


class Chart:
    def __init__(self, sentence: Sentence, links: Iterable[Link], fillers: dict[int, float]) -> None:
        """`fillers` gives the cost of passing over each token that may be passed over."""
        self._sentence = sentence
        self._fillers = fillers
        self._links: dict[tuple[Slot, int], dict[tuple[object, ...], Link]] = {}
        self._slots: set[Slot] = set()
        self._size = 0
        self._matches = 0
        for link in links:
            self._add(link)

    def apply(self, rules: Iterable[Rule], scope: Scope) -> None:
        for rule in rules:
            grew = self._slots.issuperset(rule.slots)
            while grew:
                made = [
                    _joined(links, meaning, passed + rule.cost)
                    for start in range(len(self._sentence))
                    for links, passed in self._match(rule.slots, start, rule.adjacent)
                    for meaning in rule.build(scope, *(link.meaning for link in links))
                ]
                grew = any(list(map(self._add, made))) and any(_slot(link) in rule.slots for link in made)

    def covers(self, slots: Sequence[Slot], entry: Mapping[str, float], skips: Mapping[int, float]) -> list[Cover]:
        """The cheapest readings of the whole question as links of these kinds, with only `skips` between them.

        `entry` is the cost of bringing each table in.
        """
        beams: list[list[Cover]] = [[Cover((), 0.0, frozenset())], *([] for _ in range(len(self._sentence)))]
        for place in range(len(self._sentence)):
            beam = _cheapest(beams[place])
            if place in skips:
                beams[place + 1] += [Cover(parts, cost + skips[place], tables) for parts, cost, tables in beam]
            for link in (link for slot in slots for link in self._at(slot, place)):
                raise_if_cancelled()
                needed = frozenset(tables_of(link))
                for parts, cost, tables in beam:
                    cost += link.cost + COSTS.part + sum(entry[table] for table in needed - tables)
                    beams[link.end].append(Cover((*parts, link), cost, tables | needed))
        return _cheapest(beams[-1])

    def _at(self, slot: Slot, place: int) -> Iterable[Link]:
        return self._links.get((slot, place), {}).values()

    def _add(self, link: Link) -> bool:
        links = self._links.setdefault((_slot(link), link.start), {})
        known = links.get((link.end, link.meaning, link.riders))
        if link.cost > COSTS.dearest_link or (known and known.cost <= link.cost):
            return False
        links[link.end, link.meaning, link.riders] = link
        self._slots.add(_slot(link))
        self._size += 1
        if self._size > _MOST_LINKS:
            raise ChartFullError
        return True

    def _match(self, slots: tuple[Slot, ...], start: int, adjacent: bool) -> Iterator[tuple[list[Link], float]]:
        """Runs of links that fill the slots, each with the cost of the filler between them."""
        for link in self._at(slots[0], start):
            raise_if_cancelled()
            self._matches += 1
            if self._matches > _MOST_MATCHES:
                raise ChartFullError
            if len(slots) == 1:
                yield [link], 0.0
                continue
            place, passed = link.end, 0.0
            while True:
                for links, cost in self._match(slots[1:], place, adjacent):
                    yield [link, *links], passed + cost
                if adjacent or place not in self._fillers or self._sentence.is_break(place):
                    break
                place, passed = place + 1, passed + self._fillers[place]


def _joined(links: list[Link], meaning: Any, cost: float) -> Link:
    riders = tuple(rider for link in links for rider in link.riders)
    if isinstance(meaning, Qualified):
        meaning, riders = meaning.meaning, meaning.riders + riders
    return Link(links[0].start, links[-1].end, meaning, cost + sum(link.cost for link in links), riders)


def _slot(link: Link) -> Slot:
    return link.meaning.role if isinstance(link.meaning, Cue) else type(link.meaning)


def _cheapest(covers: list[Cover]) -> list[Cover]:
    return sorted(covers, key=lambda cover: cover.cost)[:_BEAM]
