"""Clusters passages with k-means."""

import math
import warnings
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sense_runtime.artifacts import layout
from sense_runtime.kernels.arrays import Rows, Scores, Vectors
from sense_runtime.models.embedding.base import normalize
from sense_runtime.retrieval.cluster_labels import cluster_labels
from sense_runtime.retrieval.corpus import Corpus

# Centroids are fitted on a sample of this size and the rest are only assigned, so the cost stays linear.
_FIT_SAMPLE = 4_000
_ASSIGN_BATCH = 20_000
_LABEL_SAMPLE = 50
_SAMPLES = 3
_MAX_DEFAULT_CLUSTERS = 12


@dataclass(frozen=True)
class Cluster:
    label: str
    size: int
    samples: list[int]
    """The rows nearest its centroid, from different parents where it has several."""
    centroid: Vectors


def default_cluster_count(passages: int) -> int:
    """Use √(n / 2) clusters, but few enough to read at a glance."""
    return min(_MAX_DEFAULT_CLUSTERS, math.ceil(math.sqrt(passages / 2)))


def kmeans_centroids(vectors: Vectors, count: int) -> Vectors:
    """Run seeded k-means++ and return unit centroids, fewer than `count` if the vectors do not differ enough."""
    from scipy.cluster.vq import kmeans2

    distinct = np.unique(vectors, axis=0)
    if len(distinct) <= count:
        return distinct
    with warnings.catch_warnings(action="ignore"):  # A cluster that ends up empty is dropped.
        centroids, members = kmeans2(distinct, count, iter=15, minit="++", rng=np.random.default_rng(0))
    return normalize(centroids[np.unique(members)])


def find_clusters(corpus: Corpus, rows: Rows, count: int) -> list[Cluster]:
    """Cluster the rows, and return the largest cluster first."""
    if not len(rows):
        return []
    centroids = kmeans_centroids(corpus.vectors(_even_sample(rows, _FIT_SAMPLE)), count)
    nearest, cosines = assign(corpus, rows, centroids)
    numbers = np.unique(nearest)
    groups = [rows[nearest == number][np.argsort(-cosines[nearest == number], kind="stable")] for number in numbers]
    labels = cluster_labels(corpus, [_even_sample(members, _LABEL_SAMPLE) for members in groups])
    clusters = []
    for label, members, centroid in zip(labels, groups, centroids[numbers], strict=True):
        samples = list(dict.fromkeys(corpus.parents.first_of_each(members) + members[:_SAMPLES].tolist()))[:_SAMPLES]
        clusters.append(Cluster(label, len(members), samples, centroid))
    return sorted(clusters, key=lambda cluster: -cluster.size)


def assign(corpus: Corpus, rows: Rows, centroids: Vectors) -> tuple[Rows, Scores]:
    """Each row's nearest centroid, and its cosine to it."""
    parts = (corpus.vectors(part) @ centroids.T for part in np.array_split(rows, len(rows) // _ASSIGN_BATCH + 1))
    nearest, cosines = zip(*((part.argmax(axis=1), part.max(axis=1)) for part in parts), strict=True)
    return np.concatenate(nearest), np.concatenate(cosines)


def as_table(clusters: list[Cluster]) -> pa.Table:
    return pa.Table.from_pylist([vars(cluster) for cluster in clusters], layout.CLUSTERS)


def from_table(table: pa.RecordBatch) -> list[Cluster]:
    return [Cluster(**row | {"centroid": np.array(row["centroid"], np.float32)}) for row in table.to_pylist()]


def _even_sample(rows: Rows, limit: int) -> Rows:
    return rows[:: -(-len(rows) // limit)]
