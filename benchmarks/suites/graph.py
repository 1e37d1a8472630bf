"""Questions to graph paths: on MetaQA, on small graphs in everyday words, and on a company's graph in RDF."""

from collections.abc import Collection, Iterator, Sequence

from benchmarks import graphs
from benchmarks.datasets import ck25, metaqa
from benchmarks.datasets.metaqa import Question
from benchmarks.harness import Run, Score, Suite
from benchmarks.metrics.evidence import RECALL, context_from, spread_evenly, try_call
from sense_runtime import Engine, Result
from sense_runtime.evaluation.recall import missing_facts
from sense_runtime.evaluation.systems import SENSE, sense
from sense_runtime.limits import DEFAULT_BUDGET, Limit

_NO_CUES = f"{SENSE}, no cues"
_TOKENS = 500
_KINDS = {
    "one": "one-step",
    "two": "two-step",
    "three": "three-step",
    "condition": "several names",
    "count": "count",
    "most": "the most",
}
_SHOWN = "two-step, an answer shown"
_WRONG = "found, but wrong"
_ANSWERED, _FOUND_ANYWAY = "unanswerable, but has answers", "unanswerable, but found"
_IN_CONTEXT = "whole answer in context"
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
    for system, pack in zip((SENSE, _NO_CUES), metaqa.packs(run, graph), strict=True):
        with pack as engine:
            yield from _scores(run, engine, system, questions)


def _scores(run: Run, engine: Engine, system: str, questions: Sequence[Question]) -> Iterator[Score]:
    for question, held_out in run.each("asking", questions, lambda question: question.id):
        arguments = {"question": question.text, "budget": Limit.BUDGET_TOKENS.get()}
        result = try_call(run, engine, "knowledge_graph", arguments)
        answers = result.data["answers"] if result else []
        for metric, measure in (("hits@1", hit_at_1), ("F1", f1)):
            yield Score(
                question.id, held_out, system, f"{question.hops}-hop {metric}", measure(answers, question.answers)
            )


def _everyday(run: Run) -> Iterator[Score]:
    names = graphs.TUNING if run.tuning else (*graphs.TUNING, *graphs.HELD_OUT)
    for name in run.sliced(names, 2):
        questions = graphs.questions(name)
        with (
            graphs.pack(run, name) as engine,
            run.progress.task("asking", len(questions), "questions") as advance,
        ):
            for question in questions:
                result = engine.call("knowledge_graph", {"question": question.text, "budget": _TOKENS})
                for metric, value in _everyday_scores(question, result).items():
                    yield Score(question.id, name in graphs.HELD_OUT, SENSE, metric, value)
                advance(1)


def _everyday_scores(question: graphs.Question, result: Result) -> dict[str, float]:
    answers, is_found = result.data["answers"], result.data["status"] == "found"
    if not question.answers:
        return {_ANSWERED: bool(answers), _FOUND_ANYWAY: is_found}
    hit = hit_at_1(answers, question.answers)
    if question.kind == "count":
        hit = result.data.get("count") == len(question.answers)
    scores = {f"{_KINDS[question.kind]} hits@1": hit, "found": is_found, _WRONG: is_found and not hit}
    if question.kind == "two":
        scores[_SHOWN] = len(missing_facts(question.answers, result.text)) < len(question.answers)
    return scores


def _ck25(run: Run) -> Iterator[Score]:
    with run.pack("ck25", {ck25.FILE: ck25.graph_file()}, sources=ck25.SOURCES) as engine:
        systems = {SENSE: sense(engine), "hybrid": run.rivals(engine).systems()["hybrid"]}
        for question, held_out in run.each("asking", ck25.questions(), lambda question: question.id):
            for name, system in systems.items():
                share = question.share_in(context_from(run, system, question.text, DEFAULT_BUDGET).evidence)
                yield Score(question.id, held_out, name, _IN_CONTEXT, share == 1)
                yield Score(question.id, held_out, name, RECALL, share)


SUITES = (
    Suite(
        "metaqa",
        f"A graph of 133,582 triples, and {_EACH} evenly spread questions for each of one, two and three hops, put to "
        "knowledge_graph without the brackets round their entity. The pack has node types that follow from the "
        "relations, and a few model-written cue words for each relation; with no cues it has neither. A neighbourhood "
        "is not an answer, and scores 0. The planner's weights are fitted partly on the tuning half, whose "
        "templates the held-out half shares, and its thesaurus has the everyday words of film among those of many "
        "other fields.",
        metaqa.CREDIT,
        _metaqa,
        {(SENSE, f"{hops}-hop {metric}"): 0.93 for hops in (1, 2, 3) for metric in ("hits@1", "F1")}
        | {(_NO_CUES, f"{hops}-hop hits@1"): floor for hops, floor in ((1, 0.85), (2, 0.85), (3, 0.7))},
    ),
    Suite(
        "graphs",
        f"{len(graphs.TUNING) + len(graphs.HELD_OUT)} small graphs on unrelated subjects, five of them without node "
        f"types and none with cues, and about 90 questions on each, put to knowledge_graph at {_TOKENS} tokens. The "
        f"weights are fitted on {len(graphs.TUNING)} graphs. The other {len(graphs.HELD_OUT)} are the held-out half: "
        "their questions were written apart from the planner and were not read. A count is right if its number is. "
        "Unanswerable questions mostly follow a real relation and then need one that the graph lacks.",
        "The graphs and the questions are model-written.",
        _everyday,
        {(SENSE, "two-step hits@1"): 0.75, (SENSE, _SHOWN): 0.9, (SENSE, _FOUND_ANYWAY): 0.1},
        frozenset({_ANSWERED, _FOUND_ANYWAY, _WRONG}),
    ),
    Suite(
        "ck25",
        f"A company's graph, loaded from its Turtle with nothing declared. Its 50 questions are put to ask at "
        f"{DEFAULT_BUDGET:,} tokens, and the answer is every value of the reference SPARQL's result. A resource counts "
        "by its label or its name, and a number by its value. A yes needs one of the things that make it true, and a "
        "no counts as missed. No weight was fitted on it, but the RDF reader was developed with it in view.",
        ck25.CREDIT,
        _ck25,
        {(SENSE, _IN_CONTEXT): 0.4},
    ),
)
