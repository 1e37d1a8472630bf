"""Fits a multinomial logit model by maximum likelihood, and writes its weights file."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sense_runtime.retrieval.linear_model import Choice, Weights

_L2_PENALTY = 0.02
_NEWTON_STEPS = 12


@dataclass(frozen=True)
class Decision:
    choice: Choice
    correct: NDArray[np.bool_]
    """A mask over the candidates and then, where it is an option, stopping."""
    weight: float


def _design(choice: Choice, weights: Weights) -> NDArray[np.float32]:
    """Build the design matrix, options by features, with the bonuses that these weights would take."""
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


def maximize(decisions: Sequence[Decision], weights: Weights, fixed: Collection[str] = ()) -> Weights:
    """Take damped Newton steps on the log-probability of choosing any correct option, with an L2 penalty."""
    free = np.array([name not in fixed for name in weights])
    design = np.concatenate([_design(decision.choice, weights) for decision in decisions])
    correct = np.concatenate([decision.correct for decision in decisions])
    sizes = np.array([len(decision.correct) for decision in decisions])
    starts, example_weights = np.cumsum(sizes) - sizes, np.array([decision.weight for decision in decisions])

    def softmax(scores: NDArray[np.float32]) -> NDArray[np.float32]:
        probabilities: NDArray[np.float32] = np.exp(scores - np.logaddexp.reduceat(scores, starts).repeat(sizes))
        return probabilities

    values = np.array(list(weights.values()), np.float32)
    each = example_weights.repeat(sizes).astype(np.float32)
    for _ in range(_NEWTON_STEPS):
        scores = design @ values
        probabilities = softmax(scores)
        gradient = (
            each * (probabilities - softmax(np.where(correct, scores, -np.inf)))
        ) @ design + 2 * _L2_PENALTY * values
        means = np.add.reduceat(design * probabilities[:, None], starts)
        hessian = (design.T * (each * probabilities)) @ design - (means.T * example_weights) @ means
        move = np.linalg.solve(hessian[free][:, free] + 2 * _L2_PENALTY * np.eye(free.sum()), gradient[free])
        values[free] -= (move / max(1.0, np.abs(move).max() / 2)).astype(np.float32)
    return {name: round(float(value), 2) for name, value in zip(weights, values, strict=True)}


def save_weights(file: Path, models: Mapping[str, Weights]) -> None:
    file.write_text(json.dumps(models, indent=2) + "\n", encoding="utf-8")
