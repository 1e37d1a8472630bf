"""Whether `ask` knows what it does not know: its status on answerable questions, near misses and foreign ones."""

from collections.abc import Iterator

from benchmarks.datasets.refusals import ANSWERABLE, FOREIGN, HELD_OUT, TUNING, Case, refusal_set
from benchmarks.harness import MINILM, Run, Score, Suite
from sense_runtime import Engine
from sense_runtime.engine.pack import leased_build
from sense_runtime.evaluation.systems import SENSE
from sense_runtime.retrieval.corpus import base_corpus

_REFUSED, _NOT_FOUND = "foreign, not_found", "near miss, not found"
_FALSELY_REFUSED, _FOUND = "answerable, not_found", "evidence shown, found"
_ALSO_WITH_MINILM = ("cookbook-docs", "financebench")
_SLICE_PACKS, _SLICE_QUESTIONS = ("cookbook-docs", "hotel"), 60


def _refusals(run: Run) -> Iterator[Score]:
    for name in _SLICE_PACKS if run.is_slice else TUNING if run.tuning else (*TUNING, *HELD_OUT):
        found = refusal_set(name)
        cases = run.sliced(found.cases, _SLICE_QUESTIONS)
        embedders = [("", SENSE, found.embedder), ("-minilm", f"{SENSE}, MiniLM", MINILM)]
        for suffix, system, embedder in embedders[: 1 + (name in _ALSO_WITH_MINILM and not run.is_slice)]:
            with (
                run.pack(f"refusals-{name}{suffix}", found.files, sources=found.sources, embedder=embedder) as engine,
                run.progress.task("asking", len(cases), "questions") as advance,
            ):
                for case in cases:
                    for metric, value in _scores(engine, case).items():
                        yield Score(f"{name}:{case.id}", name in HELD_OUT, system, metric, value)
                    advance(1)


def _scores(engine: Engine, case: Case) -> dict[str, bool]:
    data = engine.ask(case.text).data
    status = data["status"]
    if case.kind != ANSWERABLE:
        return {_REFUSED: status == "not_found"} if case.kind == FOREIGN else {_NOT_FOUND: status != "found"}
    with leased_build(engine) as build:
        corpus = build.stores.derived(base_corpus)
        shown = [corpus.passage(row) for cited in data["citations"] if (row := corpus.find(cited["id"])) is not None]
    is_shown = case.is_evidence is not None and any(map(case.is_evidence, shown))
    return {_FALSELY_REFUSED: status == "not_found"} | ({_FOUND: status == "found"} if is_shown else {})


SUITES = (
    Suite(
        "refusals",
        f"{len(TUNING) + len(HELD_OUT)} packs of documents or tables from the other suites, each asked its own "
        "questions and those of packs on other subjects, Spider's databases among them. For near misses, about a third "
        "of the documents asked about are left out, and the filings are asked about companies that they do not cover. "
        f"The status models are fitted on {', '.join(TUNING)}. The held-out half is {', '.join(HELD_OUT)}. "
        f"The MiniLM row has only {' and '.join(_ALSO_WITH_MINILM)}. Some questions on Spider's databases, such as how "
        "many customers there are, suit other databases too, and still count as foreign.",
        "The data sets of the other suites, with their credits.",
        _refusals,
        {(SENSE, _REFUSED): 0.85, (SENSE, _NOT_FOUND): 0.5, (SENSE, _FALSELY_REFUSED): 0.05, (SENSE, _FOUND): 0.7},
        frozenset({_FALSELY_REFUSED}),
    ),
)
