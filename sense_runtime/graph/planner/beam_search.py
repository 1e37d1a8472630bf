"""Beam search over the paths that leave a named entity, narrowed on the way by the question's other names."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.graph.planner.alignment import Aligner, Alignment, Link, strongest
from sense_runtime.graph.planner.entity_linking import Mention
from sense_runtime.graph.planner.weights import Features
from sense_runtime.graph.store.adjacency import Ids
from sense_runtime.graph.store.model import EdgeLabel, EdgePattern
from sense_runtime.graph.store.reader import Graph
from sense_runtime.limits import Limit
from sense_runtime.retrieval.linear_model import linear_score

_BEAM_WIDTH = 14
# A path this far behind the best, in log-odds, is not worth finishing.
_MARGIN = 8.0
_SHARING_DISTANCE = 3
# The share of a word's weight that it is expected to add, since the step that takes it has a cost.
_HOPE = 0.7
# The nodes of a level from which the next steps are found.
_SAMPLED_NODES = 2_000


class Step(NamedTuple):
    pattern: EdgePattern
    source: Mention | None = None
    """For a condition: the name that the edge comes from. The path stays where it is, at the edge's ends."""


class Route(NamedTuple):
    """A path query, whatever words it was aligned with."""

    start: Mention
    steps: tuple[Step, ...] = ()

    @property
    def patterns(self) -> list[EdgePattern]:
        return [step.pattern for step in self.steps if not step.source]

    @property
    def mentions(self) -> list[Mention]:
        return [self.start, *(step.source for step in self.steps if step.source)]

    @property
    def conditions(self) -> tuple[tuple[str, tuple[EdgeLabel, ...]], ...]:
        """Each as its name and its label."""
        return tuple((step.source.nodes[0].name, (step.pattern.label,)) for step in self.steps if step.source)

    @property
    def end_type(self) -> str:
        return (self.steps[-1].pattern.target_type or "") if self.steps else self.start.type


class Parse(NamedTuple):
    score: float
    route: Route
    alignments: tuple[Alignment, ...]
    """One for each step."""
    covered: range
    features: tuple[Features, ...]
    is_empty: bool = False
    has_returned: bool = False
    has_wordless: bool = False

    def plus(self, features: Features, aligner: Aligner) -> "Parse":
        return self._replace(
            features=(*self.features, features), score=self.score + linear_score(features, aligner.weights)
        )


