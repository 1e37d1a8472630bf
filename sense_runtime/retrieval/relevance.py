"""Estimates from 0 to 1 whether the retrieved passages answer a query, from term coverage and calibrated cosine."""

import numpy as np

from sense_runtime.artifacts.stores import Stores
from sense_runtime.kernels.arrays import Scores
from sense_runtime.models.embedding.base import normalize
from sense_runtime.retrieval.multihop.beam_search import MAX_CHAIN_LENGTH, ScoredPassages
from sense_runtime.retrieval.query import Query

# The best of this many hits decides, since the first may lead by one kind of score alone.
JUDGED_HITS = 3
# The share of a question's terms that a passage on another subject can hold by accident.
UNRELATED_COVERAGE = 0.3
# On a scale from the median cosine of unrelated questions (0) to 1: what those still reach, and what is a sure match.
_UNRELATED_COSINE = 0.1
_SURE_COSINE = 0.5
# A passage that is this likely to be in the right chain is also judged together with the rest of the chain.
_SURE_PROBABILITY = 0.4


def keyword_relevance(query: Query, passages: ScoredPassages) -> float:
    return _best_mean(_coverage_signal(query.coverage[list(passages)[:JUDGED_HITS]]))


def chain_relevance(stores: Stores, query: Query, passages: ScoredPassages) -> float:
    """Judge the best passages singly, and a chain as a whole, since each of its passages holds only a part."""
    rows = list(passages)
    judged = rows[:JUDGED_HITS]
    singly = _best_mean(_coverage_signal(query.coverage[judged]), _cosine_signal(stores, query.cosines(judged)))
    likely = (row for row in rows[:MAX_CHAIN_LENGTH] if passages[row].score >= _SURE_PROBABILITY)
    chain = [row for row in likely if row == rows[0] or passages[row].via or row in query.entity_matches]
    if len(chain) < 2:
        return singly
    coverage = np.array([query.keywords.idf @ query.terms_in(chain) / (query.keywords.idf.sum() or 1)])
    cosine = normalize(query.corpus.vectors(chain).sum(axis=0, keepdims=True)) @ query.vector
    return max(singly, _best_mean(_coverage_signal(coverage), _cosine_signal(stores, cosine)))


def _cosine_signal(stores: Stores, cosines: Scores) -> Scores:
    unrelated = stores.index.calibration.unrelated_cosine
    scaled = (cosines - unrelated) / max(1 - unrelated, 1e-6)
    return ((scaled - _UNRELATED_COSINE) / (_SURE_COSINE - _UNRELATED_COSINE)).astype(np.float32)


def _coverage_signal(coverage: Scores) -> Scores:
    return (coverage - UNRELATED_COVERAGE) / (1 - UNRELATED_COVERAGE)


def _best_mean(*signals: Scores) -> float:
    """Average each passage's signals, which run from 0 (unrelated) to 1 (sure), and return the highest."""
    return float(np.clip(signals, 0, 1).mean(axis=0).max(initial=0))
