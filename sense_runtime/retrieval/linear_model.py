"""A choice between passages, scored as a weighted sum of named features. `weights` has a field for each name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sense_runtime.kernels.arrays import Rows, Scores
from sense_runtime.kernels.hop_features import add_max_bonus

# By the name of its weight, one value for each row or entry.
Features = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Bonuses:
    """Entries that each offer one candidate a bonus. A candidate takes its best, and never a penalty."""

    candidate: NDArray[np.int64]
    """For each entry, an index into the choice's rows."""
    features: Features


@dataclass(frozen=True)
class Choice:
    rows: Rows
    features: Features
    bonuses: Sequence[Bonuses]
    stop: Features = field(default_factory=dict)
    """The features of choosing none of them, where that is open."""

    def scored(self, weights: object) -> tuple[Scores, list[Rows]]:
        """The scores and, for each kind of bonus, the entry that each candidate takes, or -1."""
        scores = weigh(self.features, weights)
        return scores, [add_max_bonus(scores, kind.candidate, weigh(kind.features, weights)) for kind in self.bonuses]

    def probabilities(self, weights: object) -> NDArray[np.float64]:
        """The softmax of the scores. What it lacks of 1 is the chance of stopping."""
        scores = self.scored(weights)[0].astype(np.float64)
        stop = weigh(self.stop, weights)[0] if self.stop else -np.inf
        probabilities: NDArray[np.float64] = np.exp(scores - np.logaddexp.reduce(scores, initial=stop))
        return probabilities


def weigh(features: Features, weights: object) -> Scores:
    factors = np.array([getattr(weights, name) for name in features], np.float32)
    total: Scores = factors @ np.array(list(features.values()), np.float32)
    return total
