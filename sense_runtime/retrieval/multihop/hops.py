"""Builds the choice at each hop of a chain: gathers the candidate passages and computes their features."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from sense_runtime.artifacts.index import hash_cues
from sense_runtime.kernels.arrays import Keys, Mask, MentionRole, Rows, Scores, find_sorted
from sense_runtime.kernels.hop_features import LINK_FEATURES, count_cues_before, link_features, softmax_top_k
from sense_runtime.kernels.lookups import isin_sorted
from sense_runtime.kernels.top_k import top_rows
from sense_runtime.lazy import lazy
from sense_runtime.retrieval.bm25 import bm25_idf
from sense_runtime.retrieval.corpus import Segment
from sense_runtime.retrieval.entity_postings import EntityPostings, entities_in, entity_postings
from sense_runtime.retrieval.linear_model import Bonuses, Choice, Features, linear_scores
from sense_runtime.retrieval.multihop.candidates import HopCandidates, pair_key
from sense_runtime.retrieval.multihop.first_hop import first_hop_features
from sense_runtime.retrieval.multihop.weights import NEXT_HOP
from sense_runtime.retrieval.query import Query
from sense_runtime.text.question_forms import has_form

# Rows, in the order in which they were reached.
Chain = tuple[int, ...]

T = TypeVar("T", bound=np.integer[Any])

# The first-stage results that are candidates at every hop.
POOL_SIZE = 60
_UNCOVERED_POOL_SIZE = 20
# A cone may rule most of those out, so more are tried.
_UNCOVERED_POOL_SIZE_IN_CONE = 400
# A term in more than this share of the passages, or than a handful in a small pack, links nothing.
_RARE_SHARE = 1 / 30
_RARE_COUNT = 4
_CUE_WORDS = 4


@dataclass(frozen=True)
class HopChoices:
    """The next-hop candidates of every chain in a beam, concatenated. `starts` has each chain's offset."""

    choice: Choice
    starts: Rows
    link_origins: Rows
    """For each link, the position in its chain of the passage that it leaves."""

    def scored(self) -> tuple[Scores, Rows]:
        """Return each candidate's score, and the origin of its best link, or -1 if it earned none."""
        scores, (_, links) = self.choice.scored(NEXT_HOP)
        return scores, np.append(self.link_origins, -1)[links]

    def top_k(self, count: int) -> Iterator[tuple[int, int, float, int]]:
        """Yield each chain's best candidates as (chain number, row, probability, link origin)."""
        scores, origins = self.scored()
        stops = linear_scores(self.choice.stop, NEXT_HOP)
        chains, best, probabilities = softmax_top_k(scores, self.starts, stops, count)
        columns = chains, self.choice.rows[best], probabilities, origins[best]
        return zip(*(column.tolist() for column in columns), strict=True)


