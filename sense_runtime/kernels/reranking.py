"""Reordering of a pool of candidates, and the directions and spread that are measured on one."""

import numpy as np
from numpy.typing import NDArray

from sense_runtime.kernels.compile import kernel
from sense_runtime.kernels.scoring import Scores

Vectors = NDArray[np.float32]

_NEGLIGIBLE = 1e-4


@kernel
def _dot(first: Vectors, second: Vectors) -> np.float32:
    total = np.float32(0)
    for column in range(len(first)):
        total += first[column] * second[column]
    return total


@kernel
def rescaled(scores: Scores) -> Scores:
    """(s - min) / (max - min), or all 1 where they barely differ."""
    if len(scores) == 0 or np.ptp(scores) < _NEGLIGIBLE:
        return np.ones(len(scores), np.float32)
    scaled: Scores = ((scores - scores.min()) / np.ptp(scores)).astype(np.float32)
    return scaled


@kernel
def blend(cone: Scores, relevance: Scores, alpha: float) -> Scores:
    """(1 - alpha) cone + alpha relevance, each rescaled first."""
    return ((1 - alpha) * rescaled(cone) + alpha * rescaled(relevance)).astype(np.float32)


@kernel
def mmr(vectors: Vectors, relevance: Scores, k: int, balance: float) -> NDArray[np.int64]:
    """Greedily, the k items with the highest λ relevance - (1 - λ) * greatest cosine to one already chosen."""
    chosen = np.empty(min(k, len(vectors)), np.int64)
    nearest = np.zeros(len(vectors), np.float32)
    open_ = np.ones(len(vectors), np.bool_)
    for slot in range(len(chosen)):
        best = np.where(open_, balance * relevance - (1 - balance) * nearest, -np.inf).argmax()
        chosen[slot], open_[best] = best, False
        for item in range(len(vectors)):
            cosine = _dot(vectors[item], vectors[best])
            nearest[item] = cosine if slot == 0 else max(nearest[item], cosine)
    return chosen


@kernel
def with_novelty(vectors: Vectors, explored: Vectors, scores: Scores, weight: float) -> Scores:
    """score * (1 + w * distance to the nearest explored vector ÷ the greatest such distance)."""
    distance = np.zeros(len(vectors), np.float32)
    for item in range(len(vectors) if len(explored) else 0):
        nearest = -1.0
        for seen in explored:
            nearest = max(nearest, float(_dot(vectors[item], seen)))
        distance[item] = np.sqrt(max(2 - 2 * nearest, 0.0))
    farthest = max(distance.max(), 0.01) if len(distance) else 1.0
    raised: Scores = (scores * (1 + weight * distance / farthest)).astype(np.float32)
    return raised


@kernel
def orthogonal_directions(query: Vectors, towards: Vectors) -> Vectors:
    """Gram-Schmidt: for each of `towards` that adds one, a unit direction orthogonal to the query and the earlier."""
    basis = np.empty((len(towards) + 1, len(query)), np.float32)
    basis[0] = query
    held = 1
    for vector in towards:
        rest = vector.copy()
        for earlier in basis[:held]:
            rest -= _dot(rest, earlier) * earlier
        if _dot(rest, rest) > _NEGLIGIBLE:
            basis[held] = rest / np.sqrt(_dot(rest, rest))
            held += 1
    return basis[1:held]


@kernel
def cohesion(vectors: Vectors) -> float:
    """The mean cosine over all pairs of unit vectors: (|Σv|² - n) / (n (n - 1)). With fewer than two, 1."""
    count = len(vectors)
    total = vectors.sum(axis=0)
    return float((_dot(total, total) - count) / (count * (count - 1))) if count > 1 else 1.0
