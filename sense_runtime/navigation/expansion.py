"""Looks in several directions around a query, for a look that is meant to find its breadth."""

import numpy as np
from numpy.typing import NDArray

from sense_runtime.kernels.reranking import min_max_scale, orthogonal_directions
from sense_runtime.kernels.top_k import top_rows
from sense_runtime.models.embedding.base import Vectors, normalize
from sense_runtime.navigation.affinity import to_concept
from sense_runtime.navigation.view import Pool, View
from sense_runtime.navigation.weights import WEIGHTS
from sense_runtime.navigation.wording import sub_phrases
from sense_runtime.retrieval.clusters import centroids_of
from sense_runtime.retrieval.knn import share_scan
from sense_runtime.retrieval.query import Query

_NEARBY = 100
_CLUSTERS = 4
_EACH_DIRECTION = 10


def expanded(view: View, query: Query, in_view: NDArray[np.bool_], size: int) -> Pool:
    """The best passage of each document that is tied to the query, or lies along another direction."""
    affinity = to_concept(query)
    scores = np.where(in_view, affinity.scores, np.float32(-np.inf))
    nearby = top_rows(scores, _NEARBY)
    if not len(nearby):
        return Pool(nearby, scores[nearby])
    sideways = np.zeros(len(scores), np.float32)
    directions = _directions(view, query, centroids_of(view.corpus.vectors(nearby), _CLUSTERS))
    cones = [view.cone_along(direction, in_view) for direction in directions]
    share_scan([cone.knn for cone in cones])
    for rows, alignments in (cone.top_k_aligned(_EACH_DIRECTION) for cone in cones):
        sideways[rows] = np.maximum(sideways[rows], min_max_scale(alignments))
    scores += np.float32(WEIGHTS.side_directions) * sideways
    rows = view.corpus.best_of_documents(scores, size)
    seed = next(iter(affinity.seeds))
    own = view.corpus.rows_of_document(seed)
    via = {row: seed for row in rows.tolist() if len(affinity.seeds) == 1 and affinity.links[row] and row not in own}
    return Pool(rows, scores[rows], via)


def _directions(view: View, query: Query, centroids: Vectors) -> Vectors:
    """To the query's parts, to the clusters around it, and half way to what is new in each of those."""
    parts = view.stores.embedder.embed_queries(sub_phrases(query.text))
    leaning = normalize(query.vector + orthogonal_directions(query.vector, centroids))
    return np.concatenate([parts, centroids, leaning])
