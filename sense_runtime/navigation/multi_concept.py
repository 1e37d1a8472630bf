"""Searches on several concepts: their intersection, and a path of passages from one to another."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.errors import SenseError
from sense_runtime.kernels import reranking
from sense_runtime.kernels.arrays import Mask, Scores
from sense_runtime.kernels.top_k import top_rows
from sense_runtime.navigation.affinity import Affinity, concept_affinity, passage_affinity
from sense_runtime.navigation.positions import CLUSTER_PREFIX, resolve_id
from sense_runtime.navigation.viewpoint import LookResult, Viewpoint
from sense_runtime.navigation.weights import WEIGHTS
from sense_runtime.retrieval.pipeline import Hit

_POOL_PER_HIT = 8

# The hits at each point of a path, in order, by its label.
Waypoints = dict[str, list[Hit]]


def intersect(
    view: Viewpoint, concepts: Sequence[Affinity], k: int, *, strict: bool, softness: float, angle: float | None
) -> LookResult:
    joint = _geometric_mean(concepts)
    inside = np.array([_in_cone(view, concept, angle) for concept in concepts])
    # Inside any cone, a passage scores by how well it suits all the concepts. The floor keeps one that is in every
    # cone ahead of one that is in fewer, at the default softness.
    scores = np.where(inside, (1 - WEIGHTS.joint) + WEIGHTS.joint * joint, -np.inf).astype(np.float32)
    combined = reranking.intersect(scores, float(softness), strict)
    reasons = {row: f"in {inside[:, row].sum()} of {len(concepts)} cones" for row in top_rows(combined, k).tolist()}
    hits = [
        Hit(view.corpus.passage(row), float(combined[row]), reason=reason, analyzer=view.corpus.analyzer)
        for row, reason in reasons.items()
    ]
    in_all = int(inside.all(axis=0).sum())
    return LookResult(hits, _term_weights(concepts), f"{in_all:,} in every cone", {"in_every_cone": in_all})


def path(view: Viewpoint, ends: Sequence[Affinity], steps: int, k: int) -> tuple[Waypoints, dict[str, float]]:
    """Return the two ends and, between them, documents tied to both. A waypoint favours the end that is nearer."""
    corpus = view.corpus
    first, last = (next(iter(affinity.seeds)) for affinity in ends)
    available, joint = corpus.everything.copy(), _geometric_mean(ends)
    ids = [corpus.passage(row).id for row in (first, last)]
    visited: Counter[str] = Counter()

    def exclude(row: int) -> None:
        own = corpus.rows_of_document(row)
        # In a pack of one long document, the waypoints are inside that document.
        available[own if len(own) < len(corpus) / 3 else [row]] = False

    def hit(row: int) -> Hit:
        exclude(row)
        visited.update(filter(None, [corpus.passage(row).title]))
        via = tuple(id_ for id_, affinity in zip(ids, ends, strict=True) if affinity.links[row] >= WEIGHTS.in_view)
        return Hit(corpus.passage(row), float(joint[row]), via, analyzer=corpus.analyzer)

    start, end = ([replace(hit(row), score=1.0, via=())] for row in (first, last))
    fractions = 0.5 + WEIGHTS.path_bias * (np.linspace(-1, 1, steps) if steps > 1 else np.zeros(1))
    found: dict[int, list[Hit]] = {}
    # From the middle outwards, so that what suits both ends alike stands in the middle.
    for step in np.argsort(np.abs(fractions - 0.5), kind="stable").tolist():
        raise_if_cancelled()
        scores = np.where(available, _geometric_mean(ends, [1 - fractions[step], fractions[step]]), np.float32(-np.inf))
        pool = corpus.best_of_documents(scores, _POOL_PER_HIT * k).tolist()
        titles = {row: corpus.passage(row).title for row in pool}
        found[step] = []
        while titles and len(found[step]) < k:
            row = max(titles, key=lambda row: scores[row] * WEIGHTS.repeated_title ** visited[titles[row]])
            found[step].append(hit(row))
            del titles[row]
    between = filter(None, (found[step] for step in range(steps)))
    waypoints = {f"step {number}": hits for number, hits in enumerate(between, 1)}
    return {"start": start, **waypoints, "end": end}, _term_weights(ends)


def resolve_affinity(view: Viewpoint, name: str, allowed: Mask | None = None) -> Affinity:
    """Return the affinity to the hit or cluster with this id or, if there is none, to `name` as a concept."""
    if name.startswith(CLUSTER_PREFIX) or view.corpus.find(name.strip("[]")) is not None:
        return passage_affinity(view.corpus, resolve_id(view.corpus, name), allowed)
    if not (view.corpus.everything if allowed is None else allowed).any():
        raise SenseError("There is no passage to navigate. Widen the filter, or add some with sense_ingest.")
    return concept_affinity(view.query(name, allowed))


def _geometric_mean(concepts: Sequence[Affinity], shares: Sequence[float] | None = None) -> Scores:
    """Combine the concepts' scores, so that a passage must suit them all. A floor keeps one zero from ruling it out."""
    logs = [np.log(np.maximum(concept.scores, 0) + WEIGHTS.joint_floor) for concept in concepts]
    joint: Scores = (np.exp(np.average(logs, axis=0, weights=shares)) - WEIGHTS.joint_floor).astype(np.float32)
    return joint


def _in_cone(view: Viewpoint, concept: Affinity, angle: float | None) -> Mask:
    if angle is None:
        return concept.scores >= WEIGHTS.in_view
    return replace(view.cone_towards(concept.query), degrees=angle).all_scores() > -np.inf


def _term_weights(concepts: Sequence[Affinity]) -> dict[str, float]:
    return {term: weight for concept in concepts for term, weight in concept.query.keywords.weights().items()}
