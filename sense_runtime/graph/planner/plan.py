"""Decides what a question asks of the graph: a path query, the shortest path between two entities, or neither."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sense_runtime.graph.planner.alignment import Aligner
from sense_runtime.graph.planner.beam_search import BeamSearch, Parse, Route
from sense_runtime.graph.planner.confidence import Candidate, judge
from sense_runtime.graph.planner.entity_linking import EntityLinker, Mention
from sense_runtime.graph.planner.question_form import QuestionForm, read_form, read_words
from sense_runtime.graph.planner.vocabulary import Vocabulary, best_match
from sense_runtime.graph.planner.word_lists import word_list
from sense_runtime.graph.store.model import LITERAL
from sense_runtime.graph.store.reader import Graph
from sense_runtime.models.embedding.similarity import Similarity
from sense_runtime.retrieval.linear_model import Weights
from sense_runtime.text.words import spell_out

_MAX_WORDS = 100
_MAX_CONTENT_WORDS = 24
_MAX_PARSES = 10
# Only paths this near to the best, in log-odds, are compared with the whole question, since each must be embedded.
_RERANKING_MARGIN = 4.0
_MAX_COUNTED_TYPES = 20


@dataclass(frozen=True)
class Plan:
    form: QuestionForm
    names: tuple[Mention, ...]
    """The likeliest mention, and any others that are certainly names."""
    candidates: Sequence[Candidate] = ()
    """The likeliest first."""
    between: tuple[Mention, Mention] | None = None
    """The two entities of a question that only asks how they are connected."""


@dataclass(frozen=True)
class Planner:
    graph: Graph
    known: Vocabulary
    near: Similarity | None
    weights: Weights

    def plan(self, text: str, merge: bool = True) -> Plan:
        """With `merge`, paths that have the same ends are one candidate."""
        question = read_words(text, self.known)
        mentions = EntityLinker(self.graph, self.known, text, question).mentions() if question else []
        names = _likeliest(mentions)
        form = read_form(question, [one.span for one in names])
        plan = Plan(form, names, between=_path_ends(form, names))
        starts = [Mention(form.superlative, kind, ()) for kind in self._counted(form)] if form.superlative else mentions
        if not starts or len(question) > _MAX_WORDS or len(form.content) > _MAX_CONTENT_WORDS:
            return plan
        aligner = Aligner(self.graph, self.known, text, form, [one.span for one in mentions], self.near, self.weights)
        search = BeamSearch(self.graph, aligner, mentions)
        parses = self._with_meaning(text, aligner, _with_every_name(search.parses(starts), names)[:_MAX_PARSES])
        scores = np.array([parse.score for parse in parses])
        found: dict[object, tuple[Parse, float]] = {}
        for at in np.argsort(-scores, kind="stable").tolist():
            route, share = parses[at].route, float(np.exp(scores[at] - np.logaddexp.reduce(scores)))
            key = search.nodes(route).tobytes() if merge and route.start.nodes and not parses[at].is_empty else route
            first, before = found.get(key, (parses[at], 0.0))
            found[key] = first, before + share
        ranked = sorted(found.values(), key=lambda pair: -pair[1])
        return replace(plan, candidates=[judge(text, aligner, search, *pair) for pair in ranked])

    def _counted(self, form: QuestionForm) -> list[str]:
        """The types that `the most` may count: first those that the question names, and then the largest."""
        kinds = [kind for kind in self.graph.summary.types if kind != LITERAL]
        kinds.sort(key=lambda kind: not any(best_match(word.text, self.known.types[kind]) for word in form.words))
        return kinds[:_MAX_COUNTED_TYPES]

    def _with_meaning(self, text: str, aligner: Aligner, parses: Sequence[Parse]) -> Sequence[Parse]:
        """A path that is too far behind to be compared is taken to be as unlike the question as any that is."""
        phrases = [self._written_out(parse.route) for parse in parses]
        rivals = sum(parse.score > parses[0].score - _RERANKING_MARGIN for parse in parses)
        if not self.near or len(distinct := list(dict.fromkeys(phrases[:rivals]))) < 2:
            return parses
        asked, *vectors = self.near.vectors([text, *distinct])
        cosines = dict(zip(distinct, (np.array(vectors) @ asked).tolist(), strict=True))
        best, worst = max(cosines.values()), min(cosines.values())
        return [
            one.plus({"meaning": cosines.get(phrase, worst) - best}, aligner)
            for one, phrase in zip(parses, phrases, strict=True)
        ]

    def _written_out(self, route: Route) -> str:
        """As in `the city that the company that Ann works at based in`."""
        phrase = route.start.nodes[0].name if route.start.nodes else "the most"
        for step in route.steps:
            relation, kind = spell_out(step.pattern.label.relation), spell_out(step.pattern.target_type or "")
            kind = "" if kind == LITERAL else kind
            if step.source:
                phrase = f"{phrase} and {relation} {step.source.nodes[0].name}"
            elif step.pattern.label.backward:
                phrase = f"the {kind or 'one'} that {relation} {phrase}"
            else:
                phrase = f"the {kind or 'one'} that {phrase} {relation}"
        return phrase


def _with_every_name(parses: Sequence[Parse], names: Sequence[Mention]) -> Sequence[Parse]:
    """A path that leaves a name out answers another question, however well it scores."""
    spans = {one.span for one in names if one.is_certain and not one.features["name_recased"]}
    return [one for one in parses if spans <= {mention.span for mention in one.route.mentions}] or parses


def _likeliest(mentions: Sequence[Mention]) -> tuple[Mention, ...]:
    spans = [one.span for one in mentions[:1]]
    for mention in mentions:
        if mention.is_certain and all(set(mention.span).isdisjoint(span) for span in spans):
            spans.append(mention.span)
    return tuple(one for one in mentions if one.span in spans)


def _path_ends(form: QuestionForm, names: Sequence[Mention]) -> tuple[Mention, Mention] | None:
    ends = {one.span.start: one for one in reversed(names)}
    rest = [word.text for at, word in enumerate(form.words) if not any(at in one.span for one in names)]
    others = [form.words[at].text for at in form.content.difference(*(one.span for one in names))]
    if len(ends) != 2 or word_list("routes").isdisjoint(rest) or not word_list("routes").issuperset(others):
        return None
    return ends[min(ends)], ends[max(ends)]