class HopScorer:
    def __init__(self, query: Query, first_stage: Rows | None = None) -> None:
        self.query = query
        self._corpus = query.corpus
        named = query.entity_match_columns.rows
        first_stage = query.candidates(POOL_SIZE)[0] if first_stage is None else first_stage
        self._pool = _distinct([first_stage, named[query.allows(named)]])
        self._terms_of = cache(query.corpus.terms_of)
        self._uncovered: dict[bytes, tuple[Scores, Rows]] = {}

    def first_hop(self) -> Choice:
        missing = np.ones((1, len(self.query.keywords.terms)), np.bool_)
        found = HopCandidates(self.query, np.empty((1, 0), np.int64), [np.empty(0, np.uint64)], missing, self._pool)
        features = first_hop_features(self.query, found.rows, found.base_features())
        return Choice(found.rows, features, [found.entity_bonuses()])

    def next_hop(self, beam: Sequence[Chain]) -> HopChoices:
        """Build the choices of a beam whose chains all have the same length."""
        query, chains = self.query, np.array(beam, np.int64)
        covered = [np.sort(np.concatenate([self._terms_of(row) for row in chain])) for chain in beam]
        missing = np.array([~isin_sorted(terms, query.keywords.keys) for terms in covered])
        owner, linked, link_values = self._links(chains.ravel())
        link_chain, link_origins = np.divmod(owner, chains.shape[1])
        link_pairs = pair_key(query, link_chain, linked.row)
        offered = [
            pair_key(query, np.arange(len(chains))[:, None], self._pool).ravel(),
            link_pairs,
            *(pair_key(query, number, self._uncovered_bm25(terms)[1]) for number, terms in enumerate(missing)),
        ]
        chain_of, rows = np.divmod(pairs := _distinct(offered), len(self._corpus))
        kept = query.allows(rows) & (chains[chain_of] != rows[:, None]).all(axis=1)
        found = HopCandidates(query, chains, covered, missing, pairs[kept])
        features = {**found.base_features(), **found.chain_features(), **self._keyword_features(found)}

        candidate, is_kept = find_sorted(found.pairs, link_pairs)
        candidate, link_origins = candidate[is_kept], link_origins[is_kept]
        per_link = dict(zip(LINK_FEATURES, link_values.compress(is_kept, axis=1), strict=True)) | {
            "link_from_earlier": link_origins < chains.shape[1] - 1,
            "link_deep": np.full(len(candidate), chains.shape[1] > 1),
            "link_similarity": features["similarity"][candidate],
        }
        links = Bonuses(candidate, per_link)
        choice = Choice(found.rows, features, [found.entity_bonuses(), links], self._stop_features(beam, missing))
        return HopChoices(choice, found.starts, link_origins)

    def _keyword_features(self, found: HopCandidates) -> Features:
        query, documents, missing = self.query, self._corpus.document_rows, found.missing
        uncovered, shared = np.empty((2, len(found.rows)), np.float32)
        tops = np.ones(len(missing), np.float32)
        rare_term_scores = self._rare_term_bm25(found.chains[:, -1])
        for number, (start, end) in enumerate(pairwise(found.starts.tolist())):
            rows, (scores, best) = found.rows[start:end], self._uncovered_bm25(missing[number])
            uncovered[start:end], shared[start:end] = scores[rows], next(rare_term_scores)[rows]
            tops[number] = scores[best[0]] if len(best) else 1
        return {
            "bm25": query.bm25[found.rows],
            "uncovered_bm25": uncovered / query.top_bm25,
            "uncovered_bm25_ratio": uncovered / tops[found.chain_of],
            "shared_terms": np.log1p(shared / math.log1p(len(documents))),
            "same_document": (documents[found.chains][found.chain_of] == documents[found.rows, None]).any(axis=1),
        }

    def _uncovered_bm25(self, missing: Mask) -> tuple[Scores, Rows]:
        """Return every row's BM25 of the uncovered query terms, and the best rows by it."""
        if (key := missing.tobytes()) not in self._uncovered:
            query = self.query
            scores = query.masked(query.keywords.postings.bm25(query.keywords.idf * missing))
            rows = top_rows(scores, _UNCOVERED_POOL_SIZE_IN_CONE if query.cone else _UNCOVERED_POOL_SIZE)
            self._uncovered[key] = scores, rows[(scores[rows] > 0) & query.allows(rows)][:_UNCOVERED_POOL_SIZE]
        return self._uncovered[key]

    def _rare_term_bm25(self, origins: Rows) -> Iterator[Scores]:
        """For each origin, every row's BM25 of the rare terms that the origin has and the query does not."""
        corpus = self._corpus
        origin_terms = [self._terms_of(row) for row in origins.tolist()]
        terms = corpus.terms(keys := np.concatenate(origin_terms))
        counts = terms.counts
        is_rare = (counts <= max(_RARE_COUNT, _RARE_SHARE * len(corpus))) & ~isin_sorted(self.query.sorted_keys, keys)
        idf = bm25_idf(counts, len(corpus)) * is_rare
        for start, end in pairwise(accumulate(map(len, origin_terms), initial=0)):
            yield terms.bm25(idf, slice(start, end))

    def _stop_features(self, beam: Sequence[Chain], missing: Mask) -> Features:
        query, matches, ones = self.query, self.query.entity_matches, np.ones(len(beam))
        return {
            "stop": ones,
            "stop_uncovered": np.log1p(missing.sum(axis=1)),
            "stop_length": ones * math.log1p(len(query.words)),
            "stop_question": ones * self._is_question,
            "stop_named": np.array([chain[0] in matches and matches[chain[0]].whole for chain in beam]),
            "stop_coverage": ~missing @ query.keywords.idf / (query.keywords.idf.sum() or 1),
            "stop_names": ones * math.log1p(sum(query.text[word.start].isupper() for word in query.words[1:])),
            "stop_subject": ones * any(match.whole for match in matches.values()),
            "stop_deep": ones * (len(beam[0]) > 1),
        }

    def _links(self, origins: Rows) -> tuple[Rows, EntityPostings, Scores]:
        """Return, for each entity link, which origin it leaves, the posting that it leads to, and its features."""
        owner, keys, roles, positions = entities_in(self._corpus, origins)

        def count_cues(segment: Segment, rows: Rows, positions: NDArray[np.int32]) -> Scores:
            mentions = segment.index.mentions
            return count_cues_before(mentions.cue_starts, mentions.cues, rows, positions, self._cues, _CUE_WORDS)

        # Plain words lead only to the passages about them. Others that share them are found by their rare terms.
        found = entity_postings(self._corpus, keys, subjects_only=roles == MentionRole.PLAIN_WORDS.value)
        in_query = isin_sorted(self._phrases, keys)
        cues = self._corpus.map_segments(count_cues, origins[owner], positions)
        link_values = link_features(
            found.name, found.role, found.passage_count, found.subject_count, roles, in_query, cues, positions
        )
        return owner[found.name], found, link_values

    @lazy
    def _phrases(self) -> Keys:
        return np.sort(self.query.phrase_keys)

    @lazy
    def _is_question(self) -> bool:
        return "?" in self.query.text or has_form(self.query.text, "question")

    @lazy
    def _cues(self) -> NDArray[np.uint16]:
        """The stem prefixes of the query's content words that are not part of a name."""
        in_names = {at for match in self.query.entity_matches.values() if match.whole for at in range(*match.span)}
        free = (word.stem for at, word in enumerate(self.query.words) if not word.is_stop and at not in in_names)
        return _distinct([hash_cues(free)])


def _distinct(parts: Sequence[NDArray[T]]) -> NDArray[T]:
    """Return the sorted distinct values. For so few, this is several times quicker than `np.unique`."""
    values = np.sort(np.concatenate(parts))
    return np.concatenate([values[:1], values[1:][values[1:] != values[:-1]]])
