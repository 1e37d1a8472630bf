"""Finds the shortest routes between two named things, along any relations in either direction."""

from dataclasses import dataclass

import numpy as np

from sense_runtime.graph.execution.paths import paths_to
from sense_runtime.graph.planner.entity_linking import Mention
from sense_runtime.graph.store import Graph
from sense_runtime.graph.store.adjacency import Adjacency, Ids
from sense_runtime.graph.store.model import EdgeLabel, EdgePattern, Path
from sense_runtime.limits import Limit

# Each sequence of relations is one more query.
_MOST_SEQUENCES = 6
_NODES_PER_STEP = 200


@dataclass(frozen=True)
class Routes:
    paths: tuple[Path, ...]
    """All of one length. Those of the sequence of relations that passes the fewest edges come first."""
    count: int
    """Of all the routes of that length."""


def routes(graph: Graph, start: Mention, end: Mention) -> Routes | None:
    layers = _layers(graph.adjacency, start.ids(graph), end.ids(graph))
    if len(layers) < 2:
        return None
    sequences: dict[tuple[EdgeLabel, ...], list[Ids]] = {(): [layers[0]]}
    for layer in layers[1:]:
        longer = {
            (*steps, step): [*levels, reached]
            for steps, levels in sequences.items()
            for step in dict.fromkeys(leg.step for leg in graph.adjacency.legs(levels[-1]))
            if len(reached := np.intersect1d(graph.adjacency.reach(levels[-1], [EdgePattern(step)]), layer))
        }
        order = sorted(longer, key=lambda steps: _breadth(graph.adjacency, steps, longer[steps]))
        sequences = {steps: [nodes[:_NODES_PER_STEP] for nodes in longer[steps]] for steps in order[:_MOST_SEQUENCES]}
    walks = [
        graph.walk(start.nodes, steps, {level: nodes.tolist() for level, nodes in enumerate(levels)})
        for steps, levels in sequences.items()
    ]
    paths = tuple(path for walk in walks for path in walk)
    count = paths_to(graph.adjacency, [None] * (len(layers) - 1), layers)[-1].sum()
    return Routes(paths, int(count)) if paths else None


def _layers(adjacency: Adjacency, starts: Ids, ends: Ids) -> list[Ids]:
    """The nodes at each distance along the shortest routes, or none. The search grows from its smaller side."""
    ahead, behind = [starts], [ends]
    while not len(met := np.intersect1d(ahead[-1], behind[-1])):
        if len(ahead) + len(behind) - 2 >= Limit.GRAPH_STEPS.get():
            return []
        side = min(ahead, behind, key=lambda layers: len(layers[-1]))
        side.append(np.setdiff1d(adjacency.around(side[-1]), np.concatenate(side)))
    for side in (ahead, behind):
        side[-1] = met
        for at in range(len(side) - 2, -1, -1):
            side[at] = np.intersect1d(side[at], adjacency.around(side[at + 1]))
    return ahead + behind[-2::-1]


def _breadth(adjacency: Adjacency, steps: tuple[EdgeLabel, ...], levels: list[Ids]) -> float:
    """How many ways there are out of a typical node, summed over the steps. A route through a hub says little."""
    return sum(
        float(adjacency.degrees(nodes, EdgePattern(step)).mean()) for step, nodes in zip(steps, levels, strict=False)
    )
