"""What can be seen from a position: cones aimed at a query, and the ranking inside them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sense_runtime.artifacts.stores import Stores
from sense_runtime.kernels.arrays import Scores, Vectors
from sense_runtime.kernels.reranking import blend
from sense_runtime.navigation.positions import locate
from sense_runtime.navigation.weights import WEIGHTS
from sense_runtime.retrieval.cone import Cone
from sense_runtime.retrieval.ingested import current_corpus
from sense_runtime.retrieval.knn import KnnSearch
from sense_runtime.retrieval.multihop.hops import POOL_SIZE, HopScorer
from sense_runtime.retrieval.multihop.weights import FIRST_HOP
from sense_runtime.retrieval.pipeline import Hit
from sense_runtime.retrieval.query import Query
from sense_runtime.state.model import Session


@dataclass(frozen=True)
class Sight:
    """The outcome of a look."""

    hits: Sequence[Hit] = ()
    term_weights: Mapping[str, float] = field(default_factory=dict)
    remark: str = ""
    data: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Pool:
    rows: NDArray[np.int64]
    scores: Scores
    via: Mapping[int, int] = field(default_factory=dict)
    """For a row that a link led to, the row that the link leaves."""


class View:
    def __init__(self, stores: Stores, session: Session) -> None:
        self.stores = stores
        self.corpus = current_corpus(stores)
        self.session = session
        self.place = locate(self.corpus, stores.embedder, session.position)

    def query(self, text: str, allowed: NDArray[np.bool_] | None = None) -> Query:
        return Query(self.corpus, text, allowed).embed(self.stores.embedder)

    def cone_towards(self, query: Query) -> Cone:
        return (
            self.cone_along(query.vector, query.allowed) if self.place.vector.any() else Cone(query.knn, query.allowed)
        )

    def cone_along(self, direction: Vectors, allowed: NDArray[np.bool_]) -> Cone:
        """Wide open, from the position less the way that it has come along the direction.

        Passages lie on a sphere, so even half a step toward a concept would leave most of its matches behind.
        """
        apex = self.place.vector - (self.place.vector @ direction) * direction
        return Cone(KnnSearch(self.corpus, direction, apex), allowed)

    def blended(self, query: Query, cone: Cone, k: int) -> Pool:
        """The cone decides what is in view. Inside it, the ranking is that of multi-hop search's next step."""
        inside = query.within(cone)
        scorer = HopScorer(inside, inside.top_k(max(2 * k, POOL_SIZE))[0])
        via: dict[int, int] = {}
        if self.place.rows:
            step = scorer.next_hop([self.place.rows])
            rows, (relevance, places) = step.choice.rows, step.scored()
            origins = zip(rows.tolist(), places.tolist(), strict=True)
            via = {row: self.place.rows[origin] for row, origin in origins if origin >= 0}
        else:
            start = scorer.first_hop()
            rows, relevance = start.rows, start.scored(FIRST_HOP)[0]
        drift = self.corpus.vectors(rows) @ self.place.drift
        relevance += WEIGHTS.pull * drift / query.cosine_spread
        return Pool(rows, blend(cone.scores(rows), relevance, WEIGHTS.blend), via)

    def hits(self, pool: Pool, order: NDArray[np.int64]) -> list[Hit]:
        """`order` indexes the pool."""
        hits = []
        for row, score in zip(pool.rows[order].tolist(), pool.scores[order].tolist(), strict=True):
            via = (self.corpus.passage(pool.via[row]).id,) if row in pool.via else ()
            hits.append(Hit(self.corpus.passage(row), score, via))
        return hits
