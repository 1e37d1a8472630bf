"""Exact k-nearest-neighbour search: bound each score from its quantized estimate, and rescore what could still win."""

import numpy as np

from sense_runtime.kernels.arrays import Mask, Objective, Rows, Scores, Vectors
from sense_runtime.kernels.compile import kernel
from sense_runtime.kernels.intrinsics import prefetch
from sense_runtime.kernels.objective import (
    apex_distance,
    apex_products,
    cone_score,
    dot,
    exact_score,
    in_cone,
    weighted_sum,
)
from sense_runtime.kernels.top_k import empty_top_k, push_top_k, trim_top_k

_PREFETCH_AHEAD = 3


@kernel
def dot_products(vectors: Vectors, targets: Vectors) -> Scores:
    """products[t, i] = vectors[i] · targets[t], in one pass."""
    products = np.empty((len(targets), len(vectors)), np.float32)
    for row in range(len(vectors)):
        for which in range(len(targets)):
            products[which, row] = dot(vectors, row, targets, which)
    return products


@kernel
def upper_bounds(
    along: Scores,
    on_apex: Scores,
    errors: Scores,
    slack: float,
    targets: Vectors,
    objective: Objective,
    allowed: Mask,
    bonus: Scores,
) -> Scores:
    """The most that each row can score, or -inf where it cannot be inside or is not allowed. `bonus` may be empty.

    By Cauchy-Schwarz, P·T differs from its estimate by at most error(P) |T| + slack. The direction has unit length.
    """
    apex_squared, apex_along = apex_products(targets)
    apex_norm, margin = np.sqrt(apex_squared), np.float32(slack)
    bounds = np.empty(len(along), np.float32)
    one, outside = np.float32(1), np.float32(-np.inf)
    if len(targets) == 1:
        for row in range(len(bounds)):
            cosine = along[row] + errors[row] + margin
            possible = allowed[row] & in_cone(objective, cosine, cosine, one, one)
            bounds[row] = weighted_sum(objective, cosine, cosine, one) if possible else outside
    else:
        for row in range(len(bounds)):
            cosine, error = along[row] + errors[row] + margin, errors[row] * apex_norm + margin
            nearest = apex_distance(on_apex[row] + error, apex_squared)
            farthest = apex_distance(on_apex[row] - error, apex_squared)
            alignment = (cosine - apex_along) / (nearest if cosine > apex_along else farthest)
            possible = allowed[row] & in_cone(objective, cosine, alignment, nearest, farthest)
            bounds[row] = weighted_sum(objective, cosine, alignment, nearest) if possible else outside
    for row in range(len(bonus)):
        bounds[row] += bonus[row]
    return bounds


@kernel
def rescore(
    vectors: Vectors,
    rows: Rows,
    bounds: Scores,
    first_items: Rows,
    targets: Vectors,
    objective: Objective,
    bonus: Scores,
    k: int,
) -> tuple[Rows, Scores]:
    """Return the k best items and their exact scores. Item i is rows[i] or, if no rows are given, row i.

    `first_items` are scored first, which sets a threshold that few other bounds reach. `bounds` is overwritten.
    """
    apex = apex_products(targets)
    top, scores = empty_top_k(k)
    has_rows, items, count = len(rows) > 0, np.empty(len(bounds), np.int64), len(first_items)
    for i in range(count):
        items[i] = first_items[i]
    for first_round in (True, False):
        for i in range(count):
            ahead, item = items[min(i + _PREFETCH_AHEAD, count - 1)], items[i]
            prefetch(vectors, rows[ahead] if has_rows else ahead)
            if bounds[item] >= scores[k - 1]:
                score = exact_score(vectors, rows[item] if has_rows else item, targets, apex, objective)
                push_top_k(top, scores, item, score + bonus[item] if len(bonus) else score)
            bounds[item] = -np.inf
        if first_round:
            threshold, count = max(scores[k - 1], np.finfo(np.float32).min), 0
            for item in range(len(bounds)):
                if bounds[item] >= threshold:
                    items[count] = item
                    count += 1
    return trim_top_k(top, scores)


@kernel
def objective_scores(products: Scores, targets: Vectors, objective: Objective, allowed: Mask) -> Scores:
    """Score items from their dot products with the targets. One outside the cone or the filter gets -inf."""
    apex = apex_products(targets)
    scores = np.empty(len(allowed), np.float32)
    for item in range(len(scores)):
        on_apex = products[-1, item] if len(targets) > 1 else np.float32(0)
        scores[item] = cone_score(objective, products[0, item], on_apex, apex) if allowed[item] else -np.inf
    return scores