class BeamSearch:
    def __init__(self, graph: Graph, aligner: Aligner, mentions: Sequence[Mention]) -> None:
        self._graph, self._aligner, self._mentions = graph, aligner, mentions
        self.nodes, self._leaving, self._possible = (
            cache(self._nodes),
            cache(self._support),
            cache(self._named_patterns),
        )
        form = aligner.form
        self._may_share = bool(aligner.sharing) or any(form.has(at, "otherness") for at in range(len(form.words)))
        # Where a question has only its question word left, that may still be worth a step.
        self._worth = {at: 0.01 for at in (form.wh_word,) if at is not None} | {
            at: _HOPE
            * aligner.weights["word" if aligner.known.has(form.words[at].text) or at in aligner.names else "guess"]
            for at in form.content - aligner.sharing
        }
        self._max_steps = Limit.GRAPH_STEPS.get()

    def parses(self, starts: Sequence[Mention]) -> list[Parse]:
        """The best parse of each route, the best first."""
        aligner, found = self._aligner, list[Parse]()
        beam = [Parse(0.0, Route(one), (), one.span, ()).plus(one.features, aligner) for one in starts]
        while beam:
            steps = [(parse, step) for parse in beam for step in self._next_steps(parse)]
            aligner.prepare({(step.pattern, _origin(parse.route, step)) for parse, step in steps})
            longer = _best_of_each(chain.from_iterable(self._extend(*pair) for pair in steps), by_words=True)
            whole = [parse for parse in longer if parse.route.patterns]
            found += map(self._finish, _best_of_each(whole[: 3 * _BEAM_WIDTH], by_words=True))
            floor = max((parse.score for parse in found), default=0) - _MARGIN
            # Words that are still ahead may yet be accounted for, but those that were passed over may not.
            hopes = [
                (parse.score + hope, parse)
                for parse in longer
                if (hope := self._hope(parse.covered, parse.has_returned))
            ]
            hopes.sort(key=lambda pair: -pair[0])
            beam = [parse for hope, parse in hopes[:_BEAM_WIDTH] if hope > floor]
        return _best_of_each(found, by_words=False)

    def focus_fit(self, parse: Parse) -> Link:
        """How the last step bears on what the question asks for, if no earlier step has taken those words."""
        steps = parse.route.steps
        last = max(number for number, step in enumerate(steps) if not step.source)
        links = self._aligner.links(steps[last].pattern, Route(parse.route.start, steps[:last]).end_type)
        earlier = parse.alignments[: last - _returns(parse.route.patterns)]
        taken = set(chain(*(one.words for one in earlier), *(mention.span for mention in parse.route.mentions)))
        return strongest(link for at in self._aligner.form.focus - taken if at in links for link in links[at][:2])

    def _hope(self, covered: range, has_returned: bool) -> float:
        """Roughly what further steps might add, or 0 if there is no more to read."""
        aligner = self._aligner
        ahead = sum(worth for at, worth in self._worth.items() if at not in covered)
        return ahead + (self._may_share and not has_returned) * aligner.weights["returns_else"]

    def _next_steps(self, parse: Parse) -> Iterator[Step]:
        route = parse.route
        leaving = self._leaving(route)
        if len(route.patterns) < self._max_steps:
            yield from map(Step, dict.fromkeys([*leaving, *self._possible(route.end_type)]))
        arriving = {pattern.label.reversed() for pattern in leaving}
        for other in self._mentions:
            if other.span.stop <= parse.covered.start or other.span.start >= parse.covered.stop:
                # In `built by Ann and Bo`, the second name has the relation of the first.
                is_joined = any(self._aligner.form.joins(other.span, one.span) for one in route.mentions)
                labels = [step.pattern.label for step in route.steps[-1:]]
                for pattern in (one for one in self._leaving(Route(other)) if not is_joined or one.label in labels):
                    if pattern.target_type == route.end_type and (route.end_type or pattern.label in arriving):
                        yield Step(pattern, other)

    def _named_patterns(self, origin: str) -> list[EdgePattern]:
        """A relation that the question names is tried even where no such edge leaves, since `none` is an answer."""
        found = []
        for name in self._aligner.named:
            relation = self._aligner.known.summary.relations[name]
            ends = (relation.subject_types, relation.object_types)
            found += [
                EdgePattern(EdgeLabel(name, back), to)
                for back in (False, True)
                if origin in ends[back]
                for to in ends[not back]
            ]
        return found

    def _extend(self, parse: Parse, step: Step) -> Iterator[Parse]:
        raise_if_cancelled()
        aligner, route = self._aligner, Route(parse.route.start, (*parse.route.steps, step))
        returns = not step.source and _returns(route.patterns)
        if step.source:
            is_empty = len(self.nodes(parse.route)) < _SAMPLED_NODES and not len(self.nodes(route))
            features = {**step.source.features, "condition": 1.0, "support": 1.0}
        else:
            features = {"support": self._leaving(parse.route).get(step.pattern, 0.0)}
            is_empty = not features["support"]
        is_shared = returns and self._may_share and not parse.has_returned and self._is_beside_sharing(parse)
        features |= {"empty": is_empty and not parse.is_empty, "returns": returns, "returns_else": is_shared}
        features["returns_same"] = is_shared and bool(aligner.sharing)
        before = parse.score + linear_score(features, aligner.weights)
        name = step.source.span if step.source else parse.covered
        for one in aligner.alignments(step.pattern, _origin(parse.route, step), parse.covered, name):
            is_wordless = bool(one.features.get("wordless")) and not (is_shared or step.source)
            is_idle = (is_wordless and parse.has_wordless) or (returns and not one.words and not is_shared)
            if not is_idle and (not is_empty or one.relation.match or (step.source and _is_parallel(route))):
                yield Parse(
                    before + one.score,
                    route,
                    (*parse.alignments, one),
                    one.covered,
                    (*parse.features, features, one.features),
                    parse.is_empty or is_empty,
                    parse.has_returned or returns,
                    is_wordless or (parse.has_wordless and not (step.source and _is_parallel(route) and one.words)),
                )

    def _is_beside_sharing(self, parse: Parse) -> bool:
        """Whether the last step is the one that a word such as `same` is about, if the question has such a word."""
        inner = parse.alignments[-2].covered if len(parse.alignments) > 1 else parse.route.start.span
        around = range(parse.covered.start - _SHARING_DISTANCE, parse.covered.stop + _SHARING_DISTANCE)
        return not self._aligner.sharing or any(at in around and at not in inner for at in self._aligner.sharing)

    def _finish(self, parse: Parse) -> Parse:
        """Add what the path earns by ending where it does."""
        aligner, focus = self._aligner, self.focus_fit(parse)
        features = {"focus_word": 1.0} if focus.match else {"focus_similarity": focus.strength}
        if (wh_word := aligner.form.wh_word) is not None:
            last = parse.route.patterns[-1]
            tables = aligner.to_target(last), {} if last.label.backward else aligner.to_relation(last.label.relation)
            features["answer_type"] = strongest(table[wh_word] for table in tables if wh_word in table).strength
        return parse.plus(features, aligner)

    def _nodes(self, route: Route) -> Ids:
        """Some of the nodes that the route reaches, and all of them if they are few."""
        adjacency = self._graph.adjacency
        if not route.steps:
            every = route.start.ids(self._graph)
            return every[:: 1 + len(every) // (50 * _SAMPLED_NODES)]
        before, step = self.nodes(Route(route.start, route.steps[:-1])), route.steps[-1]
        if step.source:
            return np.intersect1d(before, adjacency.reach(self.nodes(Route(step.source)), [step.pattern]), True)
        reached = adjacency.reach(before, [step.pattern], _SAMPLED_NODES)
        if route.start.nodes and route.end_type == route.start.type:
            return reached.compress((reached[:, None] != self.nodes(Route(route.start))).all(axis=1))
        return reached

    def _support(self, route: Route) -> dict[EdgePattern, float]:
        """For each kind of edge that leaves the nodes reached, the share of them that have one."""
        nodes = self.nodes(route)
        if not len(nodes) and route.steps and route.steps[-1].source:
            return self._leaving(Route(route.start, route.steps[:-1]))
        known, counts = self._aligner.known.relations, self._graph.adjacency.patterns(nodes)
        return {pattern: count / len(nodes) for pattern, count in counts.items() if pattern.label.relation in known}


def _origin(route: Route, step: Step) -> str:
    return step.source.type if step.source else route.end_type


def _is_parallel(route: Route) -> bool:
    return len(route.steps) > 1 and route.steps[-1].pattern.label == route.steps[-2].pattern.label


def _returns(patterns: Sequence[EdgePattern]) -> bool:
    """Whether the last goes back along the one before it."""
    return len(patterns) > 1 and patterns[-1].label == patterns[-2].label.reversed()


def _best_of_each(parses: Iterable[Parse], by_words: bool) -> list[Parse]:
    """Hypothesis recombination: the best parse of each route or, `by_words`, of each that has read the same words."""
    best: dict[object, Parse] = {}
    for parse in sorted(parses, key=lambda parse: -parse.score):
        best.setdefault((parse.route, parse.covered if by_words else None), parse)
    return list(best.values())
