"""Follows named relations from a named entity, or gathers what is around it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pyarrow.compute as pc

from sense_runtime.errors import SenseError, suggest
from sense_runtime.graph.execution.paths import Listing, list_paths
from sense_runtime.graph.planner.entity_linking import spelling
from sense_runtime.graph.planner.vocabulary import resolve
from sense_runtime.graph.store import Graph
from sense_runtime.graph.store.model import BACKWARD, Edge, EdgeLabel, EdgePattern, Node
from sense_runtime.limits import Limit
from sense_runtime.text.words import words

# A misspelt name is compared only with names that share its first or last letters, and only with this many.
_SHARED_LETTERS = 3
_NAMES_COMPARED = 20_000


@dataclass(frozen=True)
class Answers:
    start: str
    steps: tuple[EdgeLabel, ...]
    listing: Listing
    conditions: tuple[tuple[str, tuple[EdgeLabel, ...]], ...] = ()
    """Other starts, and the steps by which they meet these paths."""
    count: int | None = None
    """Of all the nodes reached, if the question asks how many."""
    most: int | None = None
    """What each answer has, if the question asks for the most."""
    ignored: tuple[str, ...] = ()
    """Words of the question that the path does not account for."""
    guessed: tuple[str, ...] = ()


@dataclass(frozen=True)
class Spoke:
    hops: Sequence[Edge]
    """From one node along one step."""
    total: int


@dataclass(frozen=True)
class Neighbourhood:
    starts: tuple[Node, ...]
    spokes: tuple[Spoke, ...]
    edge_count: int


def traverse(graph: Graph, start: str, relations: Sequence[str]) -> Answers:
    starts, steps = _route(graph, start, relations)
    levels = [np.array(sorted(node.id for node in starts), np.int64)]
    for step in steps:
        levels.append(graph.adjacency.reach(levels[-1], [EdgePattern(step)]))
    levels[-1] = np.setdiff1d(levels[-1], levels[0])
    return Answers(starts[0].name, tuple(steps), list_paths(graph, steps, levels, len(steps)))


def reachable_names(graph: Graph, start: str, relations: Sequence[str]) -> list[str]:
    """Keeps no paths, only the nodes reached, so it needs no limit."""
    starts, steps = _route(graph, start, relations)
    reached = set(starts)
    for step in steps:
        reached = {hop.target for hop in graph.edges_from(reached, step)}
    return sorted({node.name for node in reached.difference(starts)})


def neighbourhood(graph: Graph, starts: Sequence[Node]) -> Neighbourhood:
    totals: Counter[tuple[int, EdgeLabel]] = Counter()
    for way in graph.edge_counts(starts):
        totals[way.origin, way.step] += way.count
    steps = sorted({step for _, step in totals})
    found: dict[tuple[int, EdgeLabel], list[Edge]] = {}
    for step in steps:
        # Each relation has its own share of the limit, so that a hub's largest one cannot crowd out the rest.
        for hop in graph.edges_from(starts, step, max(1, Limit.GRAPH_PATHS.get() // len(steps))):
            found.setdefault((hop.origin.id, step), []).append(hop)
    order = {node.id: rank for rank, node in enumerate(starts)}
    keys = sorted(found, key=lambda key: (order[key[0]], totals[key], key[1]))
    return Neighbourhood(tuple(starts), tuple(Spoke(found[key], totals[key]) for key in keys), totals.total())


def entities(graph: Graph, name: str) -> list[Node]:
    """The nodes that `name` could mean."""
    found = [node for node in graph.lookup(name) if words(name) or node.name == name]
    if not found:
        raise SenseError(f"The graph has no entity '{name}'. {_nearest(graph, name)}")
    return found


def _route(graph: Graph, start: str, relations: Sequence[str]) -> tuple[list[Node], list[EdgeLabel]]:
    """The nodes whose names are closest to `start` among those that the first relation leaves, and the steps."""
    Limit.GRAPH_STEPS.check(len(relations), f"A path of {len(relations)} relations")
    nodes = entities(graph, start)
    exits = graph.edge_counts(nodes)
    leaving = ", ".join(dict.fromkeys(str(way.step) for way in exits)) or "none"
    hint = f"The relations that leave '{nodes[0].name}' ({BACKWARD} is backwards): {leaving}."
    steps = [_step(graph, relation, hint) for relation in relations]
    origins = {way.origin for way in exits if way.step == steps[0]}
    closeness = {node: spelling(node.name, start, words(start)) for node in nodes if node.id in origins}
    if not closeness:
        raise SenseError(f"No {steps[0]} edge leaves '{nodes[0].name}'. {hint}")
    closest = max(closeness.values())
    return [node for node, close in closeness.items() if close == closest], steps


def _step(graph: Graph, relation: str, hint: str) -> EdgeLabel:
    known = graph.summary.relations
    if relation in known:
        return EdgeLabel(relation)
    written = relation.strip().removeprefix(BACKWARD)
    if not (name := resolve(written, known)):
        raise SenseError(f"The graph has no relation '{written}'. {suggest(written, known)} {hint}")
    return EdgeLabel(name, relation.strip().startswith(BACKWARD))


def _nearest(graph: Graph, name: str) -> str:
    names = graph.nodes["name"]
    alike = pc.or_(
        pc.match_substring(names, name[:_SHARED_LETTERS], ignore_case=True),
        pc.ends_with(names, name[-_SHARED_LETTERS:], ignore_case=True),
    )
    choices = {other.casefold(): other for other in names.filter(alike)[:_NAMES_COMPARED].to_pylist()}
    near = get_close_matches(name.casefold(), choices, n=1) or [key for key in choices if name.casefold() in key]
    return f"Did you mean '{choices[near[0]]}'?" if near else "Check the name, or search for it with vector_search."
