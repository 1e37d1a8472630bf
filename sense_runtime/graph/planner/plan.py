"""Decides what a question asks of the graph: a path query, the shortest path between two entities, or neither."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sense_runtime.artifacts.stores import Stores
from sense_runtime.graph import graph_of
from sense_runtime.graph.planner.beam_search import BeamSearch
from sense_runtime.graph.planner.confidence import Decision, decide
from sense_runtime.graph.planner.entity_linking import Mention, certain_spans, find_mentions
from sense_runtime.graph.planner.parse import Parse
from sense_runtime.graph.planner.question_form import read_form
from sense_runtime.graph.planner.schema_linking import SchemaLinks, similarity_credits
from sense_runtime.graph.planner.scorer import Scorer
from sense_runtime.graph.planner.vocabulary import similarity_linker, vocabulary
from sense_runtime.graph.planner.weights import WEIGHTS
from sense_runtime.graph.planner.word_lists import is_content, unsupported_positions, word_list
from sense_runtime.graph.store import Graph
from sense_runtime.graph.store.model import Node
from sense_runtime.text.words import Word, words


@dataclass(frozen=True)
class Plan:
    starts: tuple[Node, ...]
    strength: float
    """The strength of the neighbourhood of `starts`, which is returned when there is nothing better."""
    decision: Decision | None = None
    between: tuple[Mention, Mention] | None = None
    """The two entities to find a shortest path between."""


def plan_question(stores: Stores, text: str) -> Plan:
    graph, question = graph_of(stores), words(text)
    mentions = find_mentions(graph, text, question)
    certain = certain_spans(question, mentions)
    starts, strength = _fallback(question, mentions, certain)
    is_long = len(question) > WEIGHTS.max_question_words
    if is_long or len(read_form(question, certain).content) > WEIGHTS.max_content_words:
        return Plan(starts, strength)

    known, search = stores.derived(vocabulary), BeamSearch(graph)
    decision = _best_parse(graph, search, question, mentions, SchemaLinks(question, known, {}))
    if not (decision and decision.is_sure) and (between := _path_ends(question, mentions, certain)):
        return Plan(starts, strength, between=between)
    # Embedding similarity is tried only when matching words gives no parse.
    if mentions and not decision:
        named = {at for span in certain for at in span}
        if similar := similarity_credits(question, named, known, stores.derived(similarity_linker)):
            decision = _best_parse(graph, search, question, mentions, SchemaLinks(question, known, similar))
    return Plan(starts, strength, decision)


def _best_parse(
    graph: Graph, search: BeamSearch, question: Sequence[Word], mentions: Sequence[Mention], links: SchemaLinks
) -> Decision | None:
    def scorer_around(*names: range) -> Scorer:
        return Scorer(read_form(question, names), links, frozenset(at for span in names for at in span))

    certain = certain_spans(question, mentions)
    found: list[tuple[Parse, Scorer]] = []
    for mention in mentions:
        scorer = scorer_around(mention.span)
        # A word that only says what the named thing is cannot be what the question asks about.
        focus = read_form(question, [scorer.start(mention).covered]).focus
        scorer = replace(scorer, form=replace(scorer.form, focus=focus))
        # Ignoring a certain name would answer another question, unless its words are also schema words.
        if all(not set(span).isdisjoint(mention.span) or _is_schema_words(scorer, span) for span in certain):
            found += [(scorer.finish(parse), scorer) for parse in search.paths(scorer, mention)]
    if 1 < len(certain) <= WEIGHTS.max_entities:
        scorer = scorer_around(*certain)
        names = [[mention for mention in mentions if mention.span == span] for span in certain]
        found += [(parse, scorer) for parse in search.intersections(scorer, names)]
    if not certain and (superlative := (scorer := scorer_around()).form.superlative):
        for kind in graph.summary.types:
            every = Mention(superlative, kind, (), 1.0, 0.0)
            found += [(scorer.finish(parse), scorer) for parse in search.paths(scorer, every)]
    if not found:
        return None
    best, scorer = max(found, key=lambda pair: pair[0].score)
    return decide(scorer, best, [parse for parse, _ in found], {at for span in certain for at in span})


def _is_schema_words(scorer: Scorer, span: range) -> bool:
    return all(scorer.links.vocabulary.has(scorer.form.words[at]) for at in span if at in scorer.form.content)


def _path_ends(
    question: Sequence[Word], mentions: Sequence[Mention], certain: Sequence[range]
) -> tuple[Mention, Mention] | None:
    """The two names of a question that otherwise only asks how they are connected."""
    rest = [question[at].text for at in read_form(question, certain).content]
    if len(certain) != 2 or not rest or not word_list("routes").issuperset(rest):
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
    other = {at for at, word in enumerate(question) if is_content(word)} | unsupported_positions(question)
    return starts, WEIGHTS.neighbourhood * mentions[0].confidence / (1 + len(other.difference(*spans)))
