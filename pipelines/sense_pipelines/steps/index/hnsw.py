"""Builds or updates an HNSW graph over a large pack's vectors with faiss, and stores its links as plain Arrow."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import cache_aligned, matrix_column
from sense_runtime.indexing.columns import flattened
from sense_runtime.kernels.arrays import Mask, Rows, Vectors

Links = NDArray[np.int32]

# Queries are out of the passages' distribution, so good recall needs more links a node than the usual 16.
_M = 32
_EF_CONSTRUCTION = 100
_BATCH_ROWS = 4_096


@dataclass(frozen=True)
class Graph:
    """Laid out as in faiss: a node has 2 M places for links on layer 0, and M on each above. An empty place is -1."""

    starts: Rows
    """Where each node's places start, and the last one's end."""
    links: Links

    @classmethod
    def from_column(cls, column: pa.ChunkedArray) -> Self:
        starts, links = flattened(column)
        return cls(starts, np.array(links))

    def as_column(self) -> pa.Array:
        return pa.LargeListArray.from_arrays(self.starts, self.links)

    @property
    def heights(self) -> Rows:
        heights: Rows = np.diff(self.starts) // _M - 1
        return heights

    def places(self, layer: int, nodes: NDArray[Any]) -> Rows:
        """A row of indexes into `links` for each node."""
        within = np.arange(_M) + _M * (layer + 1) if layer else np.arange(2 * _M)
        return self.starts[nodes, None] + within

    def is_linked_from(self, nodes: Rows) -> Mask:
        """For every node, whether one of these links to it on layer 0."""
        is_linked = np.zeros(len(self.starts), np.bool_)  # With one to spare, for -1.
        for start in range(0, len(nodes), _BATCH_ROWS):
            is_linked[self.links[self.places(0, nodes[start : start + _BATCH_ROWS])]] = True
        return is_linked[:-1]

    def take(self, nodes: Rows) -> "Graph":
        """These nodes, numbered in this order. None may link to any other."""
        numbers = np.full(len(self.starts), -1, np.int32)  # With one to spare, for -1.
        numbers[nodes] = np.arange(len(nodes))
        taken = self.as_column().take(nodes)
        return Graph(taken.offsets.to_numpy(), numbers[taken.values.to_numpy()])


def build_graph(vectors: Vectors) -> Graph:
    """faiss gives the same graph on any number of threads."""
    return update_graph(Graph(np.zeros(1, np.int64), np.zeros(0, np.int32)), np.full(len(vectors), -1), vectors)


def update_graph(graph: Graph, nodes: Rows, vectors: Vectors) -> Graph:
    """`nodes` has each vector's node in `graph`, or -1 if it is new. The other nodes are removed. It alters `graph`."""
    import faiss  # Only a large pack pays for the import.

    rows = np.full(len(graph.heights), -1)
    rows[nodes[nodes >= 0]] = np.flatnonzero(nodes >= 0)
    _bypass_removed(graph, rows, vectors)
    # No search would reach a node that has lost every link to it, so it is inserted anew.
    rows[~graph.is_linked_from(np.flatnonzero(rows >= 0))] = -1
    _bypass_removed(graph, rows, vectors)
    is_kept = np.append(rows, -1)[nodes] >= 0
    kept, new = np.flatnonzero(is_kept), np.flatnonzero(~is_kept)
    graph = graph.take(nodes[kept])

    # Comparing bytes is quicker than comparing floats, and needs a quarter of the memory.
    kind, scale = faiss.ScalarQuantizer.QT_8bit_direct_signed, 127 / max(vectors.max(), -vectors.min(), 1e-12)
    index = faiss.IndexHNSWSQ(vectors.shape[1], kind, _M, faiss.METRIC_INNER_PRODUCT)
    index.hnsw.efConstruction = _EF_CONSTRUCTION
    if len(kept):
        for start in range(0, len(kept), _BATCH_ROWS):
            index.storage.add(_scaled(vectors[kept[start : start + _BATCH_ROWS]], scale))
        _restore(index, graph)
        # Or the nodes of every update would be drawn the same heights.
        index.hnsw.rng = faiss.RandomGenerator(abs(int(graph.links[:_BATCH_ROWS].sum() + new.sum())))
    index.add(_scaled(vectors[new], scale))
    starts, links = map(faiss.vector_to_array, (index.hnsw.offsets, index.hnsw.neighbors))
    return Graph(starts.astype(np.int64), links).take(np.argsort(np.concatenate([kept, new])))


