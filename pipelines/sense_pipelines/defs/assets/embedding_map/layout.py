"""Projects a sample of an index's passages to two dimensions, with each cluster in its own cell of a grid.

A plain projection of hundreds of dimensions piles the clusters on top of each other. Here only their arrangement comes
from PCA, and the cells keep them and their labels apart.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from sense_runtime.kernels.arrays import Vectors
from sense_runtime.retrieval.clusters import Cluster

Points = NDArray[np.float64]

MAX_POINTS = 2_000
# Cells to spare let clusters that differ stand further apart than those that are alike.
_CELLS_PER_CLUSTER = 1.3
_MIN_RADIUS = 0.45
# In standard deviations: where a cloud's edge is. What lies further out is drawn in towards it.
_EDGE = 2.5


@dataclass(frozen=True)
class PointCloud:
    cell: tuple[float, float]
    """The column and row. Every other row is shifted by half a column."""
    radius: float
    """At most 1, for the largest cluster."""
    points: Points
    """Around 0, and within the radius."""


def lay_out(vectors: Vectors, clusters: Sequence[Cluster]) -> list[PointCloud]:
    """A cloud for each of two or more clusters. The cost does not grow past `MAX_POINTS` vectors."""
    centroids = np.array([cluster.centroid for cluster in clusters], np.float64)
    spread = np.linspace(0, len(vectors) - 1, min(len(vectors), MAX_POINTS)).astype(np.int64)
    # With each cluster's own samples, so that a small one is not missed.
    rows = np.union1d(spread, [row for cluster in clusters for row in cluster.samples])
    cosines = vectors[rows] @ centroids.T
    nearest, cells = cosines.argmax(axis=1), _cells(centroids)
    largest = max(cluster.size for cluster in clusters)
    clouds = []
    for number, (cluster, cell) in enumerate(zip(clusters, cells, strict=True)):
        radius = max(_MIN_RADIUS, math.sqrt(cluster.size / largest))
        # A passage is offset towards the other clusters that it resembles.
        offsets = cosines[nearest == number] @ (cells - cells.mean(axis=0))
        clouds.append(PointCloud((float(cell[0]), float(cell[1])), radius, radius * _in_unit_disc(offsets)))
    return clouds


def _cells(centroids: Points) -> Points:
    """The cells that lie nearest to where the centroids' two principal components put them."""
    columns = math.ceil(math.sqrt(_CELLS_PER_CLUSTER * len(centroids)))
    rows = math.ceil(_CELLS_PER_CLUSTER * len(centroids) / columns)
    grid = np.array([(column + row % 2 / 2, row) for row in range(rows) for column in range(columns)])
    components = np.linalg.svd(centroids - centroids.mean(axis=0), full_matrices=False)[0][:, :2]
    # The sign of a component is arbitrary, and differs between linear algebra libraries.
    components *= np.where(components[0] > 0, -1, 1)
    wanted = grid.mean(axis=0) + components * math.sqrt(len(centroids)) * grid.std(axis=0)
    chosen: Points = grid[linear_sum_assignment(cdist(wanted, grid, "sqeuclidean"))[1]]
    return chosen


def _in_unit_disc(points: Points) -> Points:
    if len(points) < 2:
        return np.zeros_like(points)
    scaled = (points - points.mean(axis=0)) / np.maximum(points.std(axis=0), 1e-6) / _EDGE
    length = np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), 1e-6)
    squeezed: Points = scaled * np.tanh(1.5 * length) / length
    return squeezed
