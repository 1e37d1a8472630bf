"""The candidates for the next hop of each chain in a beam, and the features that do not depend on a link."""

import numpy as np

from sense_runtime.kernels.arrays import Rows, Vectors
from sense_runtime.kernels.hop_features import (
    ENTITY_FEATURES,
    candidate_pairs,
    entity_bonuses,
    title_overlap,
    unused_entity_shares,
    vector_features,
)
from sense_runtime.retrieval.linear_model import Bonuses, Features
from sense_runtime.retrieval.query import Query


class HopCandidates:
    """Pairs of a chain and a passage that may extend it. The whole beam is scored at once, to save calls."""

    def __init__(self, query: Query, chains: Rows, offered: Rows, parts: Vectors) -> None:
        """`chains` has a row for each chain; the first hop's one is empty. A pair is chain * passages + row.

        `parts` has two vectors for each chain that has passages: of the query's terms that it lacks, and of the rest.
        """
        self.query, self.chains = query, chains
        corpus = query.corpus
        self.pairs, self.rows = candidate_pairs(np.sort(offered), chains, query.allowed)
        if query.cone and chains.size:
            inside = query.allows(self.rows)
            self.pairs, self.rows = self.pairs[inside], self.rows[inside]
        self.starts = self.pairs.searchsorted(np.arange(len(chains) + 1) * len(corpus))
        """Where each chain's candidates start, and where the last one's end."""
        self._vectors = vector_features(corpus.arrays, self.rows, self.starts, query.knn.targets, parts, chains)

    def base_features(self) -> Features:
        """Titles count because one often joins words from the query and from the chain."""
        query, corpus, rows = self.query, self.query.corpus, self.rows
        penalties, (found, shares) = query.named_documents.penalties, query.entity_mentions
        in_query, bridging, both = title_overlap(corpus.arrays, rows, self.starts, query.sorted_keys, self.chains)
        zeros = np.zeros(len(rows), np.float32)
        features = {
            "other_document": zeros if penalties is None else penalties[rows] ** 3,
            "other_form": zeros if query.other_form_bm25 is None else query.other_form_bm25[rows],
            "coverage": query.coverage[rows],
            "context_gain": self._vectors[3] / query.cosine_spread,
            "opens_document": self._vectors[4],
            "query_entity_share": unused_entity_shares(
                self.pairs, len(corpus), self.chains, found.name, found.row, shares
            ),
            "title_in_query": in_query,
        }
        if self.chains.size:
            features.update(title_in_chain=bridging, title_from_both=np.sqrt(in_query * bridging), title_covered=both)
        return features

    def chain_features(self) -> Features:
        """Return the features that need a chain. `similarity` is 0 for an average passage and 1 for a copy."""
        query, bm25 = self.query, self.query.bm25[self.rows]
        cosine, uncovered, covered = self._vectors[:3] / query.cosine_spread
        similarity = (self._vectors[5] - query.mean_cosine) / max(1 - query.mean_cosine, 1e-3)
        return {
            "bm25": bm25,
            "hybrid": bm25 + cosine,
            "uncovered_cosine": uncovered,
            "covered_cosine": covered,
            "similarity": similarity,
            "similarity_squared": similarity * similarity,
            "similarity_deep": similarity * (self.chains.shape[1] > 1),
            "same_document": self._vectors[6],
        }

    def entity_bonuses(self) -> Bonuses:
        """Reward the passages that the query names, unless the chain already has one about the same name."""
        query = self.query
        candidate, values = entity_bonuses(self.pairs, len(query.corpus), self.chains, query.entity_match_columns)
        return Bonuses(candidate, dict(zip(ENTITY_FEATURES, values, strict=True)))
