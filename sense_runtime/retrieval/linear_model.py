"""The multinomial logit model that multi-hop and table-text retrieval use to choose between candidates."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sense_runtime.kernels.arrays import Rows, Scores

# Both are keyed by the feature's name. A feature has one value for each candidate.
Features = Mapping[str, NDArray[Any]]
Weights = Mapping[str, float]

# The models that give a search, and a question about tables, its status.
STATUS_WEIGHTS_FILE = Path(__file__).with_name("answerability.json")


def load_weights(file: Path, **models: Iterable[str]) -> list[Weights]:
    """Read each model's weights for the named features. A new feature weighs 0 until the file is fitted again."""
    stored = json.loads(file.read_bytes())
    return [{name: stored[model].get(name, 0.0) for name in features} for model, features in models.items()]


@dataclass(frozen=True)
class Bonuses:
    """Entries, such as links, that each offer one candidate a bonus. A candidate takes its best positive one."""

    candidate: Rows
    """For each entry, an index into the choice's rows, or -1 if it leads to none."""
    features: Features


@dataclass(frozen=True)
class Choice:
    """Candidate rows and their features. A candidate's score is the weighted sum of those, plus its bonuses."""

    rows: Rows
    features: Features
    bonuses: Sequence[Bonuses]
    stop: Features = field(default_factory=dict)
    """The features of choosing no candidate, where that is an option."""

    def scored(self, weights: Weights) -> tuple[Scores, list[Rows]]:
        """The scores and, for each kind of bonus, the entry that each candidate takes, or -1."""
        from sense_runtime.kernels.hop_features import add_max_bonus  # `linear_score` must not import Numba.

        scores = linear_scores(self.features, weights)
        taken = [add_max_bonus(scores, kind.candidate, linear_scores(kind.features, weights)) for kind in self.bonuses]
        return scores, taken

    def probabilities(self, weights: Weights) -> NDArray[np.float64]:
        """Return the softmax of the scores. The remainder up to 1 is the probability of stopping."""
        scores = self.scored(weights)[0].astype(np.float64)
        stop = linear_scores(self.stop, weights)[0] if self.stop else -np.inf
        probabilities: NDArray[np.float64] = np.exp(scores - np.logaddexp.reduce(scores, initial=stop))
        return probabilities


def linear_scores(features: Features, weights: Weights) -> Scores:
    factors = np.array([weights[name] for name in features], np.float32)
    return factors @ np.array(list(features.values()), np.float32)


def linear_score(features: Mapping[str, float], weights: Weights) -> float:
    """For a single candidate. In a logistic model, this is its log-odds."""
    return sum(weights[name] * value for name, value in features.items())
