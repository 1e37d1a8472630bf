"""Follows given relations from a given entity, or lists the entity's neighbourhood."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import pyarrow.compute as pc

from sense_runtime.errors import SenseError, suggest
from sense_runtime.graph.execution.paths import PathResults, list_paths
from sense_runtime.graph.planner.entity_linking import spelling
from sense_runtime.graph.planner.vocabulary import resolve
from sense_runtime.graph.store.model import BACKWARD, Edge, EdgeLabel, Level, Node, PathQuery
from sense_runtime.graph.store.reader import Graph
from sense_runtime.limits import Limit
from sense_runtime.text.words import words

# A misspelt name is compared only with names that share its first or last letters, and only with this many.
_SHARED_LETTERS = 3
_NAMES_COMPARED = 20_000


@dataclass(frozen=True)
class Answers:
    start: str
    labels: tuple[EdgeLabel, ...]
    results: PathResults
    conditions: tuple[tuple[str, tuple[EdgeLabel, ...]], ...] = ()
    """Other start entities, each with the labels of its path that meets these paths."""
    count: int | None = None
    """The number of nodes reached, if the question asks how many."""


@dataclass(frozen=True)
class EdgeGroup:
    edges: Sequence[Edge]
    """These share an origin and a label."""
    total: int


@dataclass(frozen=True)
class Neighbourhood:
    starts: tuple[Node, ...]
    groups: tuple[EdgeGroup, ...]
    edge_count: int


def traverse(graph: Graph, start: str, relations: Sequence[str]) -> Answers:
    starts, labels = _resolve_query(graph, start, relations)
    return Answers(starts[0].name, tuple(labels), list_paths(graph, _query(starts, labels)))


def reachable_names(graph: Graph, start: str, relations: Sequence[str]) -> list[str]:
    """The name of every answer, in alphabetical order, whatever the limit on paths."""
    ends = graph.ends(_query(*_resolve_query(graph, start, relations)))["end"]
    return sorted(set(graph.nodes["name"].take(ends).to_pylist()))


def _query(starts: Sequence[Node], labels: Sequence[EdgeLabel]) -> PathQuery:
    ids = tuple(node.id for node in starts)
    return PathQuery(tuple(labels), (Level(among=ids), *[Level()] * (len(labels) - 1), Level(without=ids)))


def neighbourhood(graph: Graph, starts: Sequence[Node]) -> Neighbourhood:
    totals: Counter[tuple[int, EdgeLabel]] = Counter()
    for group in graph.edge_counts(starts):
        totals[group.origin, group.label] += group.count
    labels = sorted({label for _, label in totals})
    found: dict[tuple[int, EdgeLabel], list[Edge]] = {}
    for label in labels:
        # Each relation has its own share of the limit, so that a hub's largest one cannot crowd out the rest.
        for edge in graph.edges_from(starts, label, max(1, Limit.GRAPH_PATHS.get() // len(labels))):
            found.setdefault((edge.origin.id, label), []).append(edge)
    order = {node.id: rank for rank, node in enumerate(starts)}
    keys = sorted(found, key=lambda key: (order[key[0]], totals[key], key[1]))
    return Neighbourhood(tuple(starts), tuple(EdgeGroup(found[key], totals[key]) for key in keys), totals.total())


def entities(graph: Graph, name: str) -> list[Node]:
    found = [node for node in graph.lookup(name) if words(name) or node.name == name]
    if not found:
        raise SenseError(f"The graph has no entity '{name}'. {_suggest_entity(graph, name)}")
    return found


def _resolve_query(graph: Graph, start: str, relations: Sequence[str]) -> tuple[list[Node], list[EdgeLabel]]:
    """The nodes best matching `start` among those that have the first relation, and the relations as labels."""
    Limit.GRAPH_STEPS.check(len(relations), f"A path of {len(relations)} relations")
    nodes = entities(graph, start)
    groups = graph.edge_counts(nodes)
    leaving = ", ".join(dict.fromkeys(str(group.label) for group in groups)) or "none"
    hint = f"The relations that leave '{nodes[0].name}' ({BACKWARD} is backwards): {leaving}."
    labels = [_resolve_label(graph, relation, hint) for relation in relations]
    origins = {group.origin for group in groups if group.label == labels[0]}
    distances = {node: spelling(node.name, start, words(start)) for node in nodes if node.id in origins}
    if not distances:
        raise SenseError(f"No {labels[0]} edge leaves '{nodes[0].name}'. {hint}")
    closest = min(distances.values())
    return [node for node, distance in distances.items() if distance == closest], labels


def _resolve_label(graph: Graph, relation: str, hint: str) -> EdgeLabel:
    known = graph.summary.relations
    if relation in known:
        return EdgeLabel(relation)
    written = relation.strip().removeprefix(BACKWARD)
    if not (name := resolve(written, known)):
        raise SenseError(f"The graph has no relation '{written}'. {suggest(written, known)} {hint}")
    return EdgeLabel(name, relation.strip().startswith(BACKWARD))


def _suggest_entity(graph: Graph, name: str) -> str:
    names = graph.nodes["name"]
    alike = pc.or_(
        pc.match_substring(names, name[:_SHARED_LETTERS], ignore_case=True),
        pc.ends_with(names, name[-_SHARED_LETTERS:], ignore_case=True),
    )
    choices = {other.casefold(): other for other in names.filter(alike)[:_NAMES_COMPARED].to_pylist()}
    near = get_close_matches(name.casefold(), choices, n=1) or [key for key in choices if name.casefold() in key]
    return f"Did you mean '{choices[near[0]]}'?" if near else "Check the name, or search for it with vector_search."
