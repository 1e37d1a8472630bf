"""Fits the models behind `status` on the tuning packs of the refusals suite, with two embedders.

Each is a logistic regression, whose bias is then moved so that it turns away a set share of answerable questions.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.datasets.refusals import ANSWERABLE, FOREIGN, NEAR_MISS, SUBJECTS, TUNING, Case, refusal_set
from benchmarks.fitting.log_linear import logistic_regression
from benchmarks.harness import MINILM, Run
from sense_runtime.artifacts.stores import Stores
from sense_runtime.engine.pack import leased_build
from sense_runtime.retrieval.linear_model import Weights, linear_score
from sense_runtime.retrieval.pipeline import ALL_STAGES, search
from sense_runtime.sql.english.answer import answer
from sense_runtime.sql.english.linking.linker import link
from sense_runtime.sql.english.relevance import excerpt, relatedness_features

_ALSO_WITH_MINILM = ("cookbook-code", "tatqa")
_REFUSED = 0.01
# Of the questions that get no query. Their rows may still be found by keyword.
_REFUSED_BY_TABLES = 0.03
_DOUBTED = 0.17
# The features run from 0 to 1, so unscaled, the penalty on the weights would be too strong.
_IMPORTANCE = 5.0


class Example(NamedTuple):
    pack: str
    kind: str
    features: Mapping[str, float]
    is_shown: bool = True
    lacks_name: bool = False


def fit(run: Run) -> dict[str, Weights]:
    return fit_models(list(examples(run, TUNING)))


def fit_models(every: Sequence[Example]) -> dict[str, Weights]:
    tables = [one for one in every if SUBJECTS[one.pack] == "business" and not one.is_shown]
    texts = [one for one in every if SUBJECTS[one.pack] != "business"]
    judged = [one for one in texts if one.is_shown or one.kind != ANSWERABLE]
    return {
        "related": _model(texts, FOREIGN, _REFUSED),
        "covered": _model([one for one in judged if not one.lacks_name], NEAR_MISS, _DOUBTED),
        "tables": _model(tables, FOREIGN, _REFUSED_BY_TABLES),
    }


def examples(run: Run, names: Sequence[str]) -> Iterator[Example]:
    for name in names:
        found = refusal_set(name)
        for suffix, embedder in [("", found.embedder), *[("-minilm", MINILM)] * (name in _ALSO_WITH_MINILM)]:
            with (
                run.pack(f"refusals-{name}{suffix}", found.files, sources=found.sources, embedder=embedder) as engine,
                leased_build(engine) as build,
                run.progress.task("asking", len(found.cases), "questions") as advance,
            ):
                for case in found.cases:
                    yield _example(name, build.stores, case)
                    advance(1)


def _example(pack: str, stores: Stores, case: Case) -> Example:
    if SUBJECTS[pack] == "business":
        shown = excerpt(linking := link(stores, case.text), ())
        central = [table.id for table in shown.tables[: shown.central]]
        has_query = answer(stores, case.text, routed=False).found.result is not None
        return Example(pack, case.kind, relatedness_features(stores, linking, central), has_query)
    result = search(stores, case.text, 10, ALL_STAGES)
    assert result.verdict is not None
    is_shown = case.is_evidence is not None and any(case.is_evidence(hit.passage) for hit in result.hits)
    return Example(pack, case.kind, result.verdict.features, is_shown, bool(result.verdict.absent))


def _model(every: Sequence[Example], against: str, turned_away: float) -> Weights:
    chosen = [one for one in every if one.kind in (ANSWERABLE, against)]
    labels = [one.kind == ANSWERABLE for one in chosen]
    weights = logistic_regression([one.features for one in chosen], labels, np.full(len(chosen), _IMPORTANCE))
    scores = [linear_score(one.features, weights) for one in chosen if one.kind == ANSWERABLE]
    weights["bias"] -= float(np.quantile(scores, turned_away))
    return {name: round(weight, 2) for name, weight in weights.items()}
