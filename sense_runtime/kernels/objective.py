"""The score of one vector under an `Objective`, from its dot products with the search direction and the apex."""

import numpy as np

from sense_runtime.kernels.arrays import Objective, Vectors
from sense_runtime.kernels.compile import inlined

# Nearer than this, an item is the apex itself, give or take rounding, and has no direction from it.
_MIN_DISTANCE = np.float32(0.01)

Apex = tuple[np.float32, np.float32]


@inlined
def dot(first: Vectors, row: int, second: Vectors, other: int) -> np.float32:
    total = np.float32(0)
    for column in range(first.shape[1]):
        total += first[row, column] * second[other, column]
    return total


@inlined
def apex_products(targets: Vectors) -> Apex:
    """O·O and O·D, where the targets are the direction D and, unless it is the zero vector, the apex O."""
    if len(targets) == 1:
        return np.float32(0), np.float32(0)
    return dot(targets, 1, targets, 1), dot(targets, 1, targets, 0)


@inlined
def apex_distance(on_apex: np.float32, apex_squared: np.float32) -> np.float32:
    """For unit P, |P - O| = √(1 - 2 P·O + O·O)."""
    distance: np.float32 = np.sqrt(max(np.float32(1) - (on_apex + on_apex) + apex_squared, np.float32(1e-12)))
    return distance


@inlined
def weighted_sum(objective: Objective, cosine: np.float32, alignment: np.float32, distance: np.float32) -> np.float32:
    slope = np.float32(objective.proximity / min(objective.depth, 2.0))
    fixed = np.float32(objective.proximity + objective.constant)
    angular = np.float32(objective.cosine) * cosine + np.float32(objective.alignment) * alignment
    return angular - slope * distance + fixed


@inlined
def in_cone(
    objective: Objective, cosine: np.float32, alignment: np.float32, nearest: np.float32, farthest: np.float32
) -> bool:
    """Whether a row can be inside the cone, given that its distance lies between `nearest` and `farthest`."""
    ahead = (cosine >= np.float32(objective.min_cosine)) & (alignment >= np.float32(objective.min_alignment))
    return bool(ahead & (nearest <= np.float32(objective.depth)) & (farthest > _MIN_DISTANCE))


@inlined
def cone_score(objective: Objective, cosine: np.float32, on_apex: np.float32, apex: Apex) -> np.float32:
    """Return the objective's weighted sum, or -inf outside the cone."""
    distance = apex_distance(on_apex, apex[0])
    alignment = (cosine - apex[1]) / distance
    if in_cone(objective, cosine, alignment, distance, distance):
        return weighted_sum(objective, cosine, alignment, distance)
    return np.float32(-np.inf)


@inlined
def exact_score(vectors: Vectors, row: int, targets: Vectors, apex: Apex, objective: Objective) -> np.float32:
    on_apex = dot(vectors, row, targets, 1) if len(targets) > 1 else np.float32(0)
    return cone_score(objective, dot(vectors, row, targets, 0), on_apex, apex)
