"""Scores every passage's affinity to a concept or a passage, from cosine, BM25 and entity links in both directions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from sense_runtime.kernels.arrays import Mask, MentionRole, Rows, Scores
from sense_runtime.models.embedding.base import normalize
from sense_runtime.navigation.positions import CLUSTER_PREFIX, resolve_id
from sense_runtime.navigation.viewpoint import Viewpoint
from sense_runtime.navigation.weights import WEIGHTS
from sense_runtime.retrieval.corpus import Corpus
from sense_runtime.retrieval.entity_postings import entities_in, entity_postings
from sense_runtime.retrieval.multihop.hops import HopScorer
from sense_runtime.retrieval.multihop.weights import FIRST_HOP
from sense_runtime.retrieval.parents import Parents
from sense_runtime.retrieval.query import Query

_SEEDS = 8
_MIN_SEED_WEIGHT = 0.1
# Navigation looks at a subject's whole neighbourhood, so it follows commoner names than a chain does.
_MAX_POSTINGS = 1_000
_PASSAGES_PER_SEED = 40
_MIN_TITLE_SHARE = 0.75


@dataclass(frozen=True)
class Affinity:
    query: Query
    matches: Mapping[int, float]
    """The rows that may stand for the concept, the best first, each with its odds against that one."""
    seeds: Mapping[int, float]
    """The best of them, whose links are followed."""
    parents: Parents
    """The groups of passages that share their links."""
    links: Scores
    scores: Scores
    """From 0 to 1, or -inf where a row is not allowed."""


def resolve_affinity(view: Viewpoint, name: str, allowed: Mask) -> Affinity:
    """Return the affinity to the hit or cluster with this id or, if there is none, to `name` as a concept."""
    if name.startswith(CLUSTER_PREFIX) or view.corpus.find(name.strip("[]")) is not None:
        return passage_affinity(view.corpus, resolve_id(view.corpus, name), allowed)
    return concept_affinity(view.topic(name, allowed))


def concept_affinity(query: Query) -> Affinity:
    start = HopScorer(query).first_hop()
    probabilities = start.probabilities(FIRST_HOP)
    best = np.argsort(-probabilities, kind="stable")
    matches = {int(start.rows[i]): float(probabilities[i] / probabilities[best[0]]) for i in best}
    seeds = {row: weight for row, weight in islice(matches.items(), _SEEDS) if weight >= _MIN_SEED_WEIGHT}
    return _affinity(query, matches, seeds, query.corpus.parents)


def passage_affinity(corpus: Corpus, rows: list[int], allowed: Mask) -> Affinity:
    text = " ".join(corpus.passage(row).searched_text for row in rows)
    mean = normalize(corpus.vectors(rows).mean(axis=0))
    # They match themselves perfectly, which would dwarf every other match.
    others = allowed.copy()
    others[rows] = False
    query = Query(corpus, text, others).set_vector(mean)
    seeds = dict.fromkeys(rows, 1.0)
    return _affinity(query, seeds, seeds, corpus.parents)


def among_documents(concepts: Sequence[Affinity]) -> list[Affinity]:
    """If each concept names one document of many, as in an encyclopedia, relate whole documents, however long."""
    corpus = concepts[0].query.corpus
    named = [_named_document(concept.query, next(iter(concept.seeds))) for concept in concepts]
    is_one_of_many = all(rows and len(rows) <= WEIGHTS.one_of_many * len(corpus) for rows in named)
    if not (is_one_of_many and corpus.parents.in_long_document.any()):
        return list(concepts)
    documents = Parents.whole_documents(corpus.document_rows)
    return [_affinity(concept.query, concept.matches, concept.seeds, documents) for concept in concepts]


def joint_affinity(concepts: Sequence[Affinity], shares: Sequence[float] | None = None) -> Scores:
    """The geometric mean, so that a passage must suit every concept. A floor keeps one zero from ruling it out."""
    logs = [np.log(np.maximum(concept.scores, 0) + WEIGHTS.joint_floor) for concept in concepts]
    joint: Scores = (np.exp(np.average(logs, axis=0, weights=shares)) - WEIGHTS.joint_floor).astype(np.float32)
    return joint


def term_weights(concepts: Sequence[Affinity]) -> dict[str, float]:
    return {term: weight for concept in concepts for term, weight in concept.query.keywords.weights().items()}


def _affinity(query: Query, matches: Mapping[int, float], seeds: Mapping[int, float], parents: Parents) -> Affinity:
    cosine = np.clip((query.knn.products[0] - query.mean_cosine) / query.cosine_spread, 0, 1)
    direct = WEIGHTS.cosine_share * cosine + (1 - WEIGHTS.cosine_share) * query.bm25
    links = _link_strengths(query, seeds, parents)
    scores = np.where(query.allowed, (1 - WEIGHTS.link_share) * direct + WEIGHTS.link_share * links, -np.inf)
    return Affinity(query, matches, seeds, parents, links, scores.astype(np.float32))


def _link_strengths(query: Query, seeds: Mapping[int, float], parents: Parents) -> Scores:
    """Each row's strongest link with a seed's parent, from 0 to 1. The seeds' own parents count in full."""
    corpus = query.corpus
    strengths = np.zeros(len(corpus), np.float32)
    weights = {
        _named_document(query, row) or parents.rows_of(row): weight for row, weight in reversed(list(seeds.items()))
    }
    for rows, weight in weights.items():
        targets, strength = _outgoing_links(corpus, list(rows[:_PASSAGES_PER_SEED]))
        outside = (targets < rows.start) | (targets >= rows.stop)
        targets, strength = targets[outside], strength[outside]
        # A short document's best link counts in full. The names in a long one are often incidental, such as dates.
        is_incidental = parents.in_long_document[targets] | parents.in_long_document[rows.start]
        strength = np.where(is_incidental, strength**2, strength / strength.max(initial=1e-6))
        np.maximum.at(strengths, targets, weight * strength)
        strengths[rows] = np.maximum(strengths[rows], weight)
    best = np.zeros(parents.numbers[-1] + 1, np.float32)
    np.maximum.at(best, parents.numbers, strengths)
    return np.maximum(strengths, np.float32(WEIGHTS.same_parent) * best[parents.numbers])


def _named_document(query: Query, seed: int) -> range | None:
    """The rows of the seed's document, if the query is little more than its title."""
    document = query.corpus.rows_of_document(seed)
    title = query.entity_matches.get(document.start)
    return document if title and title.share >= _MIN_TITLE_SHARE else None


def _outgoing_links(corpus: Corpus, rows: list[int]) -> tuple[Rows, Scores]:
    keys, roles = entities_in(corpus, np.array(rows))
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
