"""Fits the weights of table-text retrieval, on the tuning half of ottqa and of the mixed pack's text questions."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from benchmarks.datasets.mixed import TEXT, mixture
from benchmarks.fitting.likelihood import Decision, maximize
from benchmarks.harness import Run, is_held_out
from benchmarks.suites.table_text import Case, ottqa
from sense_pipelines.build.benchmarking import scratch_build
from sense_runtime import Engine
from sense_runtime.engine.pack import leased_build
from sense_runtime.evaluation.recall import missing_facts
from sense_runtime.retrieval.ingested import current_corpus
from sense_runtime.retrieval.linear_model import Weights
from sense_runtime.retrieval.multihop.beam_search import search_chains
from sense_runtime.retrieval.multihop.hops import POOL_SIZE
from sense_runtime.retrieval.query import Query
from sense_runtime.retrieval.table_text.candidates import RowCandidates
from sense_runtime.retrieval.table_text.features import need_choice, passage_choice, row_choice
from sense_runtime.retrieval.table_text.weights import NEED, PASSAGE, ROW

_ROUNDS = 3
_HITS = 10


def fit(run: Run) -> dict[str, Weights]:
    (tables, cases), (mixed, others) = ottqa(run), mixture(run)
    rowless = [case.target.question for case in others if case.kind == TEXT and not is_held_out(case.split_by)]
    with scratch_build(tables, run.progress) as engine, scratch_build(mixed, run.progress) as other:
        return fit_on(engine, [case for case in cases if not is_held_out(case.table)], other, rowless)


def fit_on(engine: Engine, cases: Sequence[Case], other: Engine, rowless: Sequence[str]) -> dict[str, Weights]:
    examples = list(zip(_candidates(engine, [case.question for case in cases]), cases, strict=True))
    rows = [Decision(row_choice(found), _correct_rows(found, case), 1) for found, case in examples]
    row = _fit_rounds([decision for decision in rows if decision.correct.any()], ROW)
    passages = [
        Decision(passage_choice(found, decision.choice.probabilities(row)), correct, 1)
        for (found, case), decision in zip(examples, rows, strict=True)
        if (correct := _correct_passages(found, case) & decision.correct[found.links.row]).any()
    ]
    needs = [_need(found, row, is_needed=True) for found, _ in examples]
    needs += [_need(found, row, is_needed=False) for found in _candidates(other, rowless) if len(found.rows)]
    return {"row": row, "need": _fit_rounds(needs, NEED), "passage": _fit_rounds(passages, PASSAGE)}


def _fit_rounds(decisions: Sequence[Decision], weights: Weights) -> Weights:
    for _ in range(_ROUNDS):
        weights = maximize(decisions, weights)
    return weights


def _need(found: RowCandidates, weights: Weights, *, is_needed: bool) -> Decision:
    rows = row_choice(found)
    return Decision(
        need_choice(found, rows, int(rows.scored(weights)[0].argmax())), np.array([is_needed, not is_needed]), 1
    )


def _candidates(engine: Engine, questions: Sequence[str]) -> Iterator[RowCandidates]:
    with leased_build(engine) as build:
        for question in questions:
            query = Query(current_corpus(build.stores), question).embed(build.stores.embedder)
            passages = search_chains(query, query.candidates(POOL_SIZE)[0].tolist(), _HITS, whole_chains=True)
            yield RowCandidates(build.stores.rows, query, passages)


def _correct_rows(found: RowCandidates, case: Case) -> NDArray[np.bool_]:
    """The data set traces each answer to the rows that hold it or link to it."""
    tables = [found.index.table(number) for number in found.tables.tolist()]
    pairs = zip(tables, found.rows.tolist(), strict=True)
    return np.array([table.id == case.table_id and row - table.start in case.rows for table, row in pairs], np.bool_)


def _correct_passages(found: RowCandidates, case: Case) -> NDArray[np.bool_]:
    corpus, passages = found.query.corpus, found.links.passage
    holding = [row for row in set(passages.tolist()) if not missing_facts([case.answer], corpus.passage(row).text)]
    return np.isin(passages, holding)
