"""Searches the paths that leave a question's entities for the one that the question asks about."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sense_runtime.artifacts.graph import Graph
from sense_runtime.artifacts.graph.model import Node
from sense_runtime.stores import Stores
from sense_runtime.text.words import Word, words
from sense_runtime.tools.knowledge_graph.mentions import Mention, find_mentions
from sense_runtime.tools.knowledge_graph.scoring import Leg, Reading, Scorer
from sense_runtime.tools.knowledge_graph.vocabulary import meanings, vocabulary
from sense_runtime.tools.knowledge_graph.weights import WEIGHTS
from sense_runtime.tools.knowledge_graph.wording import beyond_paths, is_content, listed

Candidate = tuple[Mention, tuple[Leg, ...]]


@dataclass(frozen=True)
class Plan:
    starts: tuple[Node, ...]
    strength: float
    reading: Reading | None = None
    """None when no path is a sure reading of the question."""


def plan(stores: Stores, text: str) -> Plan:
    question = words(text)
    mentions = find_mentions(stores.graph, text, question)
    if not mentions:
        return Plan((), 0.0)
    candidates = list(_candidates(stores.graph, mentions))
    scorer = Scorer(question, stores.graph.summary, stores.derived(vocabulary))
    best = _choose(scorer, candidates, mentions)
    if candidates and (best is None or best.coverage < 1):
        scorer = replace(scorer, similar=_similar(stores, scorer, candidates, mentions))
        best = _choose(scorer, candidates, mentions) or best
    if best is None:
        return _unsure(question, mentions)
    return Plan(best.mention.nodes, WEIGHTS.answer_floor + (1 - WEIGHTS.answer_floor) * best.coverage, best)


def _candidates(graph: Graph, mentions: Sequence[Mention]) -> Iterator[Candidate]:
    """The paths that really leave each mention. Each is one relation long."""
    exits = graph.exits(node for mention in mentions for node in mention.nodes)
    for mention in mentions:
        ids = {node.id for node in mention.nodes}
        for leg in dict.fromkeys(Leg(way.step, way.target_type) for way in exits if way.origin in ids):
            yield mention, (leg,)


def _similar(
    stores: Stores, scorer: Scorer, candidates: Sequence[Candidate], mentions: Sequence[Mention]
) -> dict[tuple[str, str], float]:
    """Credits by meaning for the words that are not part of a name and that the graph has no use of its own for."""
    named = {at for mention in mentions if mention.confidence >= WEIGHTS.sure_mention for at in mention.span}
    known = scorer.vocabulary
    asked = {
        word.text
        for at, word in enumerate(scorer.question)
        if is_content(word) and at not in named and not known.has(word)
    }
    phrases = [
        phrase.text
        for mention, legs in candidates
        for leg in legs
        for phrase in (
            *known.relations[leg.step.relation],
            *known.types[leg.target_type],
            *known.types[mention.nodes[0].type],
        )
    ]
    return dict(stores.derived(meanings).credits(sorted(asked - listed("counting") - listed("kindNouns")), phrases))


def _choose(scorer: Scorer, candidates: Sequence[Candidate], mentions: Sequence[Mention]) -> Reading | None:
    readings = sorted((scorer.read(*candidate) for candidate in candidates), key=lambda reading: -reading.score)
    if not readings:
        return None
    best = readings[0]
    tied = any(_differ(best, other) and best.score - other.score < WEIGHTS.margin for other in readings[1:])
    return best if _is_named(best) and not tied and not _asks_for_more(scorer, best, mentions) else None


def _differ(one: Reading, other: Reading) -> bool:
    return one.steps != other.steps or one.mention.nodes[0].type != other.mention.nodes[0].type


def _is_named(reading: Reading) -> bool:
    """Whether the question gives reason to follow each of the reading's relations, in that direction."""
    by_types = reading.coverage >= WEIGHTS.types_only_coverage
    return reading.coverage >= WEIGHTS.least_coverage and all(
        fit.right_way and (fit.evidence >= WEIGHTS.least_evidence or (fit.type_named and by_types))
        for fit in reading.fits
    )


def _asks_for_more(scorer: Scorer, reading: Reading, mentions: Sequence[Mention]) -> bool:
    """Whether the reading leaves out another entity, relation or type, or wording that no path can answer."""
    left = {at for at, credit in reading.credits.items() if credit <= WEIGHTS.similar}
    explained = {*reading.mention.span, *reading.credits.keys() - left}
    return (
        any(scorer.vocabulary.has(scorer.question[at]) for at in left)
        or any(mention.confidence >= WEIGHTS.sure_mention and left.intersection(mention.span) for mention in mentions)
        or not beyond_paths(scorer.question) <= explained
    )


def _unsure(question: Sequence[Word], mentions: Sequence[Mention]) -> Plan:
    """The neighbourhood of the likeliest mention, and of any others that are certainly names."""
    spans = [mentions[0].span]
    for mention in mentions:
        if mention.confidence >= WEIGHTS.sure_mention and all(set(mention.span).isdisjoint(span) for span in spans):
            spans.append(mention.span)
    starts = tuple(node for mention in mentions if mention.span in spans for node in mention.nodes)
    other = {at for at, word in enumerate(question) if is_content(word)} | beyond_paths(question)
    unexplained = len(other.difference(*spans))
    return Plan(starts, WEIGHTS.neighbourhood * mentions[0].confidence / (1 + unexplained))
