"""Finds the shortest paths between two entities by bidirectional breadth-first search, over edges of any kind."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from sense_runtime.graph.planner.entity_linking import Mention
from sense_runtime.graph.store.adjacency import Adjacency, Ids
from sense_runtime.graph.store.model import LITERAL, EdgeLabel, EdgePattern, Level, Path, PathQuery
from sense_runtime.graph.store.reader import Graph
from sense_runtime.limits import Limit

# Each sequence of relations is one more query.
_MAX_SEQUENCES = 6
_NODES_PER_LEVEL = 200


@dataclass(frozen=True)
class ShortestPaths:
    paths: tuple[Path, ...]
    """These are all of one length. Sequences of relations with the least fan-out come first."""
    count: int
    """The number of shortest paths, listed or not."""


def shortest_paths(graph: Graph, start: Mention, end: Mention) -> ShortestPaths | None:
    layers = _layers(graph.adjacency, start.ids(graph), end.ids(graph))
    if len(layers) < 2:
        return None
    sequences: dict[tuple[EdgeLabel, ...], list[Ids]] = {(): [layers[0]]}
    for layer in layers[1:]:
        longer = {
            (*labels, label): [*levels, reached]
            for labels, levels in sequences.items()
            for label in dict.fromkeys(pattern.label for pattern in graph.adjacency.patterns(levels[-1]))
            if len(reached := np.intersect1d(graph.adjacency.reach(levels[-1], [EdgePattern(label)]), layer))
        }
        order = sorted(longer, key=lambda labels: _fan_out(graph.adjacency, labels, longer[labels]))
        sequences = {
            labels: [nodes[:_NODES_PER_LEVEL] for nodes in longer[labels]] for labels in order[:_MAX_SEQUENCES]
        }
    paths: list[Path] = []
    for labels, levels in sequences.items():
        ends = graph.ends(PathQuery(labels, tuple(Level(among=tuple(nodes.tolist())) for nodes in levels)))
        paths += graph.paths(labels, sorted(pc.list_flatten(ends["trails"]).to_pylist()))
    return ShortestPaths(tuple(paths), _count(graph.adjacency, layers)) if paths else None


def _count(adjacency: Adjacency, layers: list[Ids]) -> int:
    counts = np.ones(len(layers[0]))
    for origins, allowed in pairwise(layers):
        rows, targets = adjacency.pairs(origins, None)
        kept = np.isin(targets, allowed)
        counts = np.bincount(allowed.searchsorted(targets[kept]), counts[rows[kept]], len(allowed)).astype(np.float64)
    return int(counts.sum())


def _layers(adjacency: Adjacency, starts: Ids, ends: Ids) -> list[Ids]:
    """The nodes at each distance along the shortest paths, or none. The smaller frontier is expanded first."""
    ahead, behind = [starts], [ends]
    while not len(met := np.intersect1d(ahead[-1], behind[-1])):
        if len(ahead) + len(behind) - 2 >= Limit.GRAPH_STEPS.get():
            return []
        side = min(ahead, behind, key=lambda layers: len(layers[-1]))
        reached = np.setdiff1d(adjacency.neighbours(side[-1]), np.concatenate(side))
        # Two things are not connected by having the same price.
        side.append(
            np.union1d(adjacency.without_type(reached, LITERAL), np.intersect1d(reached, np.append(starts, ends)))
        )
    for side in (ahead, behind):
        side[-1] = met
        for at in range(len(side) - 2, -1, -1):
            side[at] = np.intersect1d(side[at], adjacency.neighbours(side[at + 1]))
    return ahead + behind[-2::-1]


def _fan_out(adjacency: Adjacency, labels: tuple[EdgeLabel, ...], levels: list[Ids]) -> float:
    """The sum of each level's mean degree. It is high for a path through a hub, which says little."""
    degrees = map(adjacency.degrees, levels, map(EdgePattern, labels))
    return sum(float(level.mean()) for level in degrees)
