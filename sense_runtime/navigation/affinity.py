"""Scores every passage's affinity to a concept or a passage, from cosine, BM25 and entity links in both directions."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sense_runtime.kernels.arrays import Mask, MentionRole, Rows, Scores
from sense_runtime.models.embedding.base import normalize
from sense_runtime.navigation.weights import WEIGHTS
from sense_runtime.retrieval.corpus import Corpus
from sense_runtime.retrieval.entity_postings import entities_in, entity_postings
from sense_runtime.retrieval.multihop.hops import HopScorer
from sense_runtime.retrieval.multihop.weights import FIRST_HOP
from sense_runtime.retrieval.query import Query

_SEEDS = 8
_MIN_SEED_WEIGHT = 0.1
# Navigation looks at a subject's whole neighbourhood, so it follows commoner names than a chain does.
_MAX_POSTINGS = 1_000
_PASSAGES_PER_SEED = 40


@dataclass(frozen=True)
class Affinity:
    query: Query
    seeds: Mapping[int, float]
    """The rows that stand for the concept, the best first, each with a weight of up to 1."""
    links: Scores
    scores: Scores
    """From 0 to 1, or -inf where a row is not allowed."""


def concept_affinity(query: Query) -> Affinity:
    start = HopScorer(query).first_hop()
    probabilities = start.probabilities(FIRST_HOP)
    best = np.argsort(-probabilities, kind="stable")[:_SEEDS]
    seeds = {int(start.rows[i]): float(probabilities[i] / probabilities[best[0]]) for i in best}
    return _affinity(query, {row: weight for row, weight in seeds.items() if weight >= _MIN_SEED_WEIGHT})


def passage_affinity(corpus: Corpus, rows: list[int], allowed: Mask | None = None) -> Affinity:
    text = " ".join(corpus.passage(row).searched_text for row in rows)
    mean = normalize(corpus.vectors(rows).mean(axis=0))
    # They match themselves perfectly, which would dwarf every other match.
    others = (corpus.everything if allowed is None else allowed).copy()
    others[rows] = False
    query = Query(corpus, text, others).set_vectors(mean, lambda spans: np.tile(mean, (len(spans), 1)))
    return _affinity(query, dict.fromkeys(rows, 1.0))


def _affinity(query: Query, seeds: Mapping[int, float]) -> Affinity:
    cosine = np.clip((query.knn.products[0] - query.mean_cosine) / query.cosine_spread, 0, 1)
    direct = WEIGHTS.cosine_share * cosine + (1 - WEIGHTS.cosine_share) * query.bm25
    links = _link_strengths(query.corpus, seeds)
    scores = np.where(query.allowed, (1 - WEIGHTS.link_share) * direct + WEIGHTS.link_share * links, -np.inf)
    return Affinity(query, seeds, links, scores.astype(np.float32))


def _link_strengths(corpus: Corpus, seeds: Mapping[int, float]) -> Scores:
    """Each row's strongest link with a seed's document, from 0 to 1. The seeds' own documents count in full."""
    strengths = np.zeros(len(corpus), np.float32)
    documents = {corpus.rows_of_document(row): weight for row, weight in reversed(list(seeds.items()))}
    for rows, weight in documents.items():
        seed = next(row for row in seeds if row in rows)
        nearby = sorted(rows, key=lambda row: abs(row - seed))[:_PASSAGES_PER_SEED]
        targets, strength = _outgoing_links(corpus, nearby)
        outside = (targets < rows.start) | (targets >= rows.stop)
        strength = strength[outside] / strength[outside].max(initial=1e-6)
        np.maximum.at(strengths, targets[outside], weight * strength)
        strengths[rows] = np.maximum(strengths[rows], weight)
    best = np.zeros(corpus.document_rows[-1] + 1, np.float32)
    np.maximum.at(best, corpus.document_rows, strengths)
    return np.maximum(strengths, np.float32(WEIGHTS.same_document) * best[corpus.document_rows])


def _outgoing_links(corpus: Corpus, rows: list[int]) -> tuple[Rows, Scores]:
    _, keys, roles, _ = entities_in(corpus, np.array(rows))
    strongest_first = np.argsort(roles, kind="stable")
    keys, first = np.unique(keys[strongest_first], return_index=True)
    found = entity_postings(corpus, keys, limit=_MAX_POSTINGS)
    role = roles[strongest_first][first][found.name]
    weak_ends = (role > MentionRole.MENTION) * 1 + (found.role > MentionRole.MENTION)
    only_shared = (role > MentionRole.ALIAS) & (found.role > MentionRole.ALIAS)
    idf = np.log((len(corpus) + 1) / found.passage_count) / np.log(len(corpus) + 1)
    strength = np.where(only_shared, WEIGHTS.shared_name * idf**2, np.sqrt(idf)) * WEIGHTS.weak_mention**weak_ends
    # Plain words that two passages share are keywords, not a link.
    strength[only_shared & (np.maximum(role, found.role) == MentionRole.PLAIN_WORDS)] = 0
    return found.row, strength.astype(np.float32)
