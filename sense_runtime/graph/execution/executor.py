"""Executes the parse that the planner chose. Counts come from node sets, so they are exact even if paths are cut."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sense_runtime.graph.execution.paths import list_paths
from sense_runtime.graph.execution.traversal import Answers
from sense_runtime.graph.planner.confidence import Decision
from sense_runtime.graph.planner.parse import Parse
from sense_runtime.graph.store import Graph
from sense_runtime.graph.store.adjacency import Adjacency, Ids
from sense_runtime.graph.store.model import EdgeLabel, EdgePattern

# A ranking over more pairs of nodes than this is left to SQL.
_MAX_PAIRS = 5_000_000


def execute(graph: Graph, decision: Decision) -> Answers | None:
    """Returns None when a ranking is too large to compute."""
    parse = decision.parse
    levels = _levels(graph, parse)
    ranking = parse.superlative_levels(decision.form)
    found = _superlative(graph, parse, levels, *ranking) if ranking else _answers(graph, parse, levels, len(levels) - 1)
    if found is None:
        return None
    conditions = tuple((other.mention.nodes[0].name, other.labels) for _, other in parse.conditions)
    count = len(levels[-1]) if decision.form.counts else None
    return replace(found, conditions=conditions, count=count, ignored=decision.ignored, guessed=decision.guessed)


def _levels(graph: Graph, parse: Parse) -> list[Ids]:
    """The nodes reached after each number of edges. A path never returns to an entity that the question names."""
    named = [node.id for part in parse.parts for node in part.mention.nodes]
    levels = [parse.mention.ids(graph)]
    for level, pattern in enumerate(parse.asked_patterns, 1):
        nodes = np.setdiff1d(graph.adjacency.reach(levels[-1], [pattern]), np.array(named, np.int64))
        for at, other in parse.conditions:
            if at == level:
                nodes = np.intersect1d(nodes, _levels(graph, other)[-1])
        levels.append(nodes)
    return levels


def _answers(graph: Graph, parse: Parse, levels: Sequence[Ids], answer_level: int) -> Answers:
    # Among answers with equally many paths, the one with the highest degree is the likeliest to be meant.
    results = list_paths(graph, parse.labels, levels, answer_level, by_degree=True)
    return Answers(parse.mention.nodes[0].name, parse.labels, results)


def _superlative(graph: Graph, parse: Parse, levels: list[Ids], answer_level: int, counted: int) -> Answers | None:
    labels = parse.labels
    if counted < answer_level:
        onward = [(labels[level], levels[level + 1]) for level in range(counted, answer_level)]
    else:
        onward = [(labels[at].reversed(), levels[at]) for at in range(counted - 1, answer_level - 1, -1)]
    if (ends := _ends(graph.adjacency, levels[counted], onward)) is None:
        return None
    nodes, counts = np.unique(ends, return_counts=True)
    max_count = int(counts.max(initial=0))
    levels[answer_level] = nodes[counts == max_count]
    if parse.mention.nodes:
        return replace(_answers(graph, parse, levels, answer_level), max_count=max_count)
    # With no name to start from, the paths are shown from the winners back to what was counted.
    back = tuple(label.reversed() for label in reversed(parse.labels))
    return Answers("*", back, list_paths(graph, back, levels[::-1], 0), max_count=max_count)


def _ends(adjacency: Adjacency, starts: Ids, onward: Sequence[tuple[EdgeLabel, Ids]]) -> Ids | None:
    """Each node at the end of the path, once for every start that leads to it."""
    sources = ends = starts
    for label, allowed in onward:
        if adjacency.degrees(ends, EdgePattern(label)).sum() > _MAX_PAIRS:
            return None
        rows, targets = adjacency.pairs(ends, EdgePattern(label))
        kept = np.isin(targets, allowed)
        pairs = np.unique(sources[rows[kept]] << 32 | targets[kept])
        sources, ends = pairs >> 32, pairs & 0xFFFFFFFF
    return ends
