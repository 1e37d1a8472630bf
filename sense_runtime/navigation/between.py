"""What lies between concepts: their intersection, and a path from one to another."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.errors import SenseError
from sense_runtime.kernels import reranking
from sense_runtime.kernels.arrays import Scores
from sense_runtime.kernels.top_k import top_rows
from sense_runtime.navigation.affinity import Affinity, to_concept, to_passages
from sense_runtime.navigation.positions import CLUSTER, rows_named
from sense_runtime.navigation.view import Sight, View
from sense_runtime.navigation.weights import WEIGHTS
from sense_runtime.retrieval.pipeline import Hit

_POOL_FOR_EACH_HIT = 8


@dataclass(frozen=True)
class Stone:
    """One step of a path."""

    label: str
    hits: Sequence[Hit]


def intersect(
    view: View, concepts: Sequence[Affinity], k: int, *, strict: bool, softness: float, angle: float | None
) -> Sight:
    joint = _joint(concepts)
    inside = np.array([_in_cone(view, concept, angle) for concept in concepts])
    # Inside any cone, a passage scores by how well it suits all the concepts. The floor keeps one that is in every
    # cone ahead of one that is in fewer, at the default softness.
    scores = np.where(inside, (1 - WEIGHTS.joint) + WEIGHTS.joint * joint, -np.inf).astype(np.float32)
    combined = reranking.intersect(scores, float(softness), strict)
    hits = [
        Hit(
            view.corpus.passage(row), float(combined[row]), reason=f"in {inside[:, row].sum()} of {len(concepts)} cones"
        )
        for row in top_rows(combined, k).tolist()
    ]
    in_all = int(inside.all(axis=0).sum())
    return Sight(hits, _term_weights(concepts), f"{in_all:,} in every cone", {"in_every_cone": in_all})


def path(view: View, ends: Sequence[Affinity], steps: int, k: int) -> tuple[list[Stone], dict[str, float]]:
    """The two ends and, between them, documents tied to both. A step leans toward the end that it is nearer to."""
    corpus = view.corpus
    first, last = (next(iter(affinity.seeds)) for affinity in ends)
    open_, joint = corpus.everything.copy(), _joint(ends)
    ids = [corpus.passage(row).id for row in (first, last)]
    visited: Counter[str] = Counter()

    def take(row: int) -> None:
        own = corpus.rows_of_document(row)
        # A pack of one long document has its stepping stones inside that document.
        open_[own if len(own) < len(corpus) / 3 else [row]] = False

    def hit(row: int) -> Hit:
        take(row)
        visited.update(filter(None, corpus.titles([row])))
        via = tuple(id_ for id_, affinity in zip(ids, ends, strict=True) if affinity.links[row] >= WEIGHTS.in_view)
        return Hit(corpus.passage(row), float(joint[row]), via)

    edges = [Stone(label, [replace(hit(row), score=1.0, via=())]) for label, row in (("start", first), ("end", last))]
    ways = 0.5 + WEIGHTS.path_lean * (np.linspace(-1, 1, steps) if steps > 1 else np.zeros(1))
    found: dict[int, list[Hit]] = {}
    # From the middle outwards, so that what suits both ends alike stands in the middle.
    for step in np.argsort(np.abs(ways - 0.5), kind="stable").tolist():
        raise_if_cancelled()
        scores = np.where(open_, _joint(ends, [1 - ways[step], ways[step]]), np.float32(-np.inf))
        pool = corpus.best_of_documents(scores, _POOL_FOR_EACH_HIT * k).tolist()
        titles = dict(zip(pool, corpus.titles(pool), strict=True))
        found[step] = []
        while titles and len(found[step]) < k:
            row = max(titles, key=lambda row: scores[row] * WEIGHTS.repeated_title ** visited[titles[row]])
            found[step].append(hit(row))
            del titles[row]
    between = filter(None, (found[step] for step in range(steps)))
    stones = [Stone(f"step {number}", hits) for number, hits in enumerate(between, 1)]
    return [edges[0], *stones, edges[1]], _term_weights(ends)


def affinity_to(view: View, name: str, allowed: NDArray[np.bool_] | None = None) -> Affinity:
    """To the hit or cluster of this id or, if there is none, to the concept that it spells."""
    if name.startswith(CLUSTER) or view.corpus.find(name.strip("[]")) is not None:
        return to_passages(view.corpus, rows_named(view.corpus, name), allowed)
    if not (view.corpus.everything if allowed is None else allowed).any():
        raise SenseError("There is no passage to navigate. Widen the filter, or add some with sense_ingest.")
    return to_concept(view.query(name, allowed))


def _joint(concepts: Sequence[Affinity], shares: Sequence[float] | None = None) -> Scores:
    """A geometric mean, so that a passage must suit each concept. The floor lets one tie count for something."""
    logs = [np.log(np.maximum(concept.scores, 0) + WEIGHTS.joint_floor) for concept in concepts]
    joint: Scores = (np.exp(np.average(logs, axis=0, weights=shares)) - WEIGHTS.joint_floor).astype(np.float32)
    return joint


def _in_cone(view: View, concept: Affinity, angle: float | None) -> NDArray[np.bool_]:
    if angle is None:
        return concept.scores >= WEIGHTS.in_view
    return replace(view.cone_towards(concept.query), degrees=angle).all_scores() > -np.inf


def _term_weights(concepts: Sequence[Affinity]) -> dict[str, float]:
    return {term: weight for concept in concepts for term, weight in concept.query.keywords.weights().items()}
