"""Keeps a pack's HNSW graph from one build to the next, and decides whether to update it or to build it anew."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sense_pipelines.steps.index.hnsw import Graph, build_graph, hnsw_tables, update_graph
from sense_pipelines.steps.memo import Memo
from sense_runtime.artifacts.arrow import whole
from sense_runtime.indexing.columns import pair_up, stable_order
from sense_runtime.kernels.arrays import Rows, Vectors

Tables = dict[str, pa.Table]

# Each update leaves the links a little worse. These bound that: the nodes that have come and gone since the graph was
# built, as a share of its size, and how much wider than then a search must be to reach the same recall.
_MAX_TURNOVER = 0.5
_MAX_WIDENING = 2


def tuned_hnsw(
    keys: pa.Array, vectors: Vectors, memo: Memo, tune: Callable[[Tables, int], int]
) -> tuple[Tables, int, bool]:
    """The graph's tables, what `tune` gives as their `ef_search`, and whether they are an update of the last build's.

    `keys` are the hashes of the vectors' texts. `tune` is also given the least `ef_search` that is worth trying.
    """

    def save(graph: Graph, first_ef_search: int, turnover: int) -> None:
        history = {"ef_search": str(first_ef_search), "turnover": str(turnover)}
        memo.save(pa.table({"key": keys, "links": graph.as_column()}, metadata=history))

    if stored := memo.load():
        first_ef_search, turnover = (int(stored.schema.metadata[name]) for name in (b"ef_search", b"turnover"))
        nodes = _paired(keys, whole(stored["key"]))
        turnover += len(keys) + len(stored) - 2 * int(np.count_nonzero(nodes >= 0))
        if turnover <= _MAX_TURNOVER * len(keys):
            graph = update_graph(Graph.from_column(stored["links"]), nodes, vectors)
            ef_search = tune(tables := hnsw_tables(graph), first_ef_search)
            if not first_ef_search or 0 < ef_search <= _MAX_WIDENING * first_ef_search:
                save(graph, first_ef_search, turnover)
                return tables, ef_search, True
    ef_search = tune(tables := hnsw_tables(graph := build_graph(vectors)), 0)
    save(graph, ef_search, 0)
    return tables, ef_search, False


def _paired(keys: pa.Array, before: pa.Array) -> Rows:
    """Each key's position in `before`, or -1. The n-th use of a key that repeats goes with its n-th use there."""

    def numbered(some: pa.Array) -> pa.Array:
        first = pc.index_in(some, before).fill_null(len(before)).to_numpy()
        order, uses = stable_order(first), np.empty(len(some), np.int32)
        uses[order] = np.arange(len(some)) - first[order].searchsorted(first[order])
        return pa.array(pair_up(first, uses))

    return np.asarray(pc.index_in(numbered(keys), numbered(before)).fill_null(-1), np.int64)
