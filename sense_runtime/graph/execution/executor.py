"""Runs what the planner chose. Counts come from whole sets of nodes, so they hold even where the paths are cut off."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sense_runtime.graph.execution.paths import list_paths
from sense_runtime.graph.execution.traversal import Answers
from sense_runtime.graph.planner.confidence import Verdict
from sense_runtime.graph.planner.parse import Reading
from sense_runtime.graph.store import Graph
from sense_runtime.graph.store.adjacency import Adjacency, Ids
from sense_runtime.graph.store.model import EdgePattern

# A ranking over more pairs of nodes than this is left to SQL.
_MOST_PAIRS = 5_000_000


def execute(graph: Graph, verdict: Verdict) -> Answers | None:
    """None when a ranking is too large to work out."""
    reading = verdict.reading
    levels = _levels(graph, reading)
    tally = reading.tally_levels(verdict.form)
    found = _most(graph, reading, levels, *tally) if tally else _listed(graph, reading, levels, len(levels) - 1)
    if found is None:
        return None
    conditions = tuple((other.mention.nodes[0].name, other.steps) for _, other in reading.conditions)
    count = len(levels[-1]) if verdict.form.counts else None
    return replace(found, conditions=conditions, count=count, ignored=verdict.ignored, guessed=verdict.guessed)


def _levels(graph: Graph, reading: Reading) -> list[Ids]:
    """The nodes after each number of steps. A path never comes back to a thing that the question names."""
    named = [node.id for part in reading.parts for node in part.mention.nodes]
    levels = [reading.mention.ids(graph)]
    for level, leg in enumerate(reading.asked_legs, 1):
        nodes = np.setdiff1d(graph.adjacency.reach(levels[-1], [leg]), np.array(named, np.int64))
        for at, other in reading.conditions:
            if at == level:
                nodes = np.intersect1d(nodes, _levels(graph, other)[-1])
        levels.append(nodes)
    return levels


def _listed(graph: Graph, reading: Reading, levels: Sequence[Ids], answer_level: int) -> Answers:
    # Of answers with as many paths, the best connected is the likeliest to be meant.
    listing = list_paths(graph, reading.steps, levels, answer_level, by_degree=True)
    return Answers(reading.mention.nodes[0].name, reading.steps, listing)


def _most(graph: Graph, reading: Reading, levels: list[Ids], answer_level: int, counted: int) -> Answers | None:
    legs = [EdgePattern(step) for step in reading.steps]
    if counted < answer_level:
        onward = [(legs[level], levels[level + 1]) for level in range(counted, answer_level)]
    else:
        onward = [
            (EdgePattern(legs[at].step.reversed()), levels[at]) for at in range(counted - 1, answer_level - 1, -1)
        ]
    if (ends := _ends(graph.adjacency, levels[counted], onward)) is None:
        return None
    nodes, counts = np.unique(ends, return_counts=True)
    most = int(counts.max(initial=0))
    levels[answer_level] = nodes[counts == most]
    if reading.mention.nodes:
        return replace(_listed(graph, reading, levels, answer_level), most=most)
    # With no name to start from, the paths are shown from the winners back to what was counted.
    back = tuple(step.reversed() for step in reversed(reading.steps))
    return Answers("*", back, list_paths(graph, back, levels[::-1], 0), most=most)


def _ends(adjacency: Adjacency, starts: Ids, onward: Sequence[tuple[EdgePattern, Ids]]) -> Ids | None:
    """Each node at the end of the legs, once for every start that leads to it."""
    sources = ends = starts
    for leg, allowed in onward:
        if adjacency.degrees(ends, leg).sum() > _MOST_PAIRS:
            return None
        rows, targets = adjacency.pairs(ends, leg)
        kept = np.isin(targets, allowed)
        pairs = np.unique(sources[rows[kept]] << 32 | targets[kept])
        sources, ends = pairs >> 32, pairs & 0xFFFFFFFF
    return ends
