"""The property graph that RDF and Neo4j files are read into, without what the source excludes or keeps secret."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from sense_pipelines.sources.base import Fetched, Synonyms, Triple
from sense_pipelines.sources.credentials.allowlist import keeps_field
from sense_pipelines.sources.credentials.masking import FileMasker
from sense_pipelines.sources.names import NameSelection
from sense_runtime.graph.store.model import LITERAL
from sense_runtime.text.words import spell_out

# The properties that can give a node its name, the best first.
NAME_PROPERTIES = ("pref label", "label", "name", "full name", "display name", "title")
# A longer value is prose, which no question names and no path should end on. It stays in its table.
_MAX_LITERAL_CHARS = 200
# In a column's name this marks a flag, but `HAS_PASSWORD` leads to the password.
_HAS = re.compile(r"^has[ _-]?", re.IGNORECASE)


class Value(NamedTuple):
    node: str
    property: str
    text: str
    is_number: bool
    is_translation: bool = False


class Edge(NamedTuple):
    subject: str
    relation: str
    object: str
    properties: tuple[Value, ...] = ()


@dataclass
class Node:
    default_name: str = ""
    """For a node that no property names. If it is empty too, the node is anonymous."""
    type: str = ""
    classes: tuple[str, ...] = ()
    """The classes whose tables it belongs in."""


@dataclass
class PropertyGraph:
    nodes: dict[str, Node] = field(default_factory=dict)
    """By the id that the tables show."""
    values: list[Value] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    synonyms: Synonyms = field(default_factory=Synonyms)
    comments: dict[str, str] = field(default_factory=dict)
    """By class or property."""

    def names(self) -> dict[str, str]:
        ranked: dict[str, tuple[bool, int, str]] = {}
        for value in self.values:
            if (rank := _name_rank(value.property)) is not None:
                choice = value.is_translation, rank, value.text
                ranked[value.node] = min(choice, ranked.get(value.node, choice))
        return {
            key: ranked[key][2] if key in ranked else node.default_name or f"{node.type} {key}".strip()
            for key, node in self.nodes.items()
        }

    def triples(self) -> Iterator[Triple]:
        names, nodes = self.names(), self.nodes
        for subject, relation, end, _ in self.edges:
            yield Triple(names[subject], relation, names[end], nodes[subject].type, nodes[end].type, subject, end)
        for node, relation, text, *_ in self.values:
            if text != names[node] and len(text) <= _MAX_LITERAL_CHARS:
                yield Triple(names[node], relation, text, nodes[node].type, LITERAL, node)


class FactFilter:
    """Applies a source's `include` and `exclude` to relations, and withholds credentials."""

    def __init__(self, source: Fetched) -> None:
        self.selection = NameSelection(source)
        self.left_out: Counter[str] = Counter()
        self._source = source
        self._keeps = cache(self.selection.keeps)

    def text(self, masker: FileMasker, place: str, relation: str, text: str, is_name: bool = False) -> str | None:
        """The fact's object with its secrets masked, or None if the fact is left out."""
        if not self._keeps(relation, always_included=is_name):
            self.left_out["an excluded relation"] += 1
            return None
        if not keeps_field(self._source, relation) and masker.drops(_HAS.sub("", relation), text):
            self.left_out["a credential"] += 1
            return None
        return str(masker.value(text, place, relation))

    def value(self, masker: FileMasker, place: str, value: Value) -> Value | None:
        text = self.text(masker, place, value.property, value.text, _name_rank(value.property) is not None)
        return value._replace(text=name) if (name := as_name(text)) else None


def as_name(text: str | None) -> str:
    """No-break spaces become spaces, or two nodes could look alike."""
    return (text or "").replace("\xa0", " ").strip()


def add_synonyms(known: dict[str, set[str]], name: str, others: Iterable[str]) -> None:
    if new := {other for other in others if spell_out(other) != spell_out(name)}:
        known.setdefault(name, set()).update(new)


@cache
def _name_rank(name: str) -> int | None:
    return NAME_PROPERTIES.index(words) if (words := spell_out(name).removeprefix("has ")) in NAME_PROPERTIES else None
