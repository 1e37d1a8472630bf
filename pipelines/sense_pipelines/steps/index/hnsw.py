"""Builds an HNSW graph over a large pack's vectors with faiss, and stores its links as plain Arrow."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import cache_aligned, matrix_column
from sense_runtime.kernels.arrays import Vectors

# Queries are out of the passages' distribution, so good recall needs more links a node than the usual 16.
_M = 32
_EF_CONSTRUCTION = 100


def hnsw_tables(vectors: Vectors) -> dict[str, pa.Table]:
    """The tables by file name. faiss gives the same graph on any number of threads."""
    import faiss  # Only a large pack pays for the import.

    # Comparing bytes is quicker than comparing floats, and needs a quarter of the memory.
    index = faiss.IndexHNSWSQ(vectors.shape[1], faiss.ScalarQuantizer.QT_8bit_uniform, _M, faiss.METRIC_INNER_PRODUCT)
    index.hnsw.efConstruction = _EF_CONSTRUCTION
    index.train(vectors)
    index.add(vectors)
    graph = index.hnsw
    links, offsets, heights, bounds = map(
        faiss.vector_to_array, (graph.neighbors, graph.offsets, graph.levels, graph.cum_nneighbor_per_level)
    )

    def links_on(layer: int, rows: NDArray[np.int64]) -> NDArray[np.int32]:
        windows = np.lib.stride_tricks.sliding_window_view(links, bounds[layer + 1] - bounds[layer])
        found: NDArray[np.int32] = windows[offsets[rows].astype(np.int64) + bounds[layer]]
        return found

    nodes, layers, count = np.full(len(heights), -1, np.int32), [], 0
    for layer in range(1, heights.max()):
        rows = np.flatnonzero(heights > layer)
        below, nodes[rows] = nodes[rows], count + np.arange(len(rows))
        neighbours = links_on(layer, rows)
        layers.append((rows.astype(np.int32), below, np.where(neighbours < 0, neighbours, nodes[neighbours])))
        count += len(rows)
    # A graph too small to have an upper layer still needs an entry.
    entry = np.zeros(1, np.int32), np.full(1, -1, np.int32), np.full((1, _M), -1, np.int32)
    upper_rows, upper_below, upper_links = map(np.concatenate, zip(*layers or [entry], strict=True))
    return {
        layout.HNSW_FILE: cache_aligned(pa.table({"links": matrix_column(links_on(0, np.arange(len(heights))))})),
        layout.HNSW_LAYERS_FILE: pa.table(
            {"row": upper_rows, "below": upper_below, "links": matrix_column(upper_links)}
        ),
    }
