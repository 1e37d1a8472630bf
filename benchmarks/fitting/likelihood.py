"""Finds the weights under which the right options of some choices are likeliest."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sense_runtime.retrieval.linear_model import Choice, Weights

_SHRINKAGE = 0.02
_NEWTON_STEPS = 12


@dataclass(frozen=True)
class Decision:
    choice: Choice
    right: NDArray[np.bool_]
    """For each candidate and then, where it is open, for stopping."""
    weight: float


def _design(choice: Choice, weights: Weights) -> NDArray[np.float32]:
    """A row for each option and a column for each weight, with the bonuses that these weights would take."""
    columns = {name: number for number, name in enumerate(weights)}
    matrix = np.zeros((len(choice.rows) + bool(choice.stop), len(columns)), np.float32)
    for name, values in choice.features.items():
        matrix[: len(choice.rows), columns[name]] = values
    for bonuses, taken in zip(choice.bonuses, choice.scored(weights)[1], strict=True):
        entries = taken[taken >= 0]
        for name, values in bonuses.features.items():
            matrix[bonuses.candidate[entries], columns[name]] = values[entries]
    for name, values in choice.stop.items():
        matrix[-1, columns[name]] = values[0]
    return matrix


def maximize(decisions: Sequence[Decision], weights: Weights) -> Weights:
    """Damped Newton steps on the log of the chance of any right option, with a little shrinkage."""
    design = np.concatenate([_design(decision.choice, weights) for decision in decisions])
    right = np.concatenate([decision.right for decision in decisions])
    sizes = np.array([len(decision.right) for decision in decisions])
    starts, worth = np.cumsum(sizes) - sizes, np.array([decision.weight for decision in decisions])

    def softmax(scores: NDArray[np.float32]) -> NDArray[np.float32]:
        chances: NDArray[np.float32] = np.exp(scores - np.logaddexp.reduceat(scores, starts).repeat(sizes))
        return chances

    values = np.array(list(weights.values()), np.float32)
    each = worth.repeat(sizes).astype(np.float32)
    for _ in range(_NEWTON_STEPS):
        scores = design @ values
        chances = softmax(scores)
        gradient = (each * (chances - softmax(np.where(right, scores, -np.inf)))) @ design + 2 * _SHRINKAGE * values
        means = np.add.reduceat(design * chances[:, None], starts)
        curvature = (design.T * (each * chances)) @ design - (means.T * worth) @ means
        move = np.linalg.solve(curvature + 2 * _SHRINKAGE * np.eye(len(values)), gradient)
        values -= (move / max(1.0, np.abs(move).max() / 2)).astype(np.float32)
    return {name: round(float(value), 2) for name, value in zip(weights, values, strict=True)}


def save_weights(file: Path, models: Mapping[str, Weights]) -> None:
    file.write_text(json.dumps(models, indent=2) + "\n", encoding="utf-8")
