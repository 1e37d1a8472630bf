"""A cone, and the passages inside it. It has an apex O, a unit direction D, a half-angle θ and a depth r."""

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
_IMPORTANCE = 0.2
# From an apex this near the zero vector, distances barely differ, and so say nothing.
_FLAT_REACH = 0.05
_FEWEST_ITEMS = 3
_WIDENING_DEGREES = 10.0


@dataclass(frozen=True)
class Cone:
    """A passage scores 0.5 alignment + 0.3 proximity + 0.2 importance; from the zero vector, 0.7 / 0.1 / 0.2."""

    knn: KnnSearch
    allowed: Mask
    degrees: float = 180.0
    depth: float = ANY_DEPTH
    min_cosine: float = -math.inf

    def constrain(self, objective: Objective) -> Objective:
        """The same score, for the passages inside alone."""
        least = math.cos(math.radians(self.degrees)) if self.degrees < 180 else -math.inf
        return Objective(*objective[:4], float(self.min_cosine), least, float(self.depth))

    def top_k(self, k: int) -> TopK:
        corpus = self.knn.corpus
        if corpus.uniform_importance is None:
            return self.knn.top_k(self._objective, k, self.allowed, np.float32(_IMPORTANCE) * corpus.importance)
        return self.knn.top_k(
            self._objective._replace(constant=_IMPORTANCE * corpus.uniform_importance), k, self.allowed
        )

    def top_k_aligned(self, k: int) -> TopK:
        return self.knn.top_k(self.constrain(_ALIGNMENT), k, self.allowed)

    def scores(self, rows: Rows) -> Scores:
        """-inf outside."""
        scores = self.knn.scores(self._objective, rows) + np.float32(_IMPORTANCE) * self.knn.corpus.importance[rows]
        return np.where(self.allowed[rows], scores, np.float32(-np.inf))

    def all_scores(self) -> Scores:
        scores: Scores = self._everywhere(self._objective) + np.float32(_IMPORTANCE) * self.knn.corpus.importance
        return scores

    def widened(self) -> "Cone":
        """At θ if that holds three passages, else at θ + 10° if that does, else at θ + 20°; never widened past 89°."""
        cone = self
        for _ in range(2):
            if cone.degrees < WIDEST_DEGREES and len(cone.top_k_aligned(_FEWEST_ITEMS)[0]) < _FEWEST_ITEMS:
                cone = replace(cone, degrees=min(cone.degrees + _WIDENING_DEGREES, WIDEST_DEGREES))
        return cone

    def containing(self, count: int) -> "Cone":
        """The narrowest cone along the same aim that holds so many passages, or else all that lie ahead."""
        alignments = self._everywhere(_ALIGNMENT)
        place = max(len(alignments) - count, 0)
        return replace(self, degrees=min(_degrees(np.partition(alignments, place)[place:]), WIDEST_DEGREES))

    def degrees_of(self, rows: Rows) -> float:
        """The half-angle of the narrowest cone that holds these rows."""
        return _degrees(self.knn.scores(_ALIGNMENT, rows))

    def _everywhere(self, objective: Objective) -> Scores:
        return objective_scores(self.knn.products, self.knn.targets, objective, self.allowed)

    @lazy
    def _objective(self) -> Objective:
        apex = self.knn.apex
        near = 0.1 if apex is None or apex @ apex < _FLAT_REACH**2 else 0.3
        return self.constrain(Objective(alignment=1 - _IMPORTANCE - near, proximity=near))


def _degrees(alignments: Scores) -> float:
    """Of the least, rounded up to a whole degree."""
    least = float(np.clip(alignments.min(initial=1), -1, 1))
    return min(math.floor(math.degrees(math.acos(least))) + 1.0, 180.0)
