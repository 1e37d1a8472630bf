"""What can be seen from a position: cones aimed at a query, and the ranking inside them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sense_runtime.embedding.base import Vectors
from sense_runtime.kernels.cones import WIDEST_DEGREES, cone_geometry, cone_scores
from sense_runtime.kernels.reranking import blend
from sense_runtime.kernels.scoring import Scores
from sense_runtime.navigation.places import locate
from sense_runtime.navigation.weights import WEIGHTS
from sense_runtime.search.ingested import current_space
from sense_runtime.search.query import Query
from sense_runtime.search.ranking import Hit
from sense_runtime.search.steps import Stepper
from sense_runtime.search.weights import START, STEP
from sense_runtime.state.model import Session
from sense_runtime.stores import Stores

# Half of the way round is as wide as a cone gets, and no two unit vectors are further apart than this.
ANY_DEPTH = 2.01


@dataclass(frozen=True)
class Sight:
    """The outcome of a look."""

    hits: Sequence[Hit] = ()
    term_weights: Mapping[str, float] = field(default_factory=dict)
    remark: str = ""
    data: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Aim:
    """Every passage, as seen from an apex along a direction."""

    direction: Vectors
    alignment: Scores
    distance: Scores

    def degrees_holding(self, count: int) -> float:
        """The half-angle of the narrowest cone that holds so many passages, or else all that lie ahead."""
        count = min(count, len(self.alignment))
        return min(self.degrees_of(np.argpartition(-self.alignment, count - 1)[:count]), WIDEST_DEGREES)

    def degrees_of(self, rows: NDArray[np.int64] | list[int]) -> float:
        """The half-angle of the narrowest cone that holds these rows, rounded up to a whole degree."""
        least = float(np.clip(self.alignment[rows].min(initial=1), -1, 1))
        return min(math.floor(math.degrees(math.acos(least))) + 1.0, 180.0)


@dataclass(frozen=True)
class Pool:
    rows: NDArray[np.int64]
    scores: Scores
    via: Mapping[int, int] = field(default_factory=dict)
    """For a row that a link led to, the row that the link leaves."""


class View:
    def __init__(self, stores: Stores, session: Session) -> None:
        self.stores = stores
        self.space = current_space(stores)
        self.session = session
        self.place = locate(self.space, stores.embedder, session.position)

    def query(self, text: str, allowed: NDArray[np.bool_] | None = None) -> Query:
        return Query(self.space, text, self.stores.embedder.embed_queries([text])[0], allowed)

    def aim_at(self, query: Query) -> Aim:
        return self.aim(query.vector, query.allowed)

    def aim(self, direction: Vectors, allowed: NDArray[np.bool_]) -> Aim:
        """From the position, less the way that it has come along the direction.

        Passages lie on a sphere, so even half a step toward a concept would leave most of its matches behind.
        """
        apex = self.place.vector - (self.place.vector @ direction) * direction
        parts = [
            cone_geometry(segment.index.vectors, apex, direction, allowed[start : start + len(segment.index)])
            for segment, start in zip(self.space.segments, self.space.starts, strict=False)
        ]
        return Aim(direction, *map(np.concatenate, zip(*parts, strict=True)))

    def cone(self, aim: Aim, degrees: float, depth: float = ANY_DEPTH) -> Scores:
        return cone_scores(aim.alignment, aim.distance, self.space.importance, float(degrees), float(depth))

    def blended(self, query: Query, cone: Scores, k: int) -> Pool:
        """The cone decides what is in view. Inside it, the ranking is that of multi-hop search's next step."""
        inside = cone > -np.inf
        if not inside.any():
            return Pool(np.empty(0, np.int64), np.empty(0, np.float32))
        stepper = Stepper(query.within(inside), self.stores.embedder, 2 * k)
        via: dict[int, int] = {}
        if self.place.rows:
            step = stepper.steps([self.place.rows])[0]
            rows, relevance = step.choice.rows, step.choice.scores(STEP)
            via = {int(rows[candidate]): origin for candidate, origin in step.origins().items()}
        else:
            start = stepper.start()
            rows, relevance = start.rows, start.scores(START)
        drift = self.space.vectors(rows) @ self.place.drift
        relevance += WEIGHTS.pull * drift / query.cosine_spread
        return Pool(rows, blend(cone[rows], relevance.astype(np.float32), WEIGHTS.blend), via)

    def hits(self, pool: Pool, order: NDArray[np.int64]) -> list[Hit]:
        """`order` indexes the pool."""
        hits = []
        for row, score in zip(pool.rows[order].tolist(), pool.scores[order].tolist(), strict=True):
            via = (self.space.passage(pool.via[row]).id,) if row in pool.via else ()
            hits.append(Hit(self.space.passage(row), score, via))
        return hits
