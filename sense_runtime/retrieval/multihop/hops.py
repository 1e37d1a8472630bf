"""Builds the choice at each hop of a chain: gathers the candidate passages and computes their features."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sense_runtime.artifacts.index import hash_cues
from sense_runtime.kernels.arrays import Keys, Mask, Rows, Scores, Vectors, find_sorted
from sense_runtime.kernels.bm25 import shared_terms, terms_held
from sense_runtime.kernels.entities import LINK_FEATURES, entity_links
from sense_runtime.kernels.hop_features import softmax_top_k, split_query, term_vectors
from sense_runtime.kernels.segments import Cues
from sense_runtime.kernels.top_k import top_rows
from sense_runtime.lazy import lazy
from sense_runtime.retrieval.entity_postings import MAX_POSTINGS
from sense_runtime.retrieval.linear_model import Bonuses, Choice, Features, linear_scores
from sense_runtime.retrieval.multihop.candidates import HopCandidates
from sense_runtime.retrieval.multihop.first_hop import first_hop_features
from sense_runtime.retrieval.multihop.weights import NEXT_HOP
from sense_runtime.retrieval.query import Query
from sense_runtime.text.question_forms import has_form

# Rows, in the order in which they were reached.
Chain = tuple[int, ...]

# The first-stage results that are candidates at every hop.
POOL_SIZE = 60
_UNCOVERED_POOL_SIZE = 20
# A cone may rule most of those out, so more are tried.
_UNCOVERED_POOL_SIZE_IN_CONE = 400
# A term in more than this share of the passages, or than a handful in a small pack, links nothing. Nor does one in
# thousands, however large the pack.
_RARE_SHARE = 1 / 30
_MIN_RARE_COUNT = 4
_MAX_RARE_COUNT = 2_000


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
        self._pool = np.concatenate([first_stage, named[query.allows(named)]])
        self._uncovered: dict[bytes, tuple[Scores, Rows]] = {}

    def first_hop(self) -> Choice:
        found = HopCandidates(self.query, np.empty((1, 0), np.int64), self._pool, self.query.knn.targets[:0])
        features = first_hop_features(self.query, found.rows, found.base_features())
        return Choice(found.rows, features, [found.entity_bonuses()])

    def next_hop(self, beam: Sequence[Chain]) -> HopChoices:
        """Build the choices of a beam whose chains all have the same length."""
        query, chains = self.query, np.array(beam, np.int64)
        segments, size = self._corpus.arrays, len(self._corpus)
        covered = terms_held(segments, chains, query.keywords.keys)
        uncovered = [self._uncovered_bm25(missing) for missing in ~covered]
        links, origins, link_values = entity_links(segments, chains, self._phrases, self._cues, MAX_POSTINGS, size)
        offered = [
            links,
            (np.arange(len(chains))[:, None] * size + self._pool).ravel(),
            *(best + number * size for number, (_, best) in enumerate(uncovered)),
        ]
        found = HopCandidates(query, chains, np.concatenate(offered), split_query(self._term_vectors, covered))
        features = {**found.base_features(), **found.chain_features(), **self._keyword_features(found, uncovered)}
        positions, is_candidate = find_sorted(found.pairs, links)
        linked = np.where(is_candidate, positions, -1)
        per_link = dict(zip(LINK_FEATURES, link_values, strict=True))
        per_link["link_similarity"] = np.append(features["similarity"], np.float32(0))[linked]
        bonuses = [found.entity_bonuses(), Bonuses(linked, per_link)]
        return HopChoices(Choice(found.rows, features, bonuses, self._stop(beam, covered)), found.starts, origins)

    def _keyword_features(self, found: HopCandidates, uncovered: Sequence[tuple[Scores, Rows]]) -> Features:
        query, size = self.query, len(self._corpus)
        own, ratios = np.empty((2, len(found.rows)), np.float32)
        for (start, end), (scores, best) in zip(pairwise(found.starts.tolist()), uncovered, strict=True):
            own[start:end] = taken = scores[found.rows[start:end]]
            ratios[start:end] = taken / scores[best[0]] if len(best) else taken
        last = found.chains[:, -1].copy()
        max_count = float(min(max(_MIN_RARE_COUNT, _RARE_SHARE * size), _MAX_RARE_COUNT))
        shared = shared_terms(self._corpus.arrays, last, found.rows, found.starts, query.sorted_keys, max_count, size)
        return {
            "uncovered_bm25": own / query.top_bm25,
            "uncovered_bm25_ratio": ratios,
            "shared_terms": np.log1p(shared / math.log1p(size)),
        }

    def _uncovered_bm25(self, missing: Mask) -> tuple[Scores, Rows]:
        """Return every row's BM25 of the uncovered query terms, and the best rows by it."""
        if (key := missing.tobytes()) not in self._uncovered:
            query = self.query
            scores = query.masked(query.keywords.postings.bm25(query.keywords.idf * missing))
            rows = top_rows(scores, _UNCOVERED_POOL_SIZE_IN_CONE if query.cone else _UNCOVERED_POOL_SIZE)
            self._uncovered[key] = scores, rows[(scores[rows] > 0) & query.allows(rows)][:_UNCOVERED_POOL_SIZE]
        return self._uncovered[key]

    def _stop(self, beam: Sequence[Chain], covered: Mask) -> Features:
        matches, idf = self.query.entity_matches, self.query.keywords.idf
        shared = self._query_stop_features | {"stop_deep": len(beam[0]) > 1}
        return {name: np.full(len(beam), value, np.float32) for name, value in shared.items()} | {
            "stop_uncovered": np.log1p(len(idf) - covered.sum(axis=1)),
            "stop_named": np.array([chain[0] in matches and matches[chain[0]].whole for chain in beam]),
            "stop_coverage": covered @ idf / (idf.sum() or 1),
        }

    @lazy
    def _query_stop_features(self) -> dict[str, float]:
        query = self.query
        return {
            "stop": 1,
            "stop_length": math.log1p(len(query.words)),
            "stop_question": "?" in query.text or has_form(query.text, "question"),
            "stop_names": math.log1p(sum(query.text[word.start].isupper() for word in query.words[1:])),
            "stop_subject": any(match.whole for match in query.entity_matches.values()),
        }

    @lazy
    def _term_vectors(self) -> Vectors:
        """From the corpus, since embedding the terms would take as long again as embedding the query."""
        corpus, offsets, counts, totals = self.query.keywords.postings
        return term_vectors(corpus.arrays, offsets, counts, totals, corpus.mean_vector)

    @lazy
    def _phrases(self) -> Keys:
        return np.sort(self.query.phrase_keys)

    @lazy
    def _cues(self) -> Cues:
        """The stem prefixes of the query's content words that are not part of a name."""
        in_names = {at for match in self.query.entity_matches.values() if match.whole for at in range(*match.span)}
        free = (word.stem for at, word in enumerate(self.query.words) if not word.is_stop and at not in in_names)
        return np.array(list(set(hash_cues(free).tolist())), np.uint16)
