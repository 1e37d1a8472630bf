"""Ranks passages by vectors, by keywords, or by both fused."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from sense_runtime.artifacts.documents import Passage
from sense_runtime.kernels.scoring import Scores, top_rows
from sense_runtime.search.filters import allowed_passages
from sense_runtime.search.keywords import Keywords
from sense_runtime.search.space import build_space
from sense_runtime.stores import Stores


@dataclass(frozen=True)
class Weights:
    cosine: float = 1.5
    """Against BM25 scaled to a top of 1. Cosines spread less than scaled BM25 does, so they count for more."""
    sure_cosine: float = 0.5
    """How far from an unrelated question's cosine towards 1 a passage must be to count as a sure match."""
    unrelated_coverage: float = 0.3
    """The share of a question's terms that a passage on another subject can hold by chance."""
    judged_hits: int = 3
    """Relevance is that of the best of this many hits, since the first may lead by one kind of score alone."""


WEIGHTS = Weights()


@dataclass(frozen=True)
class Hit:
    passage: Passage
    score: float
    via: tuple[str, ...] = ()


@dataclass(frozen=True)
class Ranking:
    hits: tuple[Hit, ...]
    term_weights: Mapping[str, float]
    """The query's terms, each with its rarity."""
    relevance: float
    """From 0, where the best hits match no better than chance, to 1."""


def rank(
    stores: Stores,
    query: str,
    k: int,
    mode: Literal["hybrid", "dense", "keyword"] = "hybrid",
    conditions: Mapping[str, Any] | None = None,
) -> Ranking:
    allowed = allowed_passages(stores, conditions)
    if not allowed.any():
        return Ranking((), {}, 0.0)
    space = stores.derived(build_space)
    keywords = Keywords.of(space, query)
    cosines = None if mode == "keyword" else space.cosines(stores.embedder.embed_queries([query])[0], allowed)
    if cosines is None:
        bm25 = keywords.bm25() * allowed
        scores = np.where(bm25 > 0, bm25, np.float32(-np.inf))
    else:
        scores = cosines if mode == "dense" else fuse(keywords.bm25() * allowed, cosines)
    rows = top_rows(scores, k).tolist()
    hits = tuple(Hit(space.passage(row), float(scores[row])) for row in rows)
    relevance = (
        _relevance(stores, keywords, hit.passage, None if cosines is None else float(cosines[row]))
        for row, hit in zip(rows[: WEIGHTS.judged_hits], hits, strict=False)
    )
    return Ranking(hits, keywords.weights(), max(relevance, default=0.0))


def fuse(bm25: Scores, cosines: Scores) -> Scores:
    fused: Scores = bm25 / (bm25.max(initial=0) or np.float32(1)) + np.float32(WEIGHTS.cosine) * cosines
    return fused


def _relevance(stores: Stores, keywords: Keywords, passage: Passage, cosine: float | None) -> float:
    """The mean of two signs, each 0 at chance and 1 when sure: the terms held, and the cosine."""
    chance = WEIGHTS.unrelated_coverage
    signs = [(keywords.coverage(passage.searched_text) - chance) / (1 - chance)]
    if cosine is not None:
        unrelated = stores.index.calibration.unrelated_cosine
        signs.append((cosine - unrelated) / max((1 - unrelated) * WEIGHTS.sure_cosine, 1e-6))
    return float(np.clip(signs, 0, 1).mean())
