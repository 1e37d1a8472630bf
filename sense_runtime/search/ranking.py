"""Ranks passages by vectors, by keywords, by both fused, or by following chains from those."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from sense_runtime.artifacts.documents import Passage
from sense_runtime.embedding.base import normalize
from sense_runtime.kernels.scoring import Scores, top_rows
from sense_runtime.search.chains import LONGEST_CHAIN, Reached, follow_chains
from sense_runtime.search.filters import allowed_passages
from sense_runtime.search.ingested import current_space
from sense_runtime.search.keywords import Keywords
from sense_runtime.search.query import Query
from sense_runtime.search.space import Space
from sense_runtime.search.steps import Stepper
from sense_runtime.stores import Stores

# Chances fall off steeply. This root of one spreads over a list about as a fused score does.
_CHANCE_ROOT = 8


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


def rank(
    stores: Stores,
    text: str,
    k: int,
    mode: Literal["auto", "hybrid", "dense", "keyword"] = "auto",
    conditions: Mapping[str, Any] | None = None,
) -> Ranking:
    space = current_space(stores)
    allowed = allowed_passages(space, conditions)
    if not allowed.any():
        return Ranking((), {}, 0.0)
    if mode == "keyword":
        keywords = Keywords.of(space, text)
        bm25 = keywords.bm25() * allowed
        rows, hits = _top_hits(space, np.where(bm25 > 0, bm25, np.float32(-np.inf)), k)
        return Ranking(hits, keywords.weights(), _relevance(rows, [_by_terms(keywords.coverage())]))
    query = Query(space, text, stores.embedder.embed_queries([text])[0], allowed)
    if mode == "auto":
        reached = follow_chains(Stepper(query, stores.embedder, k), k)
        return Ranking(
            chained_hits(space, reached), query.keywords.weights(), chained_relevance(stores, query, reached)
        )
    rows, hits = _top_hits(space, query.cosines if mode == "dense" else query.hybrid, k)
    return Ranking(hits, query.keywords.weights(), _relevance_alone(stores, query, rows))


def chained_hits(space: Space, reached: Mapping[int, Reached]) -> tuple[Hit, ...]:
    return tuple(
        Hit(space.passage(row), found.chance ** (1 / _CHANCE_ROOT), tuple(space.passage(r).id for r in found.via))
        for row, found in reached.items()
    )


def chained_relevance(stores: Stores, query: Query, reached: Mapping[int, Reached]) -> float:
    """Passages that the query names, or that links led to, are also judged together, since each holds only a part."""
    rows = list(reached)
    chain = [
        row
        for row in rows[:LONGEST_CHAIN]
        if reached[row].chance >= RELEVANCE.sure_chance and (row == rows[0] or reached[row].via or row in query.named)
    ]
    together = 0.0
    if len(chain) > 1:
        coverage = np.array([query.keywords.rarity @ query.held_by(chain) / (query.keywords.rarity.sum() or 1)])
        cosine = normalize(query.space.vectors(chain).sum(axis=0, keepdims=True)) @ query.vector
        together = _relevance([0], [_by_terms(coverage), _by_cosine(stores, cosine)])
    return max(together, _relevance_alone(stores, query, rows))


def _relevance_alone(stores: Stores, query: Query, rows: Sequence[int]) -> float:
    return _relevance(rows, [_by_terms(query.coverage), _by_cosine(stores, query.cosines)])


def _by_cosine(stores: Stores, cosines: Scores) -> Scores:
    unrelated = stores.index.calibration.unrelated_cosine
    way = (cosines - unrelated) / max(1 - unrelated, 1e-6)
    return ((way - RELEVANCE.unrelated_margin) / (RELEVANCE.sure_cosine - RELEVANCE.unrelated_margin)).astype(
        np.float32
    )


def _top_hits(space: Space, scores: Scores, k: int) -> tuple[list[int], tuple[Hit, ...]]:
    rows = top_rows(scores, k).tolist()
    return rows, tuple(Hit(space.passage(row), float(scores[row])) for row in rows)


def _by_terms(coverage: Scores) -> Scores:
    return (coverage - RELEVANCE.unrelated_coverage) / (1 - RELEVANCE.unrelated_coverage)


def _relevance(rows: Sequence[int], signs: Sequence[Scores]) -> float:
    """The mean of some signs, each 0 at chance and 1 when sure, at the best of the first rows."""
    judged = list(rows[: RELEVANCE.judged_hits])
    return float(np.clip([sign[judged] for sign in signs], 0, 1).mean(axis=0).max(initial=0))
