"""Finds the shortest paths between two entities by bidirectional breadth-first search, over edges of any kind."""

from dataclasses import dataclass

import numpy as np

from sense_runtime.graph.execution.paths import paths_to
from sense_runtime.graph.planner.entity_linking import Mention
from sense_runtime.graph.store import Graph
from sense_runtime.graph.store.adjacency import Adjacency, Ids
from sense_runtime.graph.store.model import EdgeLabel, EdgePattern, Path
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
    walks = [
        graph.walk(start.nodes, labels, {level: nodes.tolist() for level, nodes in enumerate(levels)})
        for labels, levels in sequences.items()
    ]
    paths = tuple(path for walk in walks for path in walk)
    count = paths_to(graph.adjacency, [None] * (len(layers) - 1), layers)[-1].sum()
    return ShortestPaths(paths, int(count)) if paths else None


def _layers(adjacency: Adjacency, starts: Ids, ends: Ids) -> list[Ids]:
    """The nodes at each distance along the shortest paths, or none. The smaller frontier is expanded first."""
    ahead, behind = [starts], [ends]
    while not len(met := np.intersect1d(ahead[-1], behind[-1])):
        if len(ahead) + len(behind) - 2 >= Limit.GRAPH_STEPS.get():
            return []
        side = min(ahead, behind, key=lambda layers: len(layers[-1]))
        side.append(np.setdiff1d(adjacency.neighbours(side[-1]), np.concatenate(side)))
    for side in (ahead, behind):
        side[-1] = met
        for at in range(len(side) - 2, -1, -1):
            side[at] = np.intersect1d(side[at], adjacency.neighbours(side[at + 1]))
    return ahead + behind[-2::-1]


def _fan_out(adjacency: Adjacency, labels: tuple[EdgeLabel, ...], levels: list[Ids]) -> float:
    """The sum of each level's mean degree. It is high for a path through a hub, which says little."""
    degrees = map(adjacency.degrees, levels, map(EdgePattern, labels))
    return sum(float(level.mean()) for level in degrees)
