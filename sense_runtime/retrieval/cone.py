"""Cone search: the passages within a half-angle θ of a direction D, and within a depth r, as seen from an apex O.

A passage P in the cone is ranked by a weighted sum of three measures:

- alignment, the cosine of the angle between P - O and D;
- proximity, which falls from 1 at the apex to 0 at the cone's depth;
- importance, a weight that is stored with its document.

Some models give any two texts a cosine of 0.5. Alignments are therefore rescaled so that the cone's `floor` is 0, or
90°, which makes an angle or a weight mean much the same with every model.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from sense_runtime.kernels.arrays import Mask, Objective, Rows, Scores
from sense_runtime.kernels.exact import objective_scores
from sense_runtime.lazy import lazy
from sense_runtime.retrieval.knn import KnnSearch, TopK

WIDEST_DEGREES = 89.0
# No two unit vectors are further apart than this.
ANY_DEPTH = 2.01

_ALIGNMENT = Objective(alignment=1.0)
_IMPORTANCE_WEIGHT = 0.2
# From an apex this near the zero vector, distances barely differ, so proximity gets little weight.
_MIN_APEX_NORM = 0.05
_MIN_PASSAGES = 3
_WIDENING_DEGREES = 10.0


@dataclass(frozen=True)
class Cone:
    """A cone around the direction and apex of `knn`, and the ranking of the `allowed` passages inside it.

    Alignment, proximity and importance weigh 0.5, 0.3 and 0.2, or 0.7, 0.1 and 0.2 if the apex is the zero vector.
    """

    knn: KnnSearch
    allowed: Mask
    degrees: float = 180.0
    depth: float = ANY_DEPTH
    min_cosine: float = -math.inf
    floor: float = 0.0
    """The cosine that counts as a right angle."""

    def rescaled(self, cosine: float) -> float:
        return (cosine - self.floor) / (1 - self.floor)

    def unscaled(self, alignment: float) -> float:
        return self.floor + alignment * (1 - self.floor)

    def constrain(self, objective: Objective) -> Objective:
        """Restrict an objective to the passages inside the cone."""
        min_alignment = self.unscaled(math.cos(math.radians(self.degrees))) if self.degrees < 180 else -math.inf
        return objective._replace(
            min_cosine=float(self.min_cosine), min_alignment=min_alignment, depth=float(self.depth)
        )

    def top_k(self, k: int) -> TopK:
        if (uniform := self.knn.corpus.uniform_importance) is None:
            return self.knn.top_k(self._objective, k, self.allowed, _IMPORTANCE_WEIGHT * self.knn.corpus.importance)
        constant = self._objective.constant + _IMPORTANCE_WEIGHT * uniform
        return self.knn.top_k(self._objective._replace(constant=constant), k, self.allowed)

    def top_k_aligned(self, k: int) -> TopK:
        return self.knn.top_k(self.constrain(_ALIGNMENT), k, self.allowed)

    def scores(self, rows: Rows) -> Scores:
        """Score the rows. One outside the cone or the filter gets -inf."""
        scores = self.knn.scores(self._objective, rows) + _IMPORTANCE_WEIGHT * self.knn.corpus.importance[rows]
        return np.where(self.allowed[rows], scores, np.float32(-np.inf))

    def all_scores(self) -> Scores:
        return self._score_all(self._objective) + _IMPORTANCE_WEIGHT * self.knn.corpus.importance

    def widened(self) -> "Cone":
        """Widen by 10° up to twice, until the cone holds three passages, but never past 89°."""
        cone = self
        for _ in range(2):
            if cone.degrees < WIDEST_DEGREES and len(cone.top_k_aligned(_MIN_PASSAGES)[0]) < _MIN_PASSAGES:
                cone = replace(cone, degrees=min(cone.degrees + _WIDENING_DEGREES, WIDEST_DEGREES))
        return cone

    def containing(self, count: int) -> "Cone":
        """Return the narrowest cone on the same axis that holds `count` passages, or else all that lie ahead."""
        alignments = self._score_all(_ALIGNMENT)
        cutoff = max(len(alignments) - count, 0)
        return replace(self, degrees=min(self._degrees(np.partition(alignments, cutoff)[cutoff:]), WIDEST_DEGREES))

    def degrees_of(self, rows: Rows) -> float:
        """The half-angle of the narrowest cone that holds these rows."""
        return self._degrees(self.knn.scores(_ALIGNMENT, rows))

    def _score_all(self, objective: Objective) -> Scores:
        return objective_scores(self.knn.products, self.knn.targets, objective, self.allowed)

    @lazy
    def _objective(self) -> Objective:
        apex = self.knn.apex
        proximity = 0.1 if apex is None or apex @ apex < _MIN_APEX_NORM**2 else 0.3
        slope = (1 - _IMPORTANCE_WEIGHT - proximity) / (1 - self.floor)
        return self.constrain(Objective(alignment=slope, proximity=proximity, constant=-slope * self.floor))

    def _degrees(self, alignments: Scores) -> float:
        """Return the widest of these angles, rounded up to a whole degree."""
        min_alignment = float(np.clip(self.rescaled(float(alignments.min(initial=1))), -1, 1))
        return min(math.floor(math.degrees(math.acos(min_alignment))) + 1.0, 180.0)
