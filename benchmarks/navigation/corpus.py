"""The corpus of a navigation suite: items, which go into a pack, and labels, which never do."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Subject:
    domain: str
    name: str


@dataclass(frozen=True)
class Item:
    title: str
    """Unique in its corpus, and the item's id."""
    text: str
    subjects: tuple[Subject, ...]
    """The main one first."""

    @property
    def domains(self) -> set[str]:
        return {subject.domain for subject in self.subjects}


@dataclass(frozen=True)
class LinkedCorpus:
    items: Mapping[str, Item]
    """By title."""
    links: Sequence[tuple[str, str]]

    @cached_property
    def targets(self) -> dict[str, set[str]]:
        """The items that each links to."""
        return self._grouped(self.links)

    @cached_property
    def neighbours(self) -> dict[str, set[str]]:
        """The items that each links to or is linked from."""
        return self._grouped([*self.links, *((end, start) for start, end in self.links)])

    def members(self, subject: Subject) -> set[str]:
        return {title for title, item in self.items.items() if subject in item.subjects}

    def records(self) -> str:
        """JSON Lines for a `records` source, in an order that says nothing of subjects."""
        return "".join(
            json.dumps({"id": title, "title": title, "text": self.items[title].text}) + "\n"
            for title in sorted(self.items)
        )

    def _grouped(self, pairs: Iterable[tuple[str, str]]) -> dict[str, set[str]]:
        groups: dict[str, set[str]] = {title: set() for title in self.items}
        for start, end in pairs:
            groups[start].add(end)
        return groups


@cache
def wording() -> Any:
    return json.loads(Path(__file__).with_name("wording.json").read_bytes())
