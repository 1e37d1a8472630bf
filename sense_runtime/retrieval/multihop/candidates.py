"""The candidates of a beam of chains, and the features that they have whatever led to them."""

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
    """A passage stands once for each chain that it may go on. All are measured at once, so a beam costs few calls."""

    query: Query
    chains: Rows
    """A line of rows for each chain. At the start there is one chain, of none."""
    covered: list[Keys]
    """For each chain, its passages' terms, ascending."""
    left: Mask
    """A line for each chain: which of the query's terms it lacks."""
    pairs: Rows
    """Ascending; see `pair`."""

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

    def vector_features(self) -> Features:
        """Those that need a chain. `likeness` is 0 for an average passage, and 1 for one of the chain's own."""
        usual, (_, left, covered) = self.query.mean_cosine, self._below_best
        likeness = (self._measures[5] - usual) / max(1 - usual, 1e-3)
        return {
            "uncovered_cosine": left,
            "covered_cosine": covered,
            "similarity": likeness,
            "similarity_squared": likeness**2,
            "similarity_deep": likeness * (self.chains.shape[1] > 1),
        }

    def own_features(self) -> Features:
        query, (cosines, in_context, opening) = self.query, self._measures[:3]
        return {
            "hybrid": query.bm25[self.rows] + self._below_best[0],
            "coverage": query.coverage[self.rows],
            "context_gain": (in_context - cosines) / query.cosine_spread,
            "opens_document": opening,
            "query_entity_share": self._query_names(),
            **self._title_features(),
        }

    def entity_bonuses(self) -> Bonuses:
        """A name that a passage of the chain is about has been used, and earns nothing more."""
        named = self.query.entity_match_columns
        match, is_named = find_sorted(named.rows, self.rows)
        candidate = np.flatnonzero(is_named)
        match = match[candidate]
        if len(candidate) and self.chains.size:
            own, is_used = find_sorted(named.rows, self.chains[self.chain_of[candidate]])
            overlaps = (named.start[own] < named.end[match, None]) & (named.start[match, None] < named.end[own])
            open_ = ~(is_used & named.whole[own] & overlaps).any(axis=1)
            candidate, match = candidate[open_], match[open_]
        features = {
            "entity_match": np.ones(len(match)),
            "entity_partial": ~named.whole[match],
            "entity_share": named.share[match],
            "entity_frequency": np.log(named.passage_count[match]),
            "entity_subjects": np.log(named.subject_count[match]),
        }
        return Bonuses(candidate, features)

    @lazy
    def _below_best(self) -> Scores:
        """The cosines to the query and its two parts: 0 for a chain's best, and about -1 for an average passage."""
        cosines, counts = self._measures[[0, 3, 4]], self.starts[1:] - self.starts[:-1]
        best = np.maximum.reduceat(cosines, self.starts[:-1][counts > 0], axis=1).repeat(counts[counts > 0], axis=1)
        scaled: Scores = (cosines - best) / self.query.cosine_spread
        return scaled

    @lazy
    def _measures(self) -> Scores:
        query = self.query
        chains = query.corpus.vectors(self.chains.ravel()).reshape(*self.chains.shape, len(query.vector))
        if self.chains.size:
            chains = np.concatenate([query.split_vectors(self.left), chains], axis=1)

        def measure(segment: Segment, rows: Rows, chain_of: Rows) -> Scores:
            documents = segment.documents.document_rows
            return vector_features(segment.index.vectors, documents, rows, chain_of, query.knn.targets, chains)

        return query.corpus.measure(measure, self.rows, self.chain_of)

    def _query_names(self) -> Scores:
        """The largest share of the query in one name that it mentions and its chain does not."""
        found, shares = self.query.entity_mentions
        return unused_entity_shares(self.pairs, len(self.query.corpus), self.chains, found.name, found.row, shares)

    def _title_features(self) -> Features:
        """A title is often put together from the query's words and the chain's, and is then no name in either."""
        asked, covered = self.query.sorted_keys, np.concatenate(self.covered)
        starts = np.array([*accumulate(map(len, self.covered), initial=0)])

        def measure(segment: Segment, rows: Rows, chain_of: Rows) -> Scores:
            index = segment.index
            return title_overlap(index.title_starts, index.title_terms, rows, chain_of, asked, starts, covered)

        open_, bridging, both = self.query.corpus.measure(measure, self.rows, self.chain_of)
        later = {"title_in_chain": bridging, "title_from_both": np.sqrt(open_ * bridging), "title_covered": both}
        return {"title_in_query": open_} | (later if self.chains.size else {})


def pair(query: Query, chain: Rows | int, rows: Rows) -> Rows:
    """One number for a chain and a row, which sorts by the chain first."""
    return chain * len(query.corpus) + rows
