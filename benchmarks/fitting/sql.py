"""Fits the SQL parser on Spider's tuning half and on the business databases that are not held out.

Questions are parsed with the current weights and a wide beam, and a candidate is right if its rows are. The confidence
model learns from databases that the weights which parse them were not fitted on.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from benchmarks import business
from benchmarks.business import cases
from benchmarks.datasets import spider
from benchmarks.fitting.log_linear import CandidateList, ListwiseProblem, logistic_regression
from benchmarks.harness import Run, is_held_out
from benchmarks.metrics.execution import Reference, same_result_or_ranked
from sense_runtime.artifacts.database import QueryResult
from sense_runtime.artifacts.stores import Stores
from sense_runtime.engine.pack import leased_build
from sense_runtime.errors import SenseError
from sense_runtime.sql.english.answer import MAX_PLANS
from sense_runtime.sql.english.confidence import try_plans
from sense_runtime.sql.english.linking.linker import link
from sense_runtime.sql.english.planner import plan
from sense_runtime.sql.english.scorer import Scorer, fitted_scorer
from sense_runtime.sql.schema import schema_of

_PRIOR = Path(__file__).with_name("sql_prior.json")
_CANDIDATES = 16
_BEAM_WIDTH = 40
_FOLDS = 3
_PENALTY = 3.0
# Larger databases take long to run every candidate on.
_MAX_SPIDER_ROWS = 60_000
# What a question counts for, against one of Spider's. Where no candidate is right, Spider's reference often is not.
_UNDECLARED = 2.0
_DEFINED = 1.0
_UNREACHED = 0.3
_CLAUSES = frozenset(("count", "sum", "avg", "min", "max", "limit", "having"))


@dataclass(frozen=True)
class Example:
    text: str
    reference: str
    accepts: Callable[[str, QueryResult], bool]
    is_telling: bool = True
    """False if its reference gives nothing, as many wrong queries do too."""


class Database(NamedTuple):
    name: str
    stores: Stores
    examples: Sequence[Example]
    importance: float
    unreached_importance: float


class Judged(NamedTuple):
    features: dict[str, float]
    is_right: bool
    importance: float


def fit(run: Run) -> dict[str, Any]:
    lists = [one for database in _databases(run) for one in candidate_lists(database)]
    scorer, held_out = fit_scorers(lists)
    return with_confidence(scorer, [one for base in _databases(run) for one in judged(base, held_out[base.name])])


def candidate_lists(database: Database) -> Iterator[tuple[CandidateList, float]]:
    """For each question, with what it counts for."""
    stores = database.stores
    telling_words = _CLAUSES | {
        column.name.lower()
        for table in stores.catalog.tables
        for column in table.columns
        if column.name not in table.primary_key and not any(column.name in key.columns for key in table.foreign_keys)
    }

    def words_of(sql: str) -> set[str]:
        return set(re.findall(r"\w+", re.sub(r" AS \w+", "", sql).lower())) & telling_words

    for example in filter(lambda one: one.is_telling, database.examples):
        plans = plan(link(stores, example.text), fitted_scorer(), _CANDIDATES, _BEAM_WIDTH)
        # Of the queries with the right rows, those less like the reference have them by chance, and are left out.
        distances = {
            place: len(words_of(one.statement.sql) ^ words_of(example.reference))
            for place, one in enumerate(plans)
            if _is_right(stores, example, one.statement.sql)
        }
        kept = [at for at in range(len(plans)) if at not in distances or distances[at] == min(distances.values())]
        options = CandidateList(database.name, [plans[at].features for at in kept], [at in distances for at in kept])
        yield options, database.importance if distances else database.unreached_importance


def fit_scorers(lists: Sequence[tuple[CandidateList, float]]) -> tuple[Scorer, dict[str, Scorer]]:
    """One from all the lists, and for each database one that has not seen it."""
    problem = ListwiseProblem([options for options, _ in lists], json.loads(_PRIOR.read_bytes()))
    importance = np.array([weight for _, weight in lists])
    folds = {name: place % _FOLDS for place, name in enumerate(dict.fromkeys(one.group for one, _ in lists))}
    fold_of = np.array([folds[options.group] for options, _ in lists])
    whole, *partial_fits = (
        Scorer(*problem.fit(importance * (fold_of != fold), _PENALTY), {}, fitted_scorer().threshold)
        for fold in (-1, *range(_FOLDS))
    )
    return whole, {name: partial_fits[fold] for name, fold in folds.items()}


def judged(database: Database, scorer: Scorer) -> Iterator[Judged]:
    """The best query for each question that has one."""
    stores = database.stores
    for example in database.examples:
        if plans := plan(link(stores, example.text), scorer, MAX_PLANS):
            with suppress(SenseError):
                trial = try_plans(stores.database, schema_of(stores), plans, scorer)
                yield Judged(trial.features, example.accepts(plans[0].statement.sql, trial.result), database.importance)


def with_confidence(scorer: Scorer, trials: Sequence[Judged]) -> dict[str, Any]:
    features, labels, importance = zip(*trials, strict=True)
    confidence = logistic_regression(features, labels, np.array(importance))
    return {
        "threshold": scorer.threshold,
        "confidence": {name: round(weight, 2) for name, weight in confidence.items()},
        "unattested": scorer.unattested,
        "weights": scorer.weights,
    }


def _is_right(stores: Stores, example: Example, sql: str) -> bool:
    try:
        return example.accepts(sql, stores.database.query(sql))
    except SenseError:
        return False


def _databases(run: Run) -> Iterator[Database]:
    for name in run.sliced(business.TUNING, 1):
        for importance, semantics in ((_UNDECLARED, {}), (_DEFINED, {"semantics": business.definitions(name)})):
            with TemporaryDirectory() as folder:
                files, sources, asked = cases.load(name, Path(folder), defined=bool(semantics))
                with run.pack("fitting", files, sources=sources, **semantics) as engine, leased_build(engine) as build:
                    yield Database(name, build.stores, business_examples(asked), importance, importance)
    chosen = [one for one in spider.databases() if not is_held_out(one.name) and one.rows <= _MAX_SPIDER_ROWS]
    for database in run.sliced(chosen, 2):
        parts, sources = spider.pack_parts([database])
        examples = spider_examples((one.text, one.sql, database.reference(one)) for one in database.questions)
        with run.pack("fitting", parts, sources=sources) as engine, leased_build(engine) as build:
            yield Database(database.name, build.stores, examples, 1.0, _UNREACHED)


def business_examples(asked: Iterable[cases.Case]) -> list[Example]:
    def accepts(case: cases.Case, _sql: str, result: QueryResult) -> bool:
        return not result.truncated and case.accepts(result.rows)

    return [Example(case.text, "".join(case.sql[:1]), partial(accepts, case)) for case in asked]


def spider_examples(asked: Iterable[tuple[str, str, Reference | None]]) -> list[Example]:
    def accepts(reference: Reference, sql: str, result: QueryResult) -> bool:
        return not result.truncated and same_result_or_ranked(reference, sql, result.rows, len(result.columns))

    return [
        Example(
            text, sql, partial(accepts, reference), any(one not in (None, 0) for row in reference.rows for one in row)
        )
        for text, sql, reference in asked
        if reference
    ]
