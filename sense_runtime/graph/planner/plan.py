"""Decides what a question asks of the graph: a path, a route between two things, or nothing certain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sense_runtime.artifacts.stores import Stores
from sense_runtime.graph import graph_of
from sense_runtime.graph.planner.beam_search import Search
from sense_runtime.graph.planner.confidence import Verdict, judge
from sense_runtime.graph.planner.entity_linking import Mention, certain_spans, find_mentions
from sense_runtime.graph.planner.parse import Reading
from sense_runtime.graph.planner.question_form import read_form
from sense_runtime.graph.planner.schema_linking import Links, by_meaning
from sense_runtime.graph.planner.scorer import Scorer
from sense_runtime.graph.planner.vocabulary import meanings, vocabulary
from sense_runtime.graph.planner.weights import WEIGHTS
from sense_runtime.graph.planner.word_lists import beyond_paths, is_content, listed
from sense_runtime.graph.store import Graph
from sense_runtime.graph.store.model import Node
from sense_runtime.text.words import Word, words


@dataclass(frozen=True)
class Plan:
    starts: tuple[Node, ...]
    strength: float
    """Of the neighbourhood of `starts`, which is given when there is nothing better."""
    verdict: Verdict | None = None
    between: tuple[Mention, Mention] | None = None
    """The two things that the question wants a route between."""


def plan_question(stores: Stores, text: str) -> Plan:
    graph, question = graph_of(stores), words(text)
    mentions = find_mentions(graph, text, question)
    certain = certain_spans(question, mentions)
    starts, strength = _fallback(question, mentions, certain)
    if len(question) > WEIGHTS.longest_question or len(read_form(question, certain).content) > WEIGHTS.most_words:
        return Plan(starts, strength)

    known, search = stores.derived(vocabulary), Search(graph)
    verdict = _choose(graph, search, question, mentions, Links(question, known, {}))
    if not (verdict and verdict.is_sure) and (between := _route_ends(question, mentions, certain)):
        return Plan(starts, strength, between=between)
    # A path that words support is not given up for one that rests on a guess.
    if mentions and not verdict:
        similar = by_meaning(question, {at for span in certain for at in span}, known, stores.derived(meanings))
        if similar:
            verdict = _choose(graph, search, question, mentions, Links(question, known, similar))
    return Plan(starts, strength, verdict)


def _choose(
    graph: Graph, search: Search, question: Sequence[Word], mentions: Sequence[Mention], links: Links
) -> Verdict | None:
    def scorer_around(*names: range) -> Scorer:
        return Scorer(read_form(question, names), links, frozenset(at for span in names for at in span))

    certain = certain_spans(question, mentions)
    found: list[tuple[Reading, Scorer]] = []
    for mention in mentions:
        scorer = scorer_around(mention.span)
        # A word that only says what the named thing is cannot be what the question asks about.
        focus = read_form(question, [scorer.start(mention).covered]).focus
        scorer = replace(scorer, form=replace(scorer.form, focus=focus))
        # To pass over a certain name is to answer another question, unless its words are the graph's own.
        if all(not set(span).isdisjoint(mention.span) or _is_wording(scorer, span) for span in certain):
            found += [(scorer.finish(reading), scorer) for reading in search.paths(scorer, mention)]
    if 1 < len(certain) <= WEIGHTS.most_names:
        scorer = scorer_around(*certain)
        names = [[mention for mention in mentions if mention.span == span] for span in certain]
        found += [(reading, scorer) for reading in search.meetings(scorer, names)]
    if not certain and (most := (scorer := scorer_around()).form.most):
        for kind in graph.summary.types:
            every = Mention(most, kind, (), 1.0, 0.0)
            found += [(scorer.finish(reading), scorer) for reading in search.paths(scorer, every)]
    if not found:
        return None
    best, scorer = max(found, key=lambda pair: pair[0].score)
    return judge(scorer, best, [reading for reading, _ in found], {at for span in certain for at in span})


def _is_wording(scorer: Scorer, span: range) -> bool:
    return all(scorer.links.vocabulary.has(scorer.form.words[at]) for at in span if at in scorer.form.content)


def _route_ends(
    question: Sequence[Word], mentions: Sequence[Mention], certain: Sequence[range]
) -> tuple[Mention, Mention] | None:
    """The two names of a question that otherwise only asks how they are connected."""
    rest = [question[at].text for at in read_form(question, certain).content]
    if len(certain) != 2 or not rest or not listed("routes").issuperset(rest):
        return None
    first, second = (next(m for m in mentions if m.span == span) for span in sorted(certain, key=lambda s: s.start))
    return first, second


def _fallback(
    question: Sequence[Word], mentions: Sequence[Mention], certain: Sequence[range]
) -> tuple[tuple[Node, ...], float]:
    """The likeliest mention and any others that are certainly names, and the strength of their neighbourhood."""
    if not mentions:
        return (), 0.0
    spans = [mentions[0].span, *(span for span in certain if set(span).isdisjoint(mentions[0].span))]
    starts = tuple(node for mention in mentions if mention.span in spans for node in mention.nodes)
    other = {at for at, word in enumerate(question) if is_content(word)} | beyond_paths(question)
    return starts, WEIGHTS.neighbourhood * mentions[0].confidence / (1 + len(other.difference(*spans)))
