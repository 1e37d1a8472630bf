"""Fits a log-linear model to lists of candidates, of which any number may be right, and a logistic regression."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse

Array = NDArray[np.float64]

_MAX_ITERATIONS = 120


@dataclass(frozen=True)
class CandidateList:
    group: str
    """Lists of one group, such as one database, are held out together."""
    weight: float
    features: Sequence[Sequence[str]]
    right: Sequence[bool]


class ListwiseProblem:
    """Each list also has the option "none of these", which scores zero and is right where no candidate is."""

    def __init__(self, lists: Sequence[CandidateList], min_groups: int) -> None:
        """A feature that fewer than `min_groups` groups have could only memorize them, and is left out."""
        groups: dict[str, set[str]] = {}
        for one in lists:
            groups.setdefault(one.group, set()).update(*one.features)
        uses = Counter(name for names in groups.values() for name in names)
        self.names = sorted(name for name, count in uses.items() if count >= min_groups)
        index = {name: column for column, name in enumerate(self.names)}
        rows = [[index[name] for name in option if name in index] for one in lists for option in (*one.features, ())]
        columns = np.fromiter((column for row in rows for column in row), np.int32)
        offsets = np.cumsum([0, *map(len, rows)])
        self._design = sparse.csr_array((np.ones(len(columns), np.float32), columns, offsets), (len(rows), len(index)))
        self._right = np.array([right for one in lists for right in (*one.right, not any(one.right))])
        self._sizes = np.array([len(one.right) + 1 for one in lists])
        self._starts = np.cumsum(self._sizes) - self._sizes

    def fit(self, importance: Array, penalty: float, start: Array | None = None) -> Array:
        """Maximizes the weighted log-likelihood of the right options, less an L2 penalty, by L-BFGS."""
        each = importance.repeat(self._sizes)

        def loss(weights: Array) -> tuple[float, Array]:
            scores = (self._design @ weights.astype(np.float32)).astype(np.float64)
            (whole, chances), (part, targets) = (
                self._softmax(scores),
                self._softmax(np.where(self._right, scores, -1e9)),
            )
            gradient = self._design.T @ (each * (chances - targets)).astype(np.float32)
            return importance @ (whole - part) + penalty * weights @ weights / 2, gradient + penalty * weights

        start = np.zeros(len(self.names)) if start is None else start
        found: Array = optimize.minimize(
            loss, start, jac=True, method="L-BFGS-B", options={"maxiter": _MAX_ITERATIONS}
        ).x
        return found

    def scores(self, weights: Array) -> list[Array]:
        """For each list, those of its candidates."""
        return [one[:-1] for one in np.split(self._design @ weights, self._starts[1:])]

    def _softmax(self, scores: Array) -> tuple[Array, Array]:
        top = np.maximum.reduceat(scores, self._starts)
        powers = np.exp(scores - top.repeat(self._sizes))
        totals = np.add.reduceat(powers, self._starts)
        return top + np.log(totals), powers / totals.repeat(self._sizes)


def logistic_regression(
    examples: Sequence[Mapping[str, float]], labels: Sequence[bool], importance: Array
) -> dict[str, float]:
    names = sorted({name for example in examples for name in example})
    design = np.array([[example.get(name, 0.0) for name in names] for example in examples], np.float64)
    signs = np.where(labels, 1.0, -1.0)

    def loss(weights: Array) -> tuple[float, Array]:
        margins = signs * (design @ weights)
        gradient = design.T @ (-importance * signs / (1 + np.exp(margins)))
        return importance @ np.logaddexp(0, -margins) + weights @ weights / 2, gradient + weights

    return dict(
        zip(names, optimize.minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x.tolist(), strict=True)
    )
