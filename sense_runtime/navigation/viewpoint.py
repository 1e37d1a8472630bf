"""A session's view of the corpus: builds cones from its position, and ranks the passages inside them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sense_runtime.artifacts.stores import Stores
from sense_runtime.kernels.arrays import Mask, Rows, Scores, Vectors
from sense_runtime.kernels.reranking import blend
from sense_runtime.lazy import lazy
from sense_runtime.navigation.positions import resolve_position
from sense_runtime.navigation.weights import WEIGHTS
from sense_runtime.retrieval.cone import Cone
from sense_runtime.retrieval.corpus import Corpus
from sense_runtime.retrieval.knn import KnnSearch
from sense_runtime.retrieval.multihop.hops import POOL_SIZE, HopScorer
from sense_runtime.retrieval.multihop.weights import FIRST_HOP
from sense_runtime.retrieval.pipeline import Hit
from sense_runtime.retrieval.query import Query
from sense_runtime.state.model import Session
from sense_runtime.text.words import is_discriminative

_MAX_FLOOR = 0.99


@dataclass(frozen=True)
class LookResult:
    """The hits of a navigation search, with a summary of its geometry as text and as data."""

    hits: Sequence[Hit] = ()
    term_weights: Mapping[str, float] = field(default_factory=dict)
    summary: str = ""
    data: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    members: Callable[[], Sequence[Mask]] = tuple
    """Finds the passages inside each of its cones, which may take a scan of them all."""


@dataclass(frozen=True)
class CandidatePool:
    rows: Rows
    scores: Scores
    via: Mapping[int, int] = field(default_factory=dict)
    """For a row that a link led to, the row that the link leaves."""


class Viewpoint:
    def __init__(self, stores: Stores, corpus: Corpus, session: Session) -> None:
        self.stores = stores
        self.corpus = corpus
        self.session = session
        self.position = resolve_position(self.corpus, stores.embedder, session.position)
        self.unrelated_cosine = stores.index.calibration.unrelated_cosine

    @lazy
    def floor(self) -> float:
        """The cosine that counts as a right angle. A pack of like passages cannot show it, so it has a second bound."""
        return max(0.0, min(self.corpus.low_cosine, self.unrelated_cosine, _MAX_FLOOR))

    def query(self, text: str, allowed: Mask | None = None) -> Query:
        return Query(self.corpus, text, allowed).embed(self.stores.embedder)

    def topic(self, text: str, allowed: Mask) -> Query:
        """Like `query`, but where the text names long documents, search those for the rest of it.

        Otherwise the matches for `Acme layoffs` in Acme's report would be the passages that say most about Acme.
        """
        whole = Query(self.corpus, text, allowed)
        sureness, penalties = whole.named_documents.sureness, whole.named_documents.penalties
        if penalties is not None and sureness.max() >= WEIGHTS.surely_named:
            named = (penalties < WEIGHTS.surely_named) & self.corpus.parents.in_long_document & allowed
            names = {term for term, sure in zip(whole.keywords.terms, sureness.tolist(), strict=True) if sure}
            rest = [word for word in whole.words if whole.term_of(word) not in names]
            if named.any() and any(map(is_discriminative, rest)):
                return self.query(" ".join(text[word.start : word.end] for word in rest), named)
        return whole.embed(self.stores.embedder)

    def cone_towards(self, query: Query) -> Cone:
        if self.position.vector.any():
            return self.cone_along(query.vector, query.allowed)
        return Cone(query.knn, query.allowed, floor=self.floor)

    def cone_along(self, direction: Vectors, allowed: Mask) -> Cone:
        """Return a fully open cone whose apex is the position, less its component along the direction.

        Passages lie on a sphere, so even half a move toward a concept would otherwise leave most matches behind.
        """
        apex = self.position.vector - (self.position.vector @ direction) * direction
        return Cone(KnnSearch(self.corpus, direction, apex), allowed, floor=self.floor)

    def rank_in_cone(self, query: Query, cone: Cone, k: int) -> CandidatePool:
        """Rank the passages inside the cone as multi-hop search would rank its next hop from the position."""
        inside = query.within(cone)
        scorer = HopScorer(inside, inside.candidates(max(2 * k, POOL_SIZE))[0])
        via: dict[int, int] = {}
        if self.position.rows:
            hop = scorer.next_hop([self.position.rows])
            rows, (relevance, origin_positions) = hop.choice.rows, hop.scored()
            origins = zip(rows.tolist(), origin_positions.tolist(), strict=True)
            via = {row: self.position.rows[origin] for row, origin in origins if origin >= 0}
            if self.corpus.parents.in_long_document[self.position.rows[-1]]:
                relevance += self._on_subject(inside, rows)
        else:
            start = scorer.first_hop()
            rows, relevance = start.rows, start.scored(FIRST_HOP)[0]
        drift = self.corpus.vectors(rows) @ self.position.drift
        relevance += WEIGHTS.drift_bonus * drift / query.cosine_spread
        return CandidatePool(rows, blend(cone.scores(rows), relevance, WEIGHTS.blend), via)

    def _on_subject(self, query: Query, rows: Rows) -> Scores:
        """Most names in a passage of a long document are incidental, so a next hop must also suit the query itself."""
        start = HopScorer(query, rows).first_hop()
        direct: Scores = start.scored(FIRST_HOP)[0][start.rows.searchsorted(rows)]
        documents = self.corpus.document_rows
        direct[documents[rows] == documents[self.position.rows[-1]]] += WEIGHTS.own_document
        return direct

    def hits(self, pool: CandidatePool, order: Rows) -> list[Hit]:
        """The hits at these indexes of the pool, in that order."""
        hits = []
        for row, score in zip(pool.rows[order].tolist(), pool.scores[order].tolist(), strict=True):
            via = (self.corpus.passage(pool.via[row]).id,) if row in pool.via else ()
            hits.append(Hit(self.corpus.passage(row), score, via, analyzer=self.corpus.analyzer))
        return hits
