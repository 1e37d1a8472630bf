"""Tables, a graph and text in one pack: evidence, routing, and how much the evidence depends on settings."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from statistics import fmean
from typing import TypeVar

from benchmarks.datasets import metaqa, spider
from benchmarks.datasets.mixed import EACH_HALF, EACH_KIND, KINDS, MIN_QUESTIONS, ROWS, mixture
from benchmarks.harness import Run, Score, Suite, is_held_out
from benchmarks.metrics.evidence import RECALL, UNSCORED, context_from, every_system, note_once, try_call
from benchmarks.suites.text import CREDITS
from sense_pipelines.build.benchmarking import baselines_for, scratch_build, with_sweep_setting
from sense_runtime import Engine
from sense_runtime.evaluation.runner import evidence_recall
from sense_runtime.evaluation.sweep import GridPoint
from sense_runtime.evaluation.systems import SENSE, BaselineSystems, RetrievedContext, evidence_in, sense
from sense_runtime.evaluation.targets import Target

K = TypeVar("K")

_TOKENS = 1_000
_ROUTED = "a right tool is in route"
_RAN = "tools run"
_SPREAD = "spread"
_NAIVE = "naive"
# Each tool, and its argument that takes the question.
_TOOLS = {"nl2sql": "question", "knowledge_graph": "question", "vector_search": "query"}
_CHUNK_SIZES = (100, 200)
_TOP_KS = (1, 3, 10)
_SLICE_SETTINGS = ((200, 1), (200, 10))
_CREDIT = f"{spider.CREDIT} {metaqa.CREDIT} {CREDITS['2wiki']}"


def spreads(recalls: Mapping[K, Sequence[float]]) -> list[float]:
    """Each case's recall at the setting with the best mean, less that at the worst. Their mean is the spread."""
    worst, best = (pick(recalls.values(), key=fmean) for pick in (min, max))
    return [high - low for high, low in zip(best, worst, strict=True)]


def _own_evidence(run: Run, engine: Engine, tool: str, question: str) -> RetrievedContext:
    if not (result := try_call(run, engine, tool, {_TOOLS[tool]: question, "budget": _TOKENS})):
        return RetrievedContext("", "")
    hits = [hit for hit in result.data.get("hits", []) if hit["text"]]
    evidence = evidence_in(result.text.replace(result.data.get("sql") or "", ""), hits, result.data["notes"])
    return RetrievedContext(result.text, evidence, tuple(f"{hit['source']}:{hit['document']}" for hit in hits))


def _right_tools(run: Run, engine: Engine, target: Target) -> set[str]:
    contexts = {tool: _own_evidence(run, engine, tool, target.question) for tool in _TOOLS}
    return {tool for tool, context in contexts.items() if evidence_recall(target, context)[0] == 1}


def _mixed(run: Run) -> Iterator[Score]:
    pack_file, cases = mixture(run)
    scores = []
    with scratch_build(pack_file, run.progress) as engine:
        systems = every_system(run, engine)
        for case, held_out in run.each("asking", cases, lambda case: case.split_by):
            for name, system in systems.items():
                context = context_from(run, system, case.target.question, _TOKENS)
                values = dict.fromkeys((RECALL, f"{case.kind} recall"), evidence_recall(case.target, context)[0])
                if name == SENSE:
                    # A call that failed does not say what it ran, so it is charged for every tool.
                    values[_RAN] = len(context.ran or _TOOLS)
                    if right := _right_tools(run, engine, case.target):
                        values[_ROUTED] = not right.isdisjoint(context.route)
                scores += [Score(case.id, held_out, name, metric, value) for metric, value in values.items()]
    # The order of the table's columns should not depend on the shuffle.
    columns = [RECALL, *(f"{kind} recall" for kind in KINDS), _ROUTED, _RAN]
    yield from sorted(scores, key=lambda score: columns.index(score.metric))


def _sweep(run: Run) -> Iterator[Score]:
    pack_file, cases = mixture(run)
    recalls: dict[tuple[str, bool], dict[GridPoint, list[float]]] = {}
    rivals: dict[int, BaselineSystems] = {}
    for size, k in _SLICE_SETTINGS if run.is_slice else product(_CHUNK_SIZES, _TOP_KS):
        with scratch_build(with_sweep_setting(pack_file, size, k), run.progress) as engine:
            if size not in rivals:
                rivals = {size: baselines_for(engine, size, run.progress)}
            for note in rivals[size].notes:
                note_once(run, note)
            systems = {SENSE: sense(engine), _NAIVE: rivals[size].systems(k)[_NAIVE]}
            for case, held_out in run.each("asking", cases, lambda case: case.split_by):
                for name, system in systems.items():
                    recall, _ = evidence_recall(case.target, context_from(run, system, case.target.question, _TOKENS))
                    recalls.setdefault((name, held_out), {}).setdefault((size, k), []).append(recall)
                    yield Score(case.id, held_out, name, f"recall at {size} tokens, k {k}", recall)
    for (name, held_out), grid in recalls.items():
        half = [case for case in cases if is_held_out(case.split_by) == held_out]
        for case, spread in zip(half, spreads(grid), strict=True):
            yield Score(case.id, held_out, name, _SPREAD, spread)


SUITES = (
    Suite(
        "mixed",
        f"One pack of the MetaQA graph with its cues, the 2wiki passages and {2 * EACH_HALF} Spider databases: by "
        f"name, the first {EACH_HALF} of each half with {ROWS[0]} to {ROWS[-1]} rows, {MIN_QUESTIONS} questions or "
        f"more, and no table name of an earlier choice. {EACH_KIND} evenly spread questions of each kind are shuffled "
        f"and put to ask at {_TOKENS:,} tokens. The facts are the reference result's values, the graph's answers, or "
        f"the supporting passages. {UNSCORED} A tool is right when, called directly at that budget, it shows every "
        "fact; routing is scored on the questions where some tool is right.",
        _CREDIT,
        _mixed,
        {(SENSE, RECALL): 0.93, (SENSE, _ROUTED): 0.95, (SENSE, _RAN): 1.6},
        frozenset({_RAN}),
    ),
    Suite(
        "mixed-sweep",
        "The mixed suite's pack and questions, with each chunk size and top-k applied to both Sense and naive "
        "retrieval. Top-k does not cut Sense's rows, paths or a likely chain of passages; the budget does. "
        "The spread is the best setting's mean evidence recall less the worst's, found within each half.",
        _CREDIT,
        _sweep,
        {(SENSE, "recall at 200 tokens, k 1"): 0.9, (SENSE, "recall at 200 tokens, k 10"): 0.93},
        frozenset({_SPREAD}),
    ),
)
