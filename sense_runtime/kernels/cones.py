"""Cone geometry and scoring. A cone has an apex O, a unit direction D, a half-angle θ and a depth r."""

import math

import numpy as np
from numpy.typing import NDArray

from sense_runtime.kernels.compile import kernel
from sense_runtime.kernels.scoring import Scores

Vector = NDArray[np.float32]

WIDEST_DEGREES = 89.0
# Nearer than this, an item is the apex itself, give or take rounding, and has no direction from it.
_AT_THE_APEX = 0.01
# Where distances differ by less than this, as they do from the zero vector, they say nothing.
_FLAT_DISTANCES = 0.05
_FEWEST_ITEMS = 3
_WIDENING_DEGREES = 10.0


@kernel
def cone_geometry(
    vectors: Vector, apex: Vector, direction: Vector, allowed: NDArray[np.bool_]
) -> tuple[Scores, Scores]:
    """For unit P, in one pass: distance = √(1 - 2 P·O + O·O), and alignment = (P·D - O·D) / distance.

    Alignment is the cosine of the angle between P - O and D. It is -inf at the apex and where a row is not allowed.
    """
    alignment = np.full(len(vectors), -np.inf, np.float32)
    distance = np.zeros(len(vectors), np.float32)
    apex_squared, apex_along = (apex * apex).sum(), (apex * direction).sum()
    for row in range(len(vectors)):
        if allowed[row]:
            on_apex = along = np.float32(0)
            for column in range(vectors.shape[1]):
                on_apex += vectors[row, column] * apex[column]
                along += vectors[row, column] * direction[column]
            distance[row] = math.sqrt(max(1 - 2 * on_apex + apex_squared, 0))
            if distance[row] > _AT_THE_APEX:
                alignment[row] = (along - apex_along) / distance[row]
    return alignment, distance


@kernel
def widened(alignment: Scores, distance: Scores, degrees: float, depth: float) -> float:
    """θ if its cone holds three items, else θ + 10° if that does, else θ + 20°; never widened past 89°."""
    for _ in range(2):
        if ((alignment >= math.cos(math.radians(degrees))) & (distance <= depth)).sum() >= _FEWEST_ITEMS:
            break
        degrees = max(degrees, min(degrees + _WIDENING_DEGREES, WIDEST_DEGREES))
    return degrees


@kernel
def cone_scores(alignment: Scores, distance: Scores, importance: Scores, degrees: float, depth: float) -> Scores:
    """0.5 alignment + 0.3 proximity + 0.2 importance, or 0.7 / 0.1 / 0.2 where distances barely differ.

    Proximity is 1 - distance / min(r, 2), since no two unit vectors are further apart. Outside the cone, -inf.
    """
    scores = np.full(len(alignment), -np.inf, np.float32)
    inside = np.flatnonzero((alignment >= math.cos(math.radians(degrees))) & (distance <= depth))
    if len(inside):
        near = 0.1 if np.ptp(distance[inside]) < _FLAT_DISTANCES else 0.3
        for row in inside:
            proximity = 1 - distance[row] / min(depth, 2.0)
            scores[row] = (0.8 - near) * alignment[row] + near * proximity + 0.2 * importance[row]
    return scores


@kernel
def intersect(scores: Scores, softness: float, strict: bool) -> Scores:
    """From a row of scores for each cone, -inf outside it: best score * (cones hit ÷ cones) ^ softness.

    An item in no cone, or with `strict` in fewer than all, gets -inf.
    """
    cones, items = scores.shape
    joint = np.full(items, -np.inf, np.float32)
    for item in range(items):
        hit, best = 0, np.float32(-np.inf)
        for cone in range(cones):
            hit += int(scores[cone, item] > -np.inf)
            best = max(best, scores[cone, item])
        if hit == cones or (hit and not strict):
            joint[item] = best * (hit / cones) ** softness
    return joint