def _scaled(vectors: Vectors, scale: float) -> Vectors:
    vectors *= scale
    return np.rint(vectors, out=vectors)


def _restore(index: Any, graph: Graph) -> None:
    import faiss

    heights = graph.heights.astype(np.int32)
    faiss.copy_array_to_vector(graph.links, index.hnsw.neighbors)
    faiss.copy_array_to_vector(graph.starts.astype(np.uint64), index.hnsw.offsets)
    faiss.copy_array_to_vector(heights, index.hnsw.levels)
    index.ntotal, index.hnsw.entry_point, index.hnsw.max_level = (
        len(heights),
        int(heights.argmax()),
        int(heights.max()) - 1,
    )


def _bypass_removed(graph: Graph, rows: Rows, vectors: Vectors) -> None:
    """Lead each link to a removed node, which has no row, on to that node's neighbour that is nearest its origin.

    This is the in-place deletion of IP-DiskANN, with the removed node's own neighbours as the candidates.
    """
    is_removed = np.append(rows < 0, False)
    broken = np.flatnonzero(is_removed[graph.links])
    origins = graph.starts.searchsorted(broken, "right") - 1
    broken, origins = broken[~is_removed[origins]], origins[~is_removed[origins]]
    layers = np.maximum((broken - graph.starts[origins]) // _M - 1, 0)
    for layer in np.unique(layers).tolist():
        on_layer = np.flatnonzero(layers == layer)
        on_layer = on_layer[np.argsort(graph.links[broken[on_layer]], kind="stable")]
        removed, firsts = np.unique(graph.links[broken[on_layer]], return_index=True)
        for exits, group in zip(graph.links[graph.places(layer, removed)], np.split(on_layer, firsts[1:]), strict=True):
            exits, entries = exits[(exits >= 0) & ~is_removed[exits]], origins[group]
            # Not BLAS, whose threads cost more than so small a product. The last column stands for no link.
            products = np.einsum("ik,jk->ij", vectors[rows[entries]], vectors[rows[exits]])
            cosines = np.column_stack([products, np.full(len(group), -2)])
            taken = np.column_stack([graph.links[graph.places(layer, entries)], entries])
            cosines[:, :-1][(taken[:, :, None] == exits).any(axis=1)] = -3
            graph.links[broken[group]] = np.append(exits, -1)[cosines.argmax(axis=1)]
        # A list of links ends at its first -1.
        places = graph.places(layer, np.unique(origins[on_layer[graph.links[broken[on_layer]] < 0]]))
        links = graph.links[places]
        graph.links[places] = np.take_along_axis(links, np.argsort(links < 0, axis=1, kind="stable"), axis=1)


def hnsw_tables(graph: Graph) -> dict[str, pa.Table]:
    """The tables by file name."""
    heights = graph.heights
    nodes, layers, count = np.full(len(heights), -1, np.int32), [], 0
    for layer in range(1, heights.max()):
        rows = np.flatnonzero(heights > layer)
        below, nodes[rows] = nodes[rows], count + np.arange(len(rows))
        neighbours = graph.links[graph.places(layer, rows)]
        layers.append((rows.astype(np.int32), below, np.where(neighbours < 0, neighbours, nodes[neighbours])))
        count += len(rows)
    # A graph too small to have an upper layer still needs an entry.
    entry = np.zeros(1, np.int32), np.full(1, -1, np.int32), np.full((1, _M), -1, np.int32)
    upper_rows, upper_below, upper_links = map(np.concatenate, zip(*layers or [entry], strict=True))
    lowest = np.lib.stride_tricks.sliding_window_view(graph.links, 2 * _M)[graph.starts[:-1]]
    return {
        layout.HNSW_FILE: cache_aligned(pa.table({"links": matrix_column(lowest)})),
        layout.HNSW_LAYERS_FILE: pa.table(
            {"row": upper_rows, "below": upper_below, "links": matrix_column(upper_links)}
        ),
    }
