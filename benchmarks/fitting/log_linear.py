"""Fits a log-linear model to lists of candidates, of which any number may be right, and a logistic regression."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse

Array = NDArray[np.float64]

_MAX_ITERATIONS = 100
_MIN_GROUPS = 2
_MIN_WEIGHT = 0.03


@dataclass(frozen=True)
class CandidateList:
    group: str
    """Lists of one group, such as one database, are held out together."""
    features: Sequence[Sequence[str]]
    right: Sequence[bool]


class Fit(NamedTuple):
    weights: dict[str, float]
    unattested: float
    """The weight of every other feature."""


class ListwiseProblem:
    """Each list also has the option "none of these", which scores zero and is right where no candidate is."""

    def __init__(self, lists: Sequence[CandidateList], prior: Mapping[str, float]) -> None:
        """`prior` holds what the weights are drawn towards, which is zero for the features that it lacks."""
        names = {name for one in lists for option in one.features for name in option}
        self._names = sorted(names | prior.keys())
        index = {name: column for column, name in enumerate(self._names)}
        rows = [[index[name] for name in option] for one in lists for option in (*one.features, ())]
        columns = np.fromiter((column for row in rows for column in row), np.int32)
        offsets = np.cumsum([0, *map(len, rows)])
        self._design = sparse.csr_array((np.ones(len(columns), np.float32), columns, offsets), (len(rows), len(index)))
        self._prior = np.array([prior.get(name, 0.0) for name in self._names])
        self._right = np.array([right for one in lists for right in (*one.right, not any(one.right))])
        self._sizes = np.array([len(one.right) + 1 for one in lists])
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._groups = np.unique([one.group for one in lists], return_inverse=True)[1].repeat(self._sizes)

    def fit(self, importance: Array, penalty: float) -> Fit:
        """Maximizes the weighted log-likelihood of the right options, less an L2 penalty, by L-BFGS.

        A feature that few groups have could only memorize them, and gets no weight of its own. One that the right
        candidates of few groups have is a sign of a misreading, and all such features share one more weight.
        """
        each = importance.repeat(self._sizes)
        is_kept = (self._group_counts(each > 0) >= _MIN_GROUPS) | (self._prior != 0)
        is_rare = (self._group_counts((each > 0) & self._right) < _MIN_GROUPS) & (self._prior == 0)

        def expanded(offsets: Array) -> Array:
            weights: Array = self._prior + offsets[:-1] * is_kept + offsets[-1] * is_rare
            return weights

        def loss(offsets: Array) -> tuple[float, Array]:
            scores = (self._design @ expanded(offsets).astype(np.float32)).astype(np.float64)
            (whole, chances), (part, targets) = (
                self._softmax(scores),
                self._softmax(np.where(self._right, scores, -1e9)),
            )
            slope = self._design.T @ (each * (chances - targets)).astype(np.float32)
            gradient = np.append(slope * is_kept, slope @ is_rare) + penalty * offsets
            return float(importance @ (whole - part) + penalty * offsets @ offsets / 2), gradient

        start, options = np.zeros(len(self._names) + 1), {"maxiter": _MAX_ITERATIONS}
        found = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
        weights, unattested = expanded(found), float(found[-1])
        return Fit(
            {
                name: round(float(one), 2)
                for name, one in zip(self._names, weights, strict=True)
                if abs(one - unattested) > _MIN_WEIGHT
            },
            round(unattested, 2),
        )

    def _group_counts(self, rows: NDArray[np.bool_]) -> Array:
        """For each feature, in how many groups one of these rows has it."""
        chosen = np.flatnonzero(rows)
        members = sparse.csr_array(
            (np.ones(len(chosen)), (self._groups[chosen], chosen)), (self._groups.max() + 1, len(rows))
        )
        counts: Array = ((members @ self._design) > 0).sum(axis=0)
        return counts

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
        return float(importance @ np.logaddexp(0, -margins) + weights @ weights / 2), gradient + weights

    return dict(
        zip(names, optimize.minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x.tolist(), strict=True)
    )
