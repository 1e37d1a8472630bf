"""Questions to graph paths on MetaQA."""

from collections.abc import Collection, Iterator, Sequence

from benchmarks.datasets import metaqa
from benchmarks.datasets.metaqa import Question
from benchmarks.harness import Run, Score, Suite
from benchmarks.metrics.evidence import spread_evenly, try_call
from sense_runtime import Engine
from sense_runtime.evaluation.systems import SENSE
from sense_runtime.limits import Limit

_NO_CUES = f"{SENSE}, no cues"
_EACH = 600
_SLICE_EACH = 30


def hit_at_1(answers: Sequence[str], expected: Collection[str]) -> float:
    return float(bool(answers) and answers[0] in expected)


def f1(answers: Collection[str], expected: Collection[str]) -> float:
    given, wanted = set(answers), set(expected)
    return 2 * len(given & wanted) / (len(given) + len(wanted))


def _metaqa(run: Run) -> Iterator[Score]:
    count = _SLICE_EACH if run.is_slice else _EACH
    questions = [question for hops in metaqa.HOPS for question in spread_evenly(metaqa.questions(hops), count)]
    graph = metaqa.around(metaqa.triples(), questions) if run.is_slice else metaqa.triples()
    typed, bare = ({metaqa.FILE: metaqa.as_csv(graph, typed=typed)} for typed in (True, False))
    with run.pack("metaqa", typed, sources=metaqa.SOURCES, graph=metaqa.cues(graph)) as engine:
        yield from _scores(run, engine, SENSE, questions)
    with run.pack("metaqa-bare", bare, sources=metaqa.SOURCES) as engine:
        yield from _scores(run, engine, _NO_CUES, [question for question in questions if question.hops == 1])


def _scores(run: Run, engine: Engine, system: str, questions: Sequence[Question]) -> Iterator[Score]:
    for question, held_out in run.each("asking", questions, lambda question: question.id):
        arguments = {"question": question.text, "budget": Limit.BUDGET_TOKENS.get()}
        result = try_call(run, engine, "knowledge_graph", arguments)
        answers = result.data["answers"] if result else []
        for metric, measure in (("hits@1", hit_at_1), ("F1", f1)):
            yield Score(
                question.id, held_out, system, f"{question.hops}-hop {metric}", measure(answers, question.answers)
            )


SUITES = (
    Suite(
        "metaqa",
        f"A graph of 133,582 triples, and {_EACH} evenly spread questions for each of one, two and three hops, put to "
        "knowledge_graph without the brackets round their entity. The pack has node types that follow from the "
        "relations, and a few model-written cue words for each relation; with no cues it has neither. A neighbourhood "
        "is not an answer, and scores 0.",
        metaqa.CREDIT,
        _metaqa,
        {(SENSE, f"{hops}-hop {metric}"): 0.93 for hops in (1, 2, 3) for metric in ("hits@1", "F1")}
        | {(_NO_CUES, "1-hop hits@1"): 0.75},
    ),
)
