"""A row's score under a goal, from its two dot products, and the list of the best rows so far."""

import numpy as np

from sense_runtime.kernels.arrays import Goal, Rows, Scores, Vectors
from sense_runtime.kernels.compile import part

# Nearer than this, an item is the apex itself, give or take rounding, and has no direction from it.
AT_THE_APEX = np.float32(0.01)

Apex = tuple[np.float32, np.float32]


@part
def dot(first: Vectors, row: int, second: Vectors, other: int) -> np.float32:
    total = np.float32(0)
    for column in range(first.shape[1]):
        total += first[row, column] * second[other, column]
    return total


@part
def apex_products(targets: Vectors) -> Apex:
    """O·O and O·D, where the targets are the direction D and, unless it is the zero vector, the apex O."""
    if len(targets) == 1:
        return np.float32(0), np.float32(0)
    return dot(targets, 1, targets, 1), dot(targets, 1, targets, 0)


@part
def distance_at(on_apex: np.float32, apex_squared: np.float32) -> np.float32:
    """For unit P, |P - O| = √(1 - 2 P·O + O·O)."""
    distance: np.float32 = np.sqrt(max(np.float32(1) - (on_apex + on_apex) + apex_squared, np.float32(1e-12)))
    return distance


@part
def value(goal: Goal, cosine: np.float32, alignment: np.float32, distance: np.float32) -> np.float32:
    falling = np.float32(goal.proximity / min(goal.depth, 2.0))
    fixed = np.float32(goal.proximity + goal.constant)
    return np.float32(goal.cosine) * cosine + np.float32(goal.alignment) * alignment - falling * distance + fixed


@part
def is_inside(goal: Goal, cosine: np.float32, alignment: np.float32, nearest: np.float32, farthest: np.float32) -> bool:
    """For a distance that lies between `nearest` and `farthest`."""
    ahead = (cosine >= np.float32(goal.least_cosine)) & (alignment >= np.float32(goal.least_alignment))
    return bool(ahead & (nearest <= np.float32(goal.depth)) & (farthest > AT_THE_APEX))


@part
def score_of(goal: Goal, cosine: np.float32, on_apex: np.float32, apex: Apex) -> np.float32:
    """-inf outside the cone."""
    distance = distance_at(on_apex, apex[0])
    alignment = (cosine - apex[1]) / distance
    if is_inside(goal, cosine, alignment, distance, distance):
        return value(goal, cosine, alignment, distance)
    return np.float32(-np.inf)


@part
def exact_score(vectors: Vectors, row: int, targets: Vectors, apex: Apex, goal: Goal) -> np.float32:
    on_apex = dot(vectors, row, targets, 1) if len(targets) > 1 else np.float32(0)
    return score_of(goal, dot(vectors, row, targets, 0), on_apex, apex)


@part
def no_leaders(k: int) -> tuple[Rows, Scores]:
    """Room for the k best rows. A place that is not taken scores -inf."""
    rows, scores = np.empty(k, np.int64), np.empty(k, np.float32)
    for slot in range(k):
        rows[slot], scores[slot] = -1, -np.inf
    return rows, scores


@part
def offer(rows: Rows, scores: Scores, row: int, score: np.float32) -> None:
    """Keeps the leaders in order, best first. Of equal scores the earlier row wins."""
    slot = len(rows)
    while slot > 0 and (scores[slot - 1] < score or (scores[slot - 1] == score and rows[slot - 1] > row)):
        slot -= 1
        if slot + 1 < len(rows):
            rows[slot + 1], scores[slot + 1] = rows[slot], scores[slot]
    if slot < len(rows):
        rows[slot], scores[slot] = row, score


@part
def taken(rows: Rows, scores: Scores) -> tuple[Rows, Scores]:
    count = len(rows)
    while count > 0 and rows[count - 1] < 0:
        count -= 1
    return rows[:count], scores[:count]
