"""Overviews for `sense_scan` and `sense_move`: the clusters of the corpus, and the passages nearest a position."""

import numpy as np

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import map_arrow
from sense_runtime.kernels.arrays import Mask
from sense_runtime.models.embedding.base import normalize
from sense_runtime.navigation.viewpoint import Viewpoint
from sense_runtime.retrieval.clusters import Cluster, default_cluster_count, find_clusters, from_table
from sense_runtime.retrieval.knn import NEAREST, KnnSearch

# A scan around a query covers the nearest third of the passages, within these bounds.
_MIN_QUERY_PASSAGES = 12
_MAX_QUERY_PASSAGES = 200
_MAX_QUERY_CLUSTERS = 6
_PASSAGES_PER_PARENT = 10


def scan(view: Viewpoint, query: str | None, count: int | None, allowed: Mask) -> list[Cluster]:
    corpus, rows = view.corpus, np.flatnonzero(allowed)
    if query is not None:
        size = min(_MAX_QUERY_PASSAGES, max(len(rows) // 3, _MIN_QUERY_PASSAGES, count or 0))
        rows = view.topic(query, allowed).candidates(size)[0]
        return find_clusters(corpus, rows, count or min(_MAX_QUERY_CLUSTERS, default_cluster_count(len(rows))))
    if len(corpus.segments) == 1 and len(rows) == len(corpus) and count in (None, default_cluster_count(len(corpus))):
        return from_table(map_arrow(view.stores.folder(layout.INDEX) / layout.CLUSTERS_FILE))
    return find_clusters(corpus, rows, count or default_cluster_count(len(rows)))


def nearest(view: Viewpoint, count: int) -> list[int]:
    """One passage for each of the nearest parents. Everything is equally far from the origin, so it has none."""
    if not view.position.vector.any():
        return []
    corpus, knn = view.corpus, KnnSearch(view.corpus, normalize(view.position.vector))
    rows = corpus.parents.first_of_each(knn.top_k(NEAREST, _PASSAGES_PER_PARENT * count)[0])
    return rows[:count] if len(rows) >= count else list(corpus.parents.best(knn.products[0], count).tolist())
