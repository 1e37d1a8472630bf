"""The graph's data types: nodes, edges, paths and the summary."""

from dataclasses import dataclass

from pydantic import BaseModel

BACKWARD = "~"


@dataclass(frozen=True, slots=True)
class Node:
    id: int
    name: str
    type: str
    """Empty where the source gives none."""


@dataclass(frozen=True, order=True, slots=True)
class EdgeLabel:
    """A relation, and the direction in which it is followed."""

    relation: str
    backward: bool = False

    def __str__(self) -> str:
        return BACKWARD + self.relation if self.backward else self.relation

    def reversed(self) -> "EdgeLabel":
        return EdgeLabel(self.relation, not self.backward)


@dataclass(frozen=True, slots=True)
class EdgePattern:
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

    @property
    def nodes(self) -> int:
        return sum(self.types.values())

    @property
    def edges(self) -> int:
        return sum(relation.count for relation in self.relations.values())
