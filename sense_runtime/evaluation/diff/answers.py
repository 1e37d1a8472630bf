"""Compares what two builds answer: each metric's total, and the gold questions."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from sense_runtime.engine.pack import leased_build, open_build
from sense_runtime.errors import SenseError
from sense_runtime.evaluation.diff.model import AnswerDiff, MetricDiff
from sense_runtime.evaluation.diff.pairs import change_of, paired
from sense_runtime.evaluation.gold import GOLD_FILE, Case, Gold
from sense_runtime.evaluation.runner import CaseResult, score
from sense_runtime.evaluation.systems import SENSE, sense
from sense_runtime.evaluation.targets import derive_targets
from sense_runtime.limits import Limit
from sense_runtime.pack.loading import read_model
from sense_runtime.pack.model import Benchmark
from sense_runtime.sql.metrics.planner import plan
from sense_runtime.sql.metrics.request import MetricsRequest
from sense_runtime.sql.semantics.model import semantic_model


def diff_metrics(before: Path, after: Path) -> Iterator[MetricDiff]:
    for name, old, new in paired(_totals(before), _totals(after)):
        was, now = (one[1] if one else None for one in (old, new))
        redefined = bool(old and new and old[0] != new[0])
        if not (old and new) or redefined or not _is_same(was, now):
            yield MetricDiff(name, change_of(old, new), was, now, redefined)


def _totals(folder: Path) -> dict[str, tuple[str, Any]]:
    """Each metric's definition and total. One that has no total, since it needs a period, has None."""
    totals = {}
    with open_build(folder) as engine, leased_build(engine) as build:
        model = semantic_model(build.stores)
        for name, metric in model.metrics.items():
            try:
                rows = build.stores.database.query(plan(model, MetricsRequest(metrics=[name])).statement.sql).rows
            except SenseError:
                rows = []
            totals[name] = metric.text, rows[0][-1] if rows else None
    return totals


def _is_same(before: Any, after: Any) -> bool:
    """A sum of floats depends on the order in which the threads added them."""
    try:
        return before == after or math.isclose(float(before), float(after))
    except (TypeError, ValueError):
        return False


def diff_answers(before: Path, after: Path, pack_folder: Path | None, notes: list[str]) -> Iterator[AnswerDiff]:
    if not (pack_folder and (file := pack_folder / GOLD_FILE).is_file()):
        return
    listed = (case for cases in read_model(file, Gold).sets.values() for case in cases)
    cases, limit = list({case.model_dump_json(): case for case in listed}.values()), Limit.DIFF_QUESTIONS
    if len(cases) > limit.get():
        notes.append(f"Of {len(cases):,} gold questions, the first {limit.get():,} were asked ({limit.setting}).")
    for old, new in zip(*(_ask(folder, cases[: limit.get()]) for folder in (before, after)), strict=True):
        was, now = tuple(old.expected), tuple(new.expected)
        is_same = len(was) == len(now) and all(map(_is_same, sorted(was), sorted(now)))
        if not is_same or old.recall != new.recall:
            yield AnswerDiff(new.question, was, now, old.recall, new.recall, tuple(new.missing), new.problem)


def _ask(folder: Path, cases: Sequence[Case]) -> list[CaseResult]:
    with open_build(folder) as engine:
        return score(derive_targets(engine, cases), {SENSE: sense(engine)}, Benchmark().budget).rows
