"""Means over cases, with bootstrap intervals."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sense_runtime.evaluation.baselines import BASELINES
from sense_runtime.evaluation.runner import CaseResult, with_answers
from sense_runtime.evaluation.systems import SENSE

_RESAMPLES = 2_000


@dataclass(frozen=True)
class Estimate:
    """A mean, and the range that holds 95% of the means of resampled cases."""

    mean: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        return f"{self.mean:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


def estimate(values: Iterable[float | None]) -> Estimate | None:
    """Seeded, so the same results always give the same interval. None if there is no value."""
    sample = np.array([value for value in values if value is not None], np.float64)
    if not len(sample):
        return None
    rng = np.random.default_rng(0)
    means = [sample[rng.integers(len(sample), size=len(sample))].mean() for _ in range(_RESAMPLES)]
    low, high = np.quantile(means, [0.025, 0.975])
    return Estimate(float(sample.mean()), float(low), float(high))


@dataclass(frozen=True)
class SystemSummary:
    system: str
    recall: Estimate
    routing: Estimate | None
    answer_recall: Estimate | None
    tokens: Estimate
    median_ms: float
    p95_ms: float


@dataclass(frozen=True)
class Summary:
    cases: int
    systems: list[SystemSummary]
    best_baseline: str
    lead: Estimate
    """Sense's recall less the best baseline's, case by case."""
    unanswerable: int
    wrong_answers: int
    false_refusals: int


def summarize(rows: Sequence[CaseResult]) -> Summary:
    by_system: dict[str, list[CaseResult]] = {}
    for row in with_answers(rows):
        by_system.setdefault(row.system, []).append(row)
    systems = [_summary(name, scored) for name, scored in by_system.items()]
    best = max((system for system in systems if system.system in BASELINES), key=lambda system: system.recall.mean)
    lead = estimate(a.recall - b.recall for a, b in zip(by_system[SENSE], by_system[best.system], strict=True))
    assert lead is not None
    own = [row for row in rows if row.system == SENSE]
    counts = (
        sum(getattr(row, name) for row in own) for name in ("unanswerable", "is_wrong_answer", "is_false_refusal")
    )
    return Summary(len(own), systems, best.system, lead, *counts)


def _summary(system: str, rows: Sequence[CaseResult]) -> SystemSummary:
    recall, tokens = estimate(row.recall for row in rows), estimate(row.tokens for row in rows)
    assert recall is not None and tokens is not None
    median, p95 = np.quantile([row.milliseconds for row in rows], [0.5, 0.95])
    routing, answers = estimate(row.routed for row in rows), estimate(row.answer_recall for row in rows)
    return SystemSummary(system, recall, routing, answers, tokens, float(median), float(p95))
