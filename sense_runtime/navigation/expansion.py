"""Query expansion for `sense_look` with `expand`: searches along sub-phrases and nearby cluster centroids too."""

import numpy as np

from sense_runtime.kernels.arrays import Mask, Vectors
from sense_runtime.kernels.reranking import min_max_scale, orthogonal_directions
from sense_runtime.kernels.top_k import top_rows
from sense_runtime.models.embedding.base import normalize
from sense_runtime.navigation.affinity import concept_affinity
from sense_runtime.navigation.query_parsing import sub_phrases
from sense_runtime.navigation.viewpoint import CandidatePool, Viewpoint
from sense_runtime.navigation.weights import WEIGHTS
from sense_runtime.retrieval.clusters import kmeans_centroids
from sense_runtime.retrieval.knn import share_scan
from sense_runtime.retrieval.query import Query

_NEARBY = 100
_CLUSTERS = 4
_HITS_PER_DIRECTION = 10


def expanded_pool(view: Viewpoint, query: Query, in_view: Mask, size: int) -> CandidatePool:
    """The best passage of each document that is tied to the query, or lies along another direction."""
    affinity = concept_affinity(query)
    scores = np.where(in_view, affinity.scores, np.float32(-np.inf))
    nearby = top_rows(scores, _NEARBY)
    if not len(nearby):
        return CandidatePool(nearby, scores[nearby])
    sideways = np.zeros(len(scores), np.float32)
    directions = _directions(view, query, kmeans_centroids(view.corpus.vectors(nearby), _CLUSTERS))
    cones = [view.cone_along(direction, in_view) for direction in directions]
    share_scan([cone.knn for cone in cones])
    for rows, alignments in (cone.top_k_aligned(_HITS_PER_DIRECTION) for cone in cones):
        sideways[rows] = np.maximum(sideways[rows], min_max_scale(alignments))
    scores += np.float32(WEIGHTS.side_directions) * sideways
    rows = view.corpus.best_of_documents(scores, size)
    seed = next(iter(affinity.seeds))
    own = view.corpus.rows_of_document(seed)
    via = {row: seed for row in rows.tolist() if len(affinity.seeds) == 1 and affinity.links[row] and row not in own}
    return CandidatePool(rows, scores[rows], via)


def _directions(view: Viewpoint, query: Query, centroids: Vectors) -> Vectors:
    """Return directions to the query's sub-phrases, to the centroids, and half way to what is new in each centroid."""
    parts = view.stores.embedder.embed_queries(sub_phrases(query.text))
    leaning = normalize(query.vector + orthogonal_directions(query.vector, centroids))
    return np.concatenate([parts, centroids, leaning])
