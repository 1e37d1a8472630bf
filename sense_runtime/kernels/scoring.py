"""Scores for every passage, and the best of them."""

import numpy as np
from numpy.typing import NDArray

from sense_runtime.kernels.compile import kernel

Scores = NDArray[np.float32]


@kernel
def dot_products(vectors: NDArray[np.float32], query: NDArray[np.float32], allowed: NDArray[np.bool_]) -> Scores:
    """score[i] = vectors[i] · query, or -inf where a row is not allowed. Such rows are never read."""
    scores = np.empty(vectors.shape[0], np.float32)
    for row in range(vectors.shape[0]):
        total = np.float32(-np.inf)
        if allowed[row]:
            total = np.float32(0)
            for column in range(vectors.shape[1]):
                total += vectors[row, column] * query[column]
        scores[row] = total
    return scores


@kernel
def sum_postings(
    rows: NDArray[np.int32],
    weights: NDArray[np.float32],
    offsets: NDArray[np.int64],
    counts: NDArray[np.int32],
    rarity: NDArray[np.float32],
    size: int,
) -> Scores:
    """BM25: score[i] = Σ over the query's terms t of rarity[t] * weight(t, i)."""
    scores = np.zeros(size, np.float32)
    for term in range(len(offsets)):
        for posting in range(offsets[term], offsets[term] + counts[term]):
            scores[rows[posting]] += rarity[term] * weights[posting]
    return scores


@kernel
def sum_presence(
    rows: NDArray[np.int32],
    offsets: NDArray[np.int64],
    counts: NDArray[np.int32],
    rarity: NDArray[np.float32],
    size: int,
) -> Scores:
    """score[i] = Σ of rarity[t] over the query's terms t that passage i holds."""
    scores = np.zeros(size, np.float32)
    for term in range(len(offsets)):
        for posting in range(offsets[term], offsets[term] + counts[term]):
            scores[rows[posting]] += rarity[term]
    return scores


@kernel
def top_rows(scores: Scores, k: int) -> NDArray[np.int64]:
    """The rows of the k highest scores above -inf, best first. Of equal scores the earlier row wins."""
    best = np.empty(k, np.int64)
    if k == 0:  # Compiled code checks no bounds.
        return best
    held = 0
    floor = np.float32(-np.inf)
    for row in range(len(scores)):
        if scores[row] > floor:
            held = min(held + 1, k)
            slot = held - 1
            while slot > 0 and scores[best[slot - 1]] < scores[row]:
                best[slot] = best[slot - 1]
                slot -= 1
            best[slot] = row
            if held == k:
                floor = scores[best[k - 1]]
    return best[:held]


@kernel
def best_in_groups(scores: Scores, groups: NDArray[np.int32]) -> Scores:
    """Keeps the first highest score of each run of equal `groups`, and puts -inf in place of the others."""
    kept = np.full(len(scores), -np.inf, np.float32)
    best = 0
    for row in range(len(scores)):
        if groups[row] != groups[best]:
            best = row
        elif scores[row] > scores[best]:
            kept[best] = -np.inf
            best = row
        kept[best] = scores[best]
    return kept


@kernel
def weights_at(
    rows: NDArray[np.int32],
    weights: NDArray[np.float32],
    offsets: NDArray[np.int64],
    counts: NDArray[np.int32],
    wanted: NDArray[np.int64],
) -> Scores:
    """found[t, i] = weight(t, wanted[i]), or 0 where that row lacks the term. A term's postings are in row order."""
    found = np.zeros((len(offsets), len(wanted)), np.float32)
    for term in range(len(offsets)):
        holders = rows[offsets[term] : offsets[term] + counts[term]]
        for item in range(len(wanted)):
            place = np.searchsorted(holders, wanted[item])
            if place < len(holders) and holders[place] == wanted[item]:
                found[term, item] = weights[offsets[term] + place]
    return found
