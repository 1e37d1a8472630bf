"""Exact search from estimates: bound every row's score from above, and rescore the rows that could still lead."""

import numpy as np

from sense_runtime.kernels.arrays import Goal, Mask, Rows, Scores, Vectors
from sense_runtime.kernels.compile import kernel
from sense_runtime.kernels.intrinsics import prefetch
from sense_runtime.kernels.objective import (
    apex_products,
    distance_at,
    exact_score,
    is_inside,
    no_leaders,
    offer,
    score_of,
    taken,
    value,
)

_ROWS_AHEAD = 3


@kernel
def upper_bounds(
    along: Scores,
    on_apex: Scores,
    errors: Scores,
    slack: float,
    targets: Vectors,
    goal: Goal,
    allowed: Mask,
    bonus: Scores,
) -> Scores:
    """The most that each row can score, or -inf where it cannot be inside or is not allowed. `bonus` may be empty.

    By Cauchy-Schwarz, P·T differs from its estimate by at most error(P) |T| + slack. The direction has unit length.
    """
    apex_squared, apex_along = apex_products(targets)
    reach, margin = np.sqrt(apex_squared), np.float32(slack)
    bounds = np.empty(len(along), np.float32)
    one, outside = np.float32(1), np.float32(-np.inf)
    if len(targets) == 1:
        for row in range(len(bounds)):
            cosine = along[row] + errors[row] + margin
            possible = allowed[row] & is_inside(goal, cosine, cosine, one, one)
            bounds[row] = value(goal, cosine, cosine, one) if possible else outside
    else:
        for row in range(len(bounds)):
            cosine, doubt = along[row] + errors[row] + margin, errors[row] * reach + margin
            nearest = distance_at(on_apex[row] + doubt, apex_squared)
            farthest = distance_at(on_apex[row] - doubt, apex_squared)
            alignment = (cosine - apex_along) / (nearest if cosine > apex_along else farthest)
            possible = allowed[row] & is_inside(goal, cosine, alignment, nearest, farthest)
            bounds[row] = value(goal, cosine, alignment, nearest) if possible else outside
    for row in range(len(bonus)):
        bounds[row] += bonus[row]
    return bounds


@kernel
def rescore(
    vectors: Vectors, rows: Rows, bounds: Scores, likeliest: Rows, targets: Vectors, goal: Goal, bonus: Scores, k: int
) -> tuple[Rows, Scores]:
    """The k best items and their exact scores. Item i is rows[i] or, if no rows are given, row i.

    The `likeliest` are scored first, which sets a floor that few of the other bounds reach. `bounds` is spoilt.
    """
    apex = apex_products(targets)
    leaders, scores = no_leaders(k)
    listed, items, count = len(rows) > 0, np.empty(len(bounds), np.int64), len(likeliest)
    for place in range(count):
        items[place] = likeliest[place]
    for first_round in (True, False):
        for place in range(count):
            ahead, item = items[min(place + _ROWS_AHEAD, count - 1)], items[place]
            prefetch(vectors, rows[ahead] if listed else ahead)
            if bounds[item] >= scores[k - 1]:
                score = exact_score(vectors, rows[item] if listed else item, targets, apex, goal)
                offer(leaders, scores, item, score + bonus[item] if len(bonus) else score)
            bounds[item] = -np.inf
        if first_round:
            floor, count = max(scores[k - 1], np.finfo(np.float32).min), 0
            for item in range(len(bounds)):
                if bounds[item] >= floor:
                    items[count] = item
                    count += 1
    return taken(leaders, scores)


@kernel
def scores_of(products: Scores, targets: Vectors, goal: Goal, allowed: Mask) -> Scores:
    """From each item's dot products with the targets: its score, or -inf where it is outside or not allowed."""
    apex = apex_products(targets)
    scores = np.empty(len(allowed), np.float32)
    for item in range(len(scores)):
        on_apex = products[-1, item] if len(targets) > 1 else np.float32(0)
        scores[item] = score_of(goal, products[0, item], on_apex, apex) if allowed[item] else -np.inf
    return scores
