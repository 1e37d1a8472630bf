"""Navigation: five types of task, on a generated corpus and on Wikipedia articles."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from benchmarks.harness import Run, Score, Suite
from benchmarks.metrics.ranking import Ranker, baseline_rankers, distinct
from benchmarks.navigation import synthetic, wikispeedia
from benchmarks.navigation.corpus import LinkedCorpus
from benchmarks.navigation.metrics import HEADLINES, OVERALL, measure
from benchmarks.navigation.navigator import navigate
from benchmarks.navigation.tasks import Task
from sense_runtime import Engine
from sense_runtime.evaluation.systems import SENSE

# Passages asked for, so that ten distinct articles remain when the best ones match in most of their passages.
_DEPTH = 100
_SLICE_TASKS = 10
_SLICE_WORDS = 80


def rankers(run: Run, engine: Engine) -> dict[str, Ranker]:
    """Each sees only the question, and is scored on its first ten distinct documents."""

    def search(question: str) -> list[str]:
        return distinct(hit["document"] for hit in engine.search(question, k=_DEPTH).data["hits"])

    ours: dict[str, Ranker] = {SENSE: partial(navigate, engine, depth=_DEPTH), f"{SENSE}, search alone": search}
    return {**ours, **baseline_rankers(run.rivals(engine).baselines, depth=_DEPTH)}


def _scores(run: Run, name: str, corpus: LinkedCorpus, tasks: Sequence[Task], **pack_json: Any) -> Iterator[Score]:
    asked = [task for type_ in HEADLINES for task in run.sliced([t for t in tasks if t.type == type_], _SLICE_TASKS)]
    sources = {"items": {"type": "records", "path": "items.jsonl"}}
    overall = []
    with run.pack(name, {"items.jsonl": corpus.records()}, sources=sources, **pack_json) as engine:
        systems = rankers(run, engine)
        for task, held_out in run.each("asking", asked, lambda task: task.id):
            for system, rank in systems.items():
                for metric, value in measure(corpus, task, rank(task.question)).items():
                    yield Score(task.id, held_out, system, f"{task.type} {metric}", value)
                    if metric in OVERALL:
                        overall.append(Score(task.id, held_out, system, f"overall {metric}", value))
    yield from overall


def _synthetic(run: Run) -> Iterator[Score]:
    return _scores(run, "synthetic", *synthetic.load(), embedder={"provider": "hash"})


def _wikispeedia(run: Run) -> Iterator[Score]:
    return _scores(run, "wikispeedia", *wikispeedia.load(_SLICE_WORDS if run.is_slice else wikispeedia.WORDS))


def _floors(*floors: float) -> dict[tuple[str, str], float]:
    return {(SENSE, f"overall {metric}"): floor for metric, floor in zip(OVERALL, floors, strict=True)}


_SCORING = (
    "Sense is a navigator with no model, which makes the calls that sense_suggest gives it; search alone is "
    "vector_search. Each system's first ten distinct documents are scored. The headline metrics are "
    f"{', '.join(f'{type_} {metric}' for type_, metric in HEADLINES.items())}."
)

SUITES = (
    Suite(
        "synthetic",
        "1,000 generated items in 50 subjects of five domains, with planted references and bridges. The hash embedder "
        f"barely tells one rare name from another, so hybrid is the baseline to beat here. {_SCORING}",
        "generated from a seed by benchmarks/navigation/generator.py.",
        _synthetic,
        _floors(0.63, 1.4, 2.2),
    ),
    Suite(
        "wikispeedia",
        f"The first {wikispeedia.WORDS:,} words or so of 240 Wikipedia articles in 12 subjects. Tasks are generated "
        "from the categories and links of the whole articles, which the pack does not hold, so some answers are not "
        f"in its text. {_SCORING}",
        "Wikispeedia, West and Leskovec 2012; West, Pineau and Precup 2009 (text by Wikipedia's authors, GFDL).",
        _wikispeedia,
        _floors(0.45, 0.65, 1.95),
    ),
)
