"""Rerankers for a pool of candidates: score blending, MMR and novelty. Only MMR has a loop that is worth compiling."""

import numpy as np

from sense_runtime.kernels.arrays import Rows, Scores, Vectors
from sense_runtime.kernels.compile import kernel
from sense_runtime.kernels.objective import dot

_NEGLIGIBLE = 1e-4


def min_max_scale(scores: Scores) -> Scores:
    """(s - min) / (max - min), or all 1 where they barely differ."""
    if len(scores) == 0 or (spread := np.ptp(scores)) < _NEGLIGIBLE:
        return np.ones(len(scores), np.float32)
    scaled: Scores = (scores - scores.min()) / spread
    return scaled


def blend(cone: Scores, relevance: Scores, alpha: float) -> Scores:
    """(1 - alpha) cone + alpha relevance, each rescaled first."""
    return ((1 - alpha) * min_max_scale(cone) + alpha * min_max_scale(relevance)).astype(np.float32)


@kernel
def mmr(vectors: Vectors, relevance: Scores, k: int, balance: float) -> Rows:
    """Maximal marginal relevance: greedily take k items by λ relevance - (1 - λ) * max cosine to those taken."""
    chosen = np.empty(min(k, len(vectors)), np.int64)
    nearest = np.zeros(len(vectors), np.float32)
    is_taken = np.zeros(len(vectors), np.bool_)
    for slot in range(len(chosen)):
        best, best_marginal = -1, -np.inf
        for item in range(len(vectors)):
            marginal = balance * relevance[item] - (1 - balance) * nearest[item]
            if not is_taken[item] and (best < 0 or marginal > best_marginal):
                best, best_marginal = item, marginal
        chosen[slot], is_taken[best] = best, True
        for item in range(len(vectors)):
            cosine = dot(vectors, item, vectors, best)
            nearest[item] = cosine if slot == 0 else max(nearest[item], cosine)
    return chosen


def with_novelty(vectors: Vectors, explored: Vectors, scores: Scores, weight: float) -> Scores:
    """score * (1 + w * distance to the nearest explored vector ÷ the greatest such distance)."""
    if not len(explored):
        return scores
    distance = np.sqrt(np.maximum(2 - 2 * (vectors @ explored.T).max(axis=1), 0))
    boosted: Scores = scores * (1 + weight * distance / distance.max(initial=0.01))
    return boosted


def orthogonal_directions(query: Vectors, towards: Vectors) -> Vectors:
    """Gram-Schmidt: for each of `towards` that adds one, a unit direction orthogonal to the query and the earlier."""
    basis = query[None]
    for vector in towards:
        rest = vector - (basis @ vector) @ basis
        if rest @ rest > _NEGLIGIBLE:
            basis = np.concatenate([basis, [rest / np.sqrt(rest @ rest)]])
    return basis[1:]


def mean_pairwise_cosine(vectors: Vectors) -> float:
    """The mean cosine over all pairs of unit vectors: (|Σv|² - n) / (n (n - 1)). With fewer than two, 1."""
    count, total = len(vectors), vectors.sum(axis=0)
    return float((total @ total - count) / (count * (count - 1))) if count > 1 else 1.0


def intersect(scores: Scores, softness: float, strict: bool) -> Scores:
    """From a row of scores for each cone, -inf outside it: best score * (cones hit ÷ cones) ^ softness.

    An item in no cone, or with `strict` in fewer than all, gets -inf.
    """
    hit = (scores > -np.inf).sum(axis=0, dtype=np.int8)
    factors = (np.arange(len(scores) + 1, dtype=np.float32).clip(1) / len(scores)) ** np.float32(softness)
    return np.where(hit >= (len(scores) if strict else 1), scores.max(axis=0) * factors[hit], np.float32(-np.inf))
