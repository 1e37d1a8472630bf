"""Counts and ranks the answers of a path query by dynamic programming, and lists its paths up to the limit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sense_runtime.artifacts.arrow import as_numpy
from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.graph.store import Graph
from sense_runtime.graph.store.adjacency import Adjacency, Ids
from sense_runtime.graph.store.model import EdgeLabel, EdgePattern, Path
from sense_runtime.limits import Limit

# Floats, since the paths through a few hubs outnumber any integer type.
Counts = NDArray[np.float64]


@dataclass(frozen=True)
class PathResults:
    """The counts and the order hold for the whole result, however little of it is listed."""

    answers: dict[str, list[Path]]
    """The leading answers by name, those with the most paths first. Past the limit, an answer has no paths."""
    name_count: int
    node_count: int
    path_count: int

    @property
    def is_cut(self) -> bool:
        return sum(map(len, self.answers.values())) < self.path_count


def list_paths(
    graph: Graph, labels: Sequence[EdgeLabel], levels: Sequence[Ids], answer_level: int, by_degree: bool = False
) -> PathResults:
    """List the paths that are at a node of `levels[n]` after n edges, grouped by their node at `answer_level`.

    With `by_degree`, answers with equally many paths are ordered by degree.
    """
    adjacency, limit = graph.adjacency, Limit.GRAPH_PATHS.get()
    through = _paths_through(adjacency, labels, levels)
    nodes, counts = levels[answer_level][through[answer_level] > 0], through[answer_level][through[answer_level] > 0]
    if not len(nodes):
        return PathResults({}, 0, 0, 0)
    names, ranks = _ranked(graph, nodes, counts, adjacency.degrees(nodes) * by_degree)
    if counts.sum() > limit:
        order = np.argsort(ranks, kind="stable")
        leading = order[: max(1, int(counts[order].cumsum().searchsorted(limit, "right")))]
        levels = [*levels[:answer_level], np.sort(nodes[leading]), *levels[answer_level + 1 :]]
        through = _paths_through(adjacency, labels, levels)
    answers: dict[str, list[Path]] = {name: [] for name in names[:limit].to_pylist()}
    for path in _walk(graph, labels, [ids[paths > 0] for ids, paths in zip(levels, through, strict=True)]):
        answers[(path[answer_level - 1].target if answer_level else path[0].origin).name].append(path)
    return PathResults(answers, len(names), len(nodes), int(counts.sum()))


def paths_to(adjacency: Adjacency, patterns: Sequence[EdgePattern | None], levels: Sequence[Ids]) -> list[Counts]:
    """For each node of each level, the number of paths that reach it from the first level. Levels are sorted."""
    counts = [np.ones(len(levels[0]))]
    for pattern, origins, allowed in zip(patterns, levels, levels[1:], strict=False):
        raise_if_cancelled()
        rows, targets = adjacency.pairs(origins, pattern)
        kept = np.isin(targets, allowed)
        arrived = np.bincount(allowed.searchsorted(targets[kept]), counts[-1][rows[kept]], len(allowed))
        counts.append(arrived.astype(np.float64))
    return counts


def _paths_through(adjacency: Adjacency, labels: Sequence[EdgeLabel], levels: Sequence[Ids]) -> list[Counts]:
    """For each node of each level, the number of whole paths that pass through it."""
    before = paths_to(adjacency, [EdgePattern(label) for label in labels], levels)
    after = paths_to(adjacency, [EdgePattern(label.reversed()) for label in reversed(labels)], levels[::-1])
    return [arriving * leaving for arriving, leaving in zip(before, reversed(after), strict=True)]


def _ranked(graph: Graph, nodes: Ids, paths: Counts, weights: Ids) -> tuple[pa.Array, Ids]:
    """The nodes' distinct names, ordered by path count, weight and spelling, and the rank of each node's name."""
    coded = graph.nodes["name"].take(nodes).dictionary_encode()
    codes, heaviest = as_numpy(coded.indices), np.zeros(len(coded.dictionary), np.int64)
    np.maximum.at(heaviest, codes, weights)
    order = np.lexsort((as_numpy(pc.rank(coded.dictionary)), -heaviest, -np.bincount(codes, paths)))
    return coded.dictionary.take(order), np.argsort(order)[codes]


def _walk(graph: Graph, labels: Sequence[EdgeLabel], levels: Sequence[Ids]) -> tuple[Path, ...]:
    """List the paths through `levels`, whose nodes must all lie on a whole path. A large level is cut to the limit."""
    limit = Limit.GRAPH_PATHS.get()
    at = starts = levels[0][:limit]
    within = {}
    for level, label in enumerate(labels, 1):
        reached = graph.adjacency.reach(at, [EdgePattern(label)])
        at = np.intersect1d(reached, levels[level])[:limit]
        # Kùzu is much quicker with no list to compare the nodes with.
        if len(at) < len(reached):
            within[level] = at.tolist()
    return graph.walk(graph.by_id(starts.tolist()).values(), labels, within)
