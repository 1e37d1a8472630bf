"""A choice between passages, scored as a weighted sum of named features. `weights` has a field for each name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

# By the name of its weight, one value for each row or entry.
Features = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Bonuses:
    """Entries that each offer one candidate a bonus. A candidate takes its best, and never a penalty."""

    candidate: NDArray[np.int64]
    """For each entry, an index into the choice's rows."""
    features: Features

    def taken(self, weights: object) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """The entries that are taken, and what each is worth."""
        worth = weigh(self.features, weights)
        best_first = np.argsort(-worth, kind="stable")[: np.count_nonzero(worth > 0)]
        entries = best_first[np.unique(self.candidate[best_first], return_index=True)[1]]
        return entries, worth[entries]


@dataclass(frozen=True)
class Choice:
    rows: NDArray[np.int64]
    features: Features
    bonuses: Sequence[Bonuses]
    stop: Mapping[str, float] = field(default_factory=dict)
    """The features of choosing none of them, where that is open."""

    def scores(self, weights: object) -> NDArray[np.float64]:
        scores = weigh(self.features, weights)
        for bonuses in self.bonuses:
            entries, worth = bonuses.taken(weights)
            scores[bonuses.candidate[entries]] += worth
        return scores

    def chances(self, weights: object) -> NDArray[np.float64]:
        """The softmax of the scores. What it lacks of 1 is the chance of stopping."""
        scores = self.scores(weights)
        stop = sum(getattr(weights, name) * value for name, value in self.stop.items()) if self.stop else -np.inf
        chances: NDArray[np.float64] = np.exp(scores - np.logaddexp.reduce(scores, initial=stop))
        return chances


def weigh(features: Features, weights: object) -> NDArray[np.float64]:
    total: NDArray[np.float64] = np.sum(
        [float(getattr(weights, name)) * values for name, values in features.items()], 0, np.float64
    )
    return total
