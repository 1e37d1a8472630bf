"""Scores for every passage, and the best of them."""

import numpy as np
from numpy.typing import NDArray

from sense_runtime.kernels.arrays import Rows, Scores, Vectors
from sense_runtime.kernels.compile import kernel
from sense_runtime.kernels.objective import dot, no_leaders, offer, taken

# Scores are compared with the floor so many at a time, in vector registers.
_BLOCK = 64


@kernel
def dot_products(vectors: Vectors, targets: Vectors) -> Scores:
    """products[t, i] = vectors[i] · targets[t], in one pass."""
    products = np.empty((len(targets), len(vectors)), np.float32)
    for row in range(len(vectors)):
        for which in range(len(targets)):
            products[which, row] = dot(vectors, row, targets, which)
    return products


@kernel
def sum_postings(
    rows: NDArray[np.int32],
    weights: NDArray[np.float32],
    offsets: Rows,
    counts: Rows,
    rarity: NDArray[np.float32],
    size: int,
) -> Scores:
    """BM25: score[i] = Σ over the query's terms t of rarity[t] * weight(t, i)."""
    scores = np.zeros(size, np.float32)
    for term in range(len(offsets)):
        for posting in range(offsets[term], offsets[term] + (counts[term] if rarity[term] else 0)):
            scores[np.uint32(rows[posting])] += rarity[term] * weights[posting]
    return scores


@kernel
def sum_presence(
    rows: NDArray[np.int32],
    offsets: Rows,
    counts: Rows,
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
def top_rows(scores: Scores, k: int) -> Rows:
    """The rows of the k highest scores above -inf, best first. Of equal scores the earlier row wins."""
    rows, best = no_leaders(k)
    least = np.float32(-np.inf)
    for start in range(0, len(scores) if k else 0, _BLOCK):
        block, above = scores[start : start + _BLOCK], False
        for place in range(len(block)):
            above |= block[place] > least
        for place in range(len(block) if above else 0):
            if block[place] > least:
                offer(rows, best, start + place, block[place])
                least = max(least, best[k - 1])
    return taken(rows, best)[0]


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
    offsets: Rows,
    counts: Rows,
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
