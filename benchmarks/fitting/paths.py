"""Fits the graph planner's weights on the tuning graphs and on the tuning half of MetaQA.

Each round lists the planner's best paths with the last round's weights, and then maximizes the likelihood of the right
ones. A question is also put with its last relation taken out of the graph, where the right choice is no path.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from benchmarks import graphs
from benchmarks.datasets import metaqa
from benchmarks.fitting.likelihood import Decision, maximize
from benchmarks.fitting.log_linear import logistic_regression
from benchmarks.harness import Run, is_held_out
from benchmarks.metrics.evidence import spread_evenly
from sense_runtime import Engine
from sense_runtime.engine.pack import leased_build
from sense_runtime.graph.answer import planner_of
from sense_runtime.graph.planner.confidence import Candidate
from sense_runtime.graph.planner.plan import Planner
from sense_runtime.graph.planner.vocabulary import Vocabulary
from sense_runtime.graph.planner.weights import CONFIDENCE, RANKING_WEIGHTS, total
from sense_runtime.graph.store.adjacency import Adjacency, Ids
from sense_runtime.graph.store.model import BACKWARD, EdgePattern
from sense_runtime.graph.store.reader import Graph
from sense_runtime.pack.model import GraphSettings
from sense_runtime.retrieval.linear_model import Choice, Weights

_ROUNDS = 2
# Under 1, this strengthens the penalty on large weights.
_IMPORTANCE = 0.2
_METAQA_EACH = 240
# Of every so many questions, one is also put without its last relation, one without its last edges, and one with no
# embedder.
_EVERY = 6


@dataclass(frozen=True)
class Example:
    planner: Planner
    text: str
    answers: frozenset[str]
    relations: tuple[str, ...] = ()
    """If given, the right path has these relations, and any condition that the question has."""
    weight: float = 1.0


def fit(run: Run) -> dict[str, Weights]:
    weights, decisions = RANKING_WEIGHTS, list[Decision]()
    with ExitStack() as stack:
        every = examples(run, stack)

        def planned(merge: bool) -> Iterator[tuple[Example, Sequence[Candidate]]]:
            with run.progress.task("planning", len(every), "questions") as advance:
                for example in every:
                    yield example, replace(example.planner, weights=weights).plan(example.text, merge).candidates
                    advance(1)

        for _ in range(_ROUNDS):
            decisions += (one for pair in planned(merge=False) for one in decision(*pair, weights))
            weights = maximize(decisions, weights)
        return {"ranking": weights, "confidence": fit_confidence(list(planned(merge=True)))}


def fit_confidence(planned: Sequence[tuple[Example, Sequence[Candidate]]]) -> Weights:
    best = [(example, listed[0]) for example, listed in planned if listed and listed[0].is_whole]
    labels, importance = [is_right(*pair) for pair in best], np.array([example.weight for example, _ in best])
    found = logistic_regression([one.features for _, one in best], labels, importance)
    return {name: round(found[name], 2) for name in CONFIDENCE}


def examples(run: Run, stack: ExitStack) -> list[Example]:
    def opened(engine: Engine) -> Planner:
        return planner_of(stack.enter_context(leased_build(engine)).stores)

    found: list[Example] = []
    for name in graphs.TUNING:
        planner = opened(stack.enter_context(graphs.pack(run, name)))
        for number, question in enumerate(graphs.questions(name)):
            found += _variants(Example(planner, question.text, question.answers, question.relations), number)
    asked = [one for hops in metaqa.HOPS for one in spread_evenly(metaqa.questions(hops), _METAQA_EACH)]
    for pack in metaqa.packs(run, metaqa.triples()):
        planner = opened(stack.enter_context(pack))
        tuning = (one for one in asked if not is_held_out(one.id))
        found += [Example(planner, one.text, frozenset(one.answers), weight=0.5) for one in tuning]
    return found


def decision(example: Example, listed: Sequence[Candidate], weights: Weights) -> Iterator[Decision]:
    if any(right := [is_right(example, one) for one in listed]):
        rows = [total(*one.parse.features) for one in listed]
        features = {name: np.array([row.get(name, 0.0) for row in rows], np.float32) for name in weights}
        yield Decision(Choice(np.arange(len(rows)), features, ()), np.array(right), _IMPORTANCE * example.weight)


def is_right(example: Example, candidate: Candidate) -> bool:
    route = candidate.parse.route
    labels = tuple(str(pattern.label) for pattern in route.patterns)
    if not example.answers or not route.start.nodes:
        return labels == example.relations
    names = set(example.planner.graph.nodes["name"].take(candidate.ends).to_pylist())
    is_alike = len(names & example.answers) >= 0.6 * len(names | example.answers)
    same_relations = [one.removeprefix(BACKWARD) for one in labels] == [
        one.removeprefix(BACKWARD) for one in example.relations
    ]
    return is_alike and (same_relations or not example.relations or len(route.mentions) > 1)


def _variants(example: Example, number: int) -> Iterator[Example]:
    yield example if example.answers else replace(example, weight=2.0)
    if number % 2:
        unaided = Vocabulary(example.planner.graph.summary, GraphSettings(), use_thesaurus=False)
        yield replace(example, planner=replace(example.planner, known=unaided), weight=2.0)
    planner, last = example.planner, example.relations[-1].removeprefix(BACKWARD) if example.relations else ""
    if last and number % _EVERY == 0:
        summary = planner.graph.summary
        relations = {name: one for name, one in summary.relations.items() if name != last}
        known = Vocabulary(summary.model_copy(update={"relations": relations}), GraphSettings())
        yield Example(replace(planner, known=known), example.text, frozenset(), weight=0.15)
    elif last and number % _EVERY == 1 and example.relations.count(example.relations[-1]) == 1:
        yield replace(
            example,
            planner=replace(planner, graph=_without(planner.graph, example.relations[-1])),
            answers=frozenset(),
            weight=0.5,
        )
    elif number % _EVERY == 2:
        yield replace(example, planner=replace(planner, near=None), weight=0.5)


def _without(graph: Graph, label: str) -> Graph:
    """The graph as the planner would see it if no edge with this label left the nodes on the path."""

    class Reduced(Adjacency):
        def __init__(self) -> None:
            vars(self).update(vars(graph.adjacency))

        def patterns(self, nodes: Ids) -> dict[EdgePattern, int]:
            return {one: count for one, count in super().patterns(nodes).items() if str(one.label) != label}

        def reach(self, nodes: Ids, patterns: Sequence[EdgePattern], limit: int | None = None) -> Ids:
            return nodes[:0] if str(patterns[0].label) == label else super().reach(nodes, patterns, limit)

    reduced = copy(graph)
    reduced.adjacency = Reduced()
    return reduced
