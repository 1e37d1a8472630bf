"""Top-k selection, by insertion into a short sorted list."""

import numpy as np
from numpy.typing import NDArray

from sense_runtime.kernels.arrays import Rows, Scores
from sense_runtime.kernels.compile import inlined, kernel

# Scores are compared with the k-th best this many at a time, in vector registers.
_BLOCK = 64


@kernel
def top_rows(scores: Scores, k: int) -> Rows:
    """The rows of the k highest scores above -inf, best first. Of equal scores the earlier row wins."""
    rows, best = empty_top_k(k)
    threshold = np.float32(-np.inf)
    for start in range(0, len(scores) if k else 0, _BLOCK):
        block, above = scores[start : start + _BLOCK], False
        for i in range(len(block)):
            above |= block[i] > threshold
        for i in range(len(block) if above else 0):
            if block[i] > threshold:
                push_top_k(rows, best, start + i, block[i])
                threshold = max(threshold, best[k - 1])
    return trim_top_k(rows, best)[0]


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


@inlined
def empty_top_k(k: int) -> tuple[Rows, Scores]:
    """Allocate a top-k list. An empty slot has row -1 and score -inf."""
    rows, scores = np.empty(k, np.int64), np.empty(k, np.float32)
    for slot in range(k):
        rows[slot], scores[slot] = -1, -np.inf
    return rows, scores


@inlined
def push_top_k(rows: Rows, scores: Scores, row: int, score: np.float32) -> None:
    """Insert a row, keeping the list sorted best first. Of equal scores the earlier row wins."""
    slot = len(rows)
    while slot > 0 and (scores[slot - 1] < score or (scores[slot - 1] == score and rows[slot - 1] > row)):
        slot -= 1
        if slot + 1 < len(rows):
            rows[slot + 1], scores[slot + 1] = rows[slot], scores[slot]
    if slot < len(rows):
        rows[slot], scores[slot] = row, score


@inlined
def trim_top_k(rows: Rows, scores: Scores) -> tuple[Rows, Scores]:
    count = len(rows)
    while count > 0 and rows[count - 1] < 0:
        count -= 1
    return rows[:count], scores[:count]
