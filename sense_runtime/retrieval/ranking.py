"""Ranks passages by vectors, by keywords, by both fused, or by following chains from those."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from sense_runtime.artifacts.documents import Passage
from sense_runtime.artifacts.stores import Stores
from sense_runtime.kernels.arrays import Rows, Scores
from sense_runtime.kernels.top_k import top_rows
from sense_runtime.models.embedding.base import normalize
from sense_runtime.models.embedding.loader import StillLoadingError
from sense_runtime.retrieval.bm25 import Keywords
from sense_runtime.retrieval.corpus import Corpus
from sense_runtime.retrieval.filters import allowed_passages
from sense_runtime.retrieval.ingested import current_corpus
from sense_runtime.retrieval.multihop.beam_search import LONGEST_CHAIN, Reached, follow_chains
from sense_runtime.retrieval.multihop.hops import Stepper
from sense_runtime.retrieval.query import Query

# Chances fall off steeply. This root of one spreads over a list about as a fused score does.
_CHANCE_ROOT = 8
_BY_KEYWORD = "Searched by keyword only, since the embedding model is still loading."


@dataclass(frozen=True)
class Relevance:
    sure_cosine: float = 0.5
    """How far from an unrelated question's cosine towards 1 a passage must be to count as a sure match."""
    unrelated_margin: float = 0.1
    """The share of that way which unrelated questions still cover, since their usual cosine is only a median."""
    unrelated_coverage: float = 0.3
    """The share of a question's terms that a passage on another subject can hold by chance."""
    judged_hits: int = 3
    """Relevance is that of the best of this many hits, since the first may lead by one kind of score alone."""
    sure_chance: float = 0.4
    """From this chance of being in the right chain, a passage is judged with the others."""


RELEVANCE = Relevance()


@dataclass(frozen=True)
class Hit:
    passage: Passage
    score: float
    via: tuple[str, ...] = ()
    reason: str = ""


@dataclass(frozen=True)
class Ranking:
    hits: tuple[Hit, ...]
    term_weights: Mapping[str, float]
    """The query's terms, each with its rarity."""
    relevance: float
    """From 0, where the best hits match no better than chance, to 1."""
    notes: tuple[str, ...] = ()


def rank(
    stores: Stores,
    text: str,
    k: int,
    mode: Literal["auto", "hybrid", "dense", "keyword"] = "auto",
    conditions: Mapping[str, Any] | None = None,
) -> Ranking:
    corpus = current_corpus(stores)
    allowed = allowed_passages(corpus, conditions)
    if not allowed.any():
        return Ranking((), {}, 0.0)
    if mode == "keyword":
        keywords = Keywords.of(corpus, text)
        bm25 = keywords.bm25() * allowed
        rows = top_rows(bm25, k)
        rows = rows[bm25[rows] > 0]
        relevance = _relevance([_by_terms(keywords.coverage()[rows[: RELEVANCE.judged_hits]])])
        return Ranking(_hits(corpus, rows, bm25[rows]), keywords.weights(), relevance)
    try:
        query = Query.of(corpus, stores.embedder, text, allowed)
    except StillLoadingError:
        if mode == "dense":
            raise
        return replace(rank(stores, text, k, "keyword", conditions), notes=(_BY_KEYWORD,))
    if mode == "auto":
        reached = follow_chains(Stepper(query, k), k)
        return Ranking(
            chained_hits(corpus, reached), query.keywords.weights(), chained_relevance(stores, query, reached)
        )
    rows, scores = query.nearest(k) if mode == "dense" else query.top_k(k)
    return Ranking(
        _hits(corpus, rows, scores), query.keywords.weights(), _relevance_alone(stores, query, rows.tolist())
    )


def chained_hits(corpus: Corpus, reached: Mapping[int, Reached]) -> tuple[Hit, ...]:
    passages = {
        row: corpus.passage(row) for row in {row for own, found in reached.items() for row in (own, *found.via)}
    }
    return tuple(
        Hit(
            passages[row], found.probability ** (1 / _CHANCE_ROOT), tuple(passages[earlier].id for earlier in found.via)
        )
        for row, found in reached.items()
    )


def chained_relevance(stores: Stores, query: Query, reached: Mapping[int, Reached]) -> float:
    """Passages that the query names, or that links led to, are also judged together, since each holds only a part."""
    rows = list(reached)
    chain = [
        row
        for row in rows[:LONGEST_CHAIN]
        if reached[row].probability >= RELEVANCE.sure_chance
        and (row == rows[0] or reached[row].via or row in query.named)
    ]
    together = 0.0
    if len(chain) > 1:
        coverage = np.array([query.keywords.idf @ query.held_by(chain) / (query.keywords.idf.sum() or 1)])
        cosine = normalize(query.corpus.vectors(chain).sum(axis=0, keepdims=True)) @ query.vector
        together = _relevance([_by_terms(coverage), _by_cosine(stores, cosine)])
    return max(together, _relevance_alone(stores, query, rows))


def _relevance_alone(stores: Stores, query: Query, rows: Sequence[int]) -> float:
    judged = list(rows[: RELEVANCE.judged_hits])
    return _relevance([_by_terms(query.coverage[judged]), _by_cosine(stores, query.cosines(judged))])


def _by_cosine(stores: Stores, cosines: Scores) -> Scores:
    unrelated = stores.index.calibration.unrelated_cosine
    way = (cosines - unrelated) / max(1 - unrelated, 1e-6)
    return ((way - RELEVANCE.unrelated_margin) / (RELEVANCE.sure_cosine - RELEVANCE.unrelated_margin)).astype(
        np.float32
    )


def _hits(corpus: Corpus, rows: Rows, scores: Scores) -> tuple[Hit, ...]:
    return tuple(map(Hit, map(corpus.passage, rows.tolist()), scores.tolist()))


def _by_terms(coverage: Scores) -> Scores:
    return (coverage - RELEVANCE.unrelated_coverage) / (1 - RELEVANCE.unrelated_coverage)


def _relevance(signs: Sequence[Scores]) -> float:
    """The mean of some signs, each 0 at chance and 1 when sure, at the best of the rows that they are given for."""
    return float(np.clip(signs, 0, 1).mean(axis=0).max(initial=0))
