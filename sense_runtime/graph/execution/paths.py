"""Runs a path query, ranks its answers by name, and lists their paths up to the limit."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sense_runtime.artifacts.arrow import as_numpy
from sense_runtime.graph.store.model import Path, PathQuery
from sense_runtime.graph.store.reader import Graph
from sense_runtime.limits import Limit


@dataclass(frozen=True)
class PathResults:
    """The counts and the order hold for the whole result, however little of it is listed."""

    answers: dict[str, list[Path]]
    """The leading answers by name, those with the most paths first. Past the limit, an answer has no paths."""
    name_count: int
    node_count: int
    path_count: int
    max_starts: int | None = None
    """If the query counts starts: the most that lead to one end. The answers are then the ends that tie for it."""

    @property
    def is_cut(self) -> bool:
        return sum(map(len, self.answers.values())) < self.path_count


def list_paths(graph: Graph, query: PathQuery, by_degree: bool = False) -> PathResults:
    """With `by_degree`, answers with equally many paths are ordered by their number of edges."""
    ends = graph.ends(query)
    if not ends.num_rows:
        return PathResults({}, 0, 0, 0)
    if not query.counts_starts:
        return _listed(graph, query, ends, by_degree)
    most = pc.max(ends["sources"])
    return replace(
        _listed(graph, query, ends.filter(pc.equal(ends["sources"], most)), by_degree), max_starts=most.as_py()
    )


def _listed(graph: Graph, query: PathQuery, ends: pa.Table, by_degree: bool) -> PathResults:
    nodes, paths, limit = (
        ends["end"].to_numpy().astype(np.int64),
        ends["paths"].to_numpy().round(),
        Limit.GRAPH_PATHS.get(),
    )
    coded = graph.nodes["name"].take(nodes).dictionary_encode()
    codes, degrees = as_numpy(coded.indices), np.zeros(len(coded.dictionary), np.int64)
    np.maximum.at(degrees, codes, graph.adjacency.degrees(nodes) * by_degree)
    order = np.lexsort((as_numpy(pc.rank(coded.dictionary)), -degrees, -np.bincount(codes, paths)))
    leading = np.lexsort((nodes, np.argsort(order)[codes]))[:limit]
    trails = islice((trail for row in ends["trails"].take(leading) for trail in row.as_py()), limit)
    answers: dict[str, list[Path]] = {name: [] for name in coded.dictionary.take(order[:limit]).to_pylist()}
    for path in graph.paths(query.labels, trails):
        answers[path[-1].target.name].append(path)
    return PathResults(answers, len(order), len(nodes), int(paths.sum()))
