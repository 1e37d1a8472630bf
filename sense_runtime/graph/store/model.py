"""The graph's data types: nodes, edges, paths and the summary."""

from dataclasses import dataclass
from typing import NamedTuple

from pydantic import BaseModel

BACKWARD = "~"
LITERAL = "literal"
"""The type of a node that is only a property's value, such as a price or an email address."""


@dataclass(frozen=True, slots=True)
class Node:
    id: int
    name: str
    type: str
    """Empty where the source gives none."""


class EdgeLabel(NamedTuple):
    """A relation, and the direction in which it is followed."""

    relation: str
    backward: bool = False

    def __str__(self) -> str:
        return BACKWARD + self.relation if self.backward else self.relation

    def reversed(self) -> "EdgeLabel":
        return EdgeLabel(self.relation, not self.backward)


class EdgePattern(NamedTuple):
    """Matches the edges with this label that end at a node of `target_type`, or of any type if that is None."""

    label: EdgeLabel
    target_type: str | None = None


@dataclass(frozen=True, slots=True)
class EdgeCount:
    """`count` edges with `label` lead from the node `origin` to nodes of `target_type`."""

    origin: int
    label: EdgeLabel
    target_type: str
    count: int


@dataclass(frozen=True, slots=True)
class Edge:
    """One edge, in the direction that it was followed."""

    origin: Node
    label: EdgeLabel
    target: Node
    source: str

    def triple(self) -> dict[str, str]:
        """The edge in its stored direction."""
        subject, object_ = (self.target, self.origin) if self.label.backward else (self.origin, self.target)
        return {"subject": subject.name, "relation": self.label.relation, "object": object_.name}


Path = tuple[Edge, ...]


@dataclass(frozen=True)
class Level:
    """What must hold of the nodes that a path has reached after some number of edges."""

    types: tuple[str, ...] = ()
    among: tuple[int, ...] = ()
    without: tuple[int, ...] = ()
    conditions: tuple[tuple[tuple[int, ...], EdgeLabel], ...] = ()
    """Each is some nodes, and the label of an edge that must lead from one of them to here."""


@dataclass(frozen=True)
class PathQuery:
    labels: tuple[EdgeLabel, ...]
    levels: tuple[Level, ...]
    """One for the start, and one after each edge."""
    counts_starts: bool = False
    """Whether to count, for each end, the starts that lead to it."""


class Relation(BaseModel, frozen=True):
    count: int
    subject_types: tuple[str, ...]
    object_types: tuple[str, ...]
    between_peers: bool
    """Whether its two ends are the same kind of thing, so that only a question's wording tells which end is meant."""


class GraphSummary(BaseModel, frozen=True):
    types: dict[str, int] = {}
    """Node counts, the largest first. Nodes without a type are under the empty string."""
    relations: dict[str, Relation] = {}
    type_synonyms: dict[str, tuple[str, ...]] = {}
    """Other names that the sources give, such as a class's label and those of the classes above it."""
    relation_synonyms: dict[str, tuple[str, ...]] = {}
    graph_sources: tuple[str, ...] = ()
    """The sources of triples. Any tables that they give hold nothing that the graph lacks."""

    @property
    def nodes(self) -> int:
        return sum(self.types.values())

    @property
    def edges(self) -> int:
        return sum(relation.count for relation in self.relations.values())
