"""The candidates for the next hop of each chain in a beam, and the features that do not depend on a link."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from sense_runtime.kernels.arrays import Keys, Mask, Rows, Scores, find_sorted
from sense_runtime.kernels.hop_features import title_overlap, unused_entity_shares, vector_features
from sense_runtime.lazy import lazy
from sense_runtime.retrieval.corpus import Segment
from sense_runtime.retrieval.linear_model import Bonuses, Features
from sense_runtime.retrieval.query import Query


@dataclass(frozen=True)
class HopCandidates:
    """Pairs of a chain and a passage that may extend it. The whole beam is scored at once, to save calls."""

    query: Query
    chains: Rows
    """A matrix with each chain's rows. For the first hop there is one chain, which is empty."""
    covered: list[Keys]
    """For each chain, its passages' terms, ascending."""
    missing: Mask
    """For each chain, a mask of the query terms that it lacks."""
    pairs: Rows
    """The candidates as sorted `pair_key` values."""

    @lazy
    def rows(self) -> Rows:
        return self.pairs % len(self.query.corpus)

    @lazy
    def chain_of(self) -> Rows:
        return self.pairs // len(self.query.corpus)

    @lazy
    def starts(self) -> Rows:
        """Where each chain's candidates start, and where the last one's end."""
        return self.chain_of.searchsorted(np.arange(len(self.chains) + 1))

    def chain_features(self) -> Features:
        """Return the cosine features that need a chain. `similarity` is 0 for an average passage and 1 for a copy."""
        mean, (cosine, uncovered, covered) = self.query.mean_cosine, self._relative_cosines
        similarity = (self._vector_features[5] - mean) / max(1 - mean, 1e-3)
        return {
            "hybrid": self.query.bm25[self.rows] + cosine,
            "uncovered_cosine": uncovered,
            "covered_cosine": covered,
            "similarity": similarity,
            "similarity_squared": similarity**2,
            "similarity_deep": similarity * (self.chains.shape[1] > 1),
        }

    def base_features(self) -> Features:
        query, (cosines, in_context, opening) = self.query, self._vector_features[:3]
        penalties = query.named_documents.penalties
        return {
            "other_document": np.zeros(len(self.rows)) if penalties is None else penalties[self.rows] ** 3,
            "coverage": query.coverage[self.rows],
            "context_gain": (in_context - cosines) / query.cosine_spread,
            "opens_document": opening,
            "query_entity_share": self._query_entity_shares(),
            **self._title_features(),
        }

    def entity_bonuses(self) -> Bonuses:
        """Reward the passages that the query names, unless the chain already has one about the same name."""
        matches = self.query.entity_match_columns
        match, is_matched = find_sorted(matches.rows, self.rows)
        candidate = np.flatnonzero(is_matched)
        match = match[candidate]
        if len(candidate) and self.chains.size:
            used, is_used = find_sorted(matches.rows, self.chains[self.chain_of[candidate]])
            start, end = matches.start[match, None], matches.end[match, None]
            overlaps = (matches.start[used] < end) & (start < matches.end[used])
            available = ~(is_used & matches.whole[used] & overlaps).any(axis=1)
            candidate, match = candidate[available], match[available]
        features = {
            "entity_match": np.ones(len(match)),
            "entity_partial": ~matches.whole[match],
            "entity_share": matches.share[match],
            "entity_frequency": np.log(matches.passage_count[match]),
            "entity_subjects": np.log(matches.subject_count[match]),
        }
        return Bonuses(candidate, features)

    @lazy
    def _relative_cosines(self) -> Scores:
        """The cosines to the query and its two parts: 0 for a chain's best, and about -1 for an average passage."""
        cosines, counts = self._vector_features[[0, 3, 4]], self.starts[1:] - self.starts[:-1]
        best = np.maximum.reduceat(cosines, self.starts[:-1][counts > 0], axis=1).repeat(counts[counts > 0], axis=1)
        return (cosines - best) / self.query.cosine_spread

    @lazy
    def _vector_features(self) -> Scores:
        query = self.query
        chains = query.corpus.vectors(self.chains.ravel()).reshape(*self.chains.shape, len(query.vector))
        if self.chains.size:
            chains = np.concatenate([query.split_vectors(self.missing), chains], axis=1)

        def measure(segment: Segment, rows: Rows, chain_of: Rows) -> Scores:
            documents = segment.documents.document_rows
            return vector_features(segment.index.vectors, documents, rows, chain_of, query.knn.targets, chains)

        return query.corpus.map_segments(measure, self.rows, self.chain_of)

    def _query_entity_shares(self) -> Scores:
        """For each candidate, the largest query share of a name that it mentions and its chain does not."""
        found, shares = self.query.entity_mentions
        return unused_entity_shares(self.pairs, len(self.query.corpus), self.chains, found.name, found.row, shares)

    def _title_features(self) -> Features:
        """The overlap of each title with the query and the chain, since a title often joins words from both."""
        query_terms, covered = self.query.sorted_keys, np.concatenate(self.covered)
        starts = np.array([*accumulate(map(len, self.covered), initial=0)])

        def measure(segment: Segment, rows: Rows, chain_of: Rows) -> Scores:
            index = segment.index
            return title_overlap(index.title_starts, index.title_terms, rows, chain_of, query_terms, starts, covered)

        in_query, bridging, both = self.query.corpus.map_segments(measure, self.rows, self.chain_of)
        later = {"title_in_chain": bridging, "title_from_both": np.sqrt(in_query * bridging), "title_covered": both}
        return {"title_in_query": in_query} | (later if self.chains.size else {})


def pair_key(query: Query, chain: Rows | int, rows: Rows) -> Rows:
    """One number for a chain and a row, which sorts by the chain first."""
    return chain * len(query.corpus) + rows
