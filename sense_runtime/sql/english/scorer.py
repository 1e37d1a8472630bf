"""The fitted weights of the parser. `python -m benchmarks fit sql` writes them to weights.json."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import repeat
from pathlib import Path

WEIGHTS_FILE = Path(__file__).with_name("weights.json")


@dataclass(frozen=True)
class Scorer:
    weights: Mapping[str, float]
    """The log-odds that each feature adds to a query, against none of the candidates being right."""
    unattested: float
    """The weight of any other feature: one that no right query had when the weights were fitted."""
    confidence: Mapping[str, float]
    """The weights of the logistic regression that decides, once the best query has run, whether to give it."""
    threshold: float
    """The least probability at which a query is given as the answer."""
    transitions: dict[object, tuple[float, tuple[str, ...]]] = field(default_factory=dict, compare=False)
    """The scores and features of the pairs of roles that were met so far."""

    def score(self, features: Iterable[str]) -> float:
        return sum(map(self.weights.get, features, repeat(self.unattested)))


@cache
def fitted_scorer() -> Scorer:
    return Scorer(**json.loads(WEIGHTS_FILE.read_bytes()))
