"""Projects a sample of the passages to two dimensions with UMAP (McInnes, Healy and Melville, 2018)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import map_arrow
from sense_runtime.artifacts.stores import Stores
from sense_runtime.kernels.arrays import Rows, Vectors
from sense_runtime.models.embedding.base import normalize
from sense_runtime.retrieval.clusters import Cluster, default_cluster_count, find_clusters, from_table
from sense_runtime.retrieval.corpus import Corpus, base_corpus
from sense_runtime.retrieval.ingested import current_corpus

# Points of the plane are complex numbers.
Points = NDArray[np.complex128]

MAX_POINTS = 4_000
_NEIGHBOURS = 15
_EPOCHS = 200
_NEGATIVE_SAMPLES = 5
# The curve 1 / (1 + a d^2b) for a min_dist of 0.5, which keeps the points of a cluster apart.
_A, _B = 0.583, 1.334
_MAX_STEP = 4
# The layout is supervised by the clusters, so that each has a region of its own for its label.
_BETWEEN_CLUSTERS = 0.08
_CENTROID_PULL = 3
_PLACING_NEIGHBOURS = 5
# A neighbour that lies further than this from the nearest one is in another cluster, and would pull a point between.
_PLACING_RADIUS = 0.15


@dataclass(frozen=True)
class Projection:
    rows: Rows
    """Ascending."""
    vectors: Vectors
    points: Points
    """Both coordinates run from -1 to 1."""
    clusters: list[Cluster]
    membership: Rows
    """Each point's index in `clusters`."""

    def place(self, vector: Vectors) -> complex:
        """Where any vector lies: among the sampled passages that are most like it."""
        cosines = self.vectors @ vector
        near = self.points[np.argsort(-cosines)[:_PLACING_NEIGHBOURS]]
        weights = (np.abs(near - near[0]) < _PLACING_RADIUS) / np.arange(1, len(near) + 1)
        return complex(near @ weights / weights.sum())

    def place_row(self, corpus: Corpus, row: int) -> complex:
        at = self.rows.searchsorted(row)
        is_sampled = at < len(self.rows) and self.rows[at] == row
        return complex(self.points[at]) if is_sampled else self.place(corpus.vectors([row])[0])


def projection_of(stores: Stores) -> Projection:
    """Of the build's passages, so that ingesting does not move the map. Without any, it is of the ingested ones."""
    if len(stores.index):
        return stores.derived(_of_build)
    corpus = current_corpus(stores)
    return _project(corpus, find_clusters(corpus, np.arange(len(corpus)), default_cluster_count(len(corpus))))


def _of_build(stores: Stores) -> Projection:
    clusters = from_table(map_arrow(stores.folder(layout.INDEX) / layout.CLUSTERS_FILE))
    return _project(stores.derived(base_corpus), clusters)


def _project(corpus: Corpus, clusters: list[Cluster]) -> Projection:
    rows = np.sort(np.random.default_rng(0).choice(len(corpus), min(len(corpus), MAX_POINTS), replace=False))
    vectors = corpus.vectors(rows)
    membership = np.argmax(vectors @ np.array([cluster.centroid for cluster in clusters]).T, axis=1)
    return Projection(rows, vectors, umap(vectors, membership), clusters, membership)


def umap(vectors: Vectors, membership: Rows) -> Points:
    """Seeded, and started from the two principal components, so the same vectors always give the same map."""
    rng, count = np.random.default_rng(0), len(vectors)
    if count < 3:
        return np.linspace(-0.5, 0.5, count).astype(np.complex128)
    heads, tails, weights = _fuzzy_neighbours(vectors)
    weights *= np.where(membership[heads] == membership[tails], 1, _BETWEEN_CLUSTERS)
    means = np.array([vectors[membership == number].sum(axis=0) for number in range(membership.max() + 1)])
    centred = vectors + _CENTROID_PULL * normalize(means)[membership]
    centred -= centred.mean(axis=0)
    components = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -2:]
    points = min(10, count**0.5 / 2) * _in_square(components @ [1j, 1]) + rng.normal(0, 0.01, (count, 2)) @ [1, 1j]

    def push(which: Rows, steps: Points, rate: float) -> None:
        steps = steps * (rate * _MAX_STEP / np.maximum(np.abs(steps), _MAX_STEP))
        points[:] += np.bincount(which, steps.real, count) + 1j * np.bincount(which, steps.imag, count)

    # A point's steps are summed and not taken in turn, so the rate is lower than in the paper.
    for rate in np.linspace(0.4, 0, _EPOCHS, endpoint=False):
        chosen = rng.random(len(weights)) < weights
        near = points[heads[chosen]] - points[tails[chosen]]
        squared = np.abs(near) ** 2 + 1e-9
        pull = -2 * _A * _B * squared ** (_B - 1) / (1 + _A * squared**_B) * near
        push(np.concatenate([heads[chosen], tails[chosen]]), np.concatenate([pull, -pull]), rate)
        pushed = np.repeat(heads[chosen], _NEGATIVE_SAMPLES)
        far = points[pushed] - points[rng.integers(count, size=len(pushed))]
        squared = np.abs(far) ** 2
        push(pushed, 2 * _B / ((0.001 + squared) * (1 + _A * squared**_B)) * far, rate)
    return _in_square(points)


def _fuzzy_neighbours(vectors: Vectors) -> tuple[Rows, Rows, NDArray[np.float64]]:
    """Each point's edges to its nearest neighbours, with weights that start at 1 and add up to about log2(k)."""
    k = max(2, min(_NEIGHBOURS, len(vectors) // 5))
    distances = 1 - vectors @ vectors.T
    np.fill_diagonal(distances, np.inf)
    nearest = np.argpartition(distances, k - 1, axis=1)[:, :k]
    excess = np.take_along_axis(distances, nearest, axis=1).astype(np.float64)
    excess -= excess.min(axis=1, keepdims=True)
    scale = np.maximum(excess.mean(axis=1, keepdims=True), 1e-6)
    for _ in range(20):
        scale *= np.log2(k + 1) / np.exp(-excess / scale).sum(axis=1, keepdims=True)
    return np.repeat(np.arange(len(vectors)), k), nearest.ravel(), np.exp(-excess / scale).ravel()


def _in_square(points: Points) -> Points:
    real, imaginary = ((2 * one - one.min() - one.max()) / max(np.ptp(one), 1e-9) for one in (points.real, points.imag))
    scaled: Points = real + 1j * imaginary
    return scaled
