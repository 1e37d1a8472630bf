"""Fits the weights of search across stores, on the tuning half of ottqa and of the mixed pack's text questions."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from benchmarks.fitting.likelihood import Decision, WeightsT, maximize
from benchmarks.harness import Run, is_held_out
from benchmarks.mixture import TEXT, mixture
from benchmarks.suites.cross_store import Case, ottqa
from sense_pipelines.build.scratch import scratch_build
from sense_runtime import Engine
from sense_runtime.engine.pack import leased_build
from sense_runtime.evaluation.recall import missing_facts
from sense_runtime.retrieval.table_text.candidates import Candidates
from sense_runtime.retrieval.table_text.features import whether_needed, which_passage, which_row
from sense_runtime.retrieval.table_text.ranking import search_passages
from sense_runtime.retrieval.table_text.weights import NEED, PASSAGE, ROW, NeedWeights, PassageWeights, RowWeights

Fitted = tuple[RowWeights, NeedWeights, PassageWeights]

_ROUNDS = 3
_HITS = 10


def fit(run: Run) -> Fitted:
    (tables, cases), (mixed, others) = ottqa(run), mixture(run)
    rowless = [case.target.question for case in others if case.kind == TEXT and not is_held_out(case.split_by)]
    with scratch_build(tables, run.progress) as engine, scratch_build(mixed, run.progress) as other:
        return fit_on(engine, [case for case in cases if not is_held_out(case.table)], other, rowless)


def fit_on(engine: Engine, cases: Sequence[Case], other: Engine, rowless: Sequence[str]) -> Fitted:
    examples = list(zip(_candidates(engine, [case.question for case in cases]), cases, strict=True))
    rows = [Decision(which_row(found), _right_rows(found, case), 1) for found, case in examples]
    row = _settled([decision for decision in rows if decision.right.any()], ROW)
    passages = [
        Decision(which_passage(found, decision.choice.chances(row)), right, 1)
        for (found, case), decision in zip(examples, rows, strict=True)
        if (right := _right_passages(found, case) & decision.right[found.links.row]).any()
    ]
    needs = [_need(found, row, is_needed=True) for found, _ in examples]
    needs += [_need(found, row, is_needed=False) for found in _candidates(other, rowless) if len(found.rows)]
    return row, _settled(needs, NEED), _settled(passages, PASSAGE)


def _settled(decisions: Sequence[Decision], weights: WeightsT) -> WeightsT:
    for _ in range(_ROUNDS):
        weights = maximize(decisions, weights)
    return weights


def _need(found: Candidates, weights: RowWeights, *, is_needed: bool) -> Decision:
    rows = which_row(found)
    return Decision(
        whether_needed(found, rows, int(rows.scored(weights)[0].argmax())), np.array([is_needed, not is_needed]), 1
    )


def _candidates(engine: Engine, questions: Sequence[str]) -> Iterator[Candidates]:
    with leased_build(engine) as build:
        for question in questions:
            yield Candidates(build.stores.rows, *search_passages(build.stores, question, _HITS))


def _right_rows(found: Candidates, case: Case) -> NDArray[np.bool_]:
    """The data set traces each answer to the rows that hold it or link to it."""
    sheets = [found.index.table(number) for number in found.sheets.tolist()]
    pairs = zip(sheets, found.rows.tolist(), strict=True)
    return np.array([sheet.id == case.sheet and row - sheet.start in case.rows for sheet, row in pairs], np.bool_)


def _right_passages(found: Candidates, case: Case) -> NDArray[np.bool_]:
    space, passages = found.query.space, found.links.passage
    holding = [row for row in set(passages.tolist()) if not missing_facts([case.answer], space.passage(row).text)]
    return np.isin(passages, holding)
