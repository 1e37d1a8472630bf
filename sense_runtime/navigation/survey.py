"""The lie of the land: clusters, and what is near a position."""

import numpy as np

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import map_arrow
from sense_runtime.models.embedding.base import normalize
from sense_runtime.navigation.view import View
from sense_runtime.retrieval.clusters import Cluster, default_cluster_count, find_clusters, from_table
from sense_runtime.retrieval.knn import NEAREST, KnnSearch

# A scan around a query covers the nearest third of the passages, within these bounds.
_FEWEST_AROUND = 12
_MOST_AROUND = 200
_CLUSTERS_AROUND = 6
_PASSAGES_FOR_A_DOCUMENT = 10


def scan(view: View, query: str | None, count: int | None) -> list[Cluster]:
    corpus = view.corpus
    if query is not None:
        rows = view.query(query).top_k(min(_MOST_AROUND, max(len(corpus) // 3, _FEWEST_AROUND, count or 0)))[0]
        return find_clusters(corpus, rows, count or min(_CLUSTERS_AROUND, default_cluster_count(len(rows))))
    if len(corpus.segments) == 1 and count in (None, default_cluster_count(len(corpus))):
        return from_table(map_arrow(view.stores.folder(layout.INDEX) / layout.CLUSTERS_FILE))
    rows = np.arange(len(corpus))
    return find_clusters(corpus, rows, count or default_cluster_count(len(rows)))


def nearest(view: View, count: int) -> list[int]:
    """One passage for each of the nearest documents. Everything is equally far from the origin, so it has none."""
    if not view.place.vector.any():
        return []
    corpus, knn = view.corpus, KnnSearch(view.corpus, normalize(view.place.vector))
    rows = knn.top_k(NEAREST, _PASSAGES_FOR_A_DOCUMENT * count)[0]
    firsts = np.sort(np.unique(corpus.document_rows[rows], return_index=True)[1])
    if len(firsts) < count:
        return list(corpus.best_of_documents(knn.products[0], count).tolist())
    return list(rows[firsts[:count]].tolist())
