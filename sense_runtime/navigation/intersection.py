"""The search of `sense_intersect`: passages that concern several concepts at once."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sense_runtime.kernels import reranking
from sense_runtime.kernels.arrays import Mask, Scores
from sense_runtime.kernels.top_k import top_rows
from sense_runtime.navigation.affinity import Affinity, joint_affinity, term_weights
from sense_runtime.navigation.viewpoint import LookResult, Viewpoint
from sense_runtime.navigation.weights import WEIGHTS
from sense_runtime.retrieval.pipeline import Hit

_NOTHING_SHARED = "No passage concerns all of these concepts."


def intersect(
    view: Viewpoint, concepts: Sequence[Affinity], k: int, *, strict: bool, softness: float, angle: float | None
) -> LookResult:
    corpus, joint = view.corpus, joint_affinity(concepts)
    inside = np.array([_in_cone(view, concept, angle) for concept in concepts])
    # Inside any cone, a passage scores by how well it suits all the concepts. The floor keeps one that is in every
    # cone ahead of one that is in fewer, at the default softness.
    scores = np.where(inside, (1 - WEIGHTS.joint) + WEIGHTS.joint * joint, -np.inf).astype(np.float32)
    combined = reranking.intersect(scores, float(softness), strict)
    sizes, in_all = inside.sum(axis=1).tolist(), int(inside.all(axis=0).sum())
    if not in_all:
        combined = _taking_turns(combined, inside, k)
    reasons = {row: f"in {inside[:, row].sum()} of {len(concepts)} cones" for row in top_rows(combined, k).tolist()}
    hits = [
        Hit(corpus.passage(row), float(combined[row]), reason=reason, analyzer=corpus.analyzer)
        for row, reason in reasons.items()
    ]
    summary = f"cones of {' and '.join(f'{size:,}' for size in sizes)} passages, {in_all:,} in every cone"
    data = {"in_each_cone": sizes, "in_every_cone": in_all}
    notes = () if in_all else (_NOTHING_SHARED,)
    return LookResult(hits, term_weights(concepts), summary, data, notes, lambda: list(inside))


def _taking_turns(scores: Scores, inside: Mask, k: int) -> Scores:
    """Discount each further hit of the same cones, so that two reports and a subject give hits from both reports."""
    combinations, discounted = np.packbits(inside, axis=0)[0], np.full(len(scores), -np.inf, np.float32)
    for combination in np.unique(combinations):
        best = top_rows(np.where(combinations == combination, scores, np.float32(-np.inf)), k)
        discounted[best] = scores[best] * WEIGHTS.repeated_cones ** np.arange(len(best))
    return discounted


def _in_cone(view: Viewpoint, concept: Affinity, angle: float | None) -> Mask:
    if angle is None:
        return concept.scores >= WEIGHTS.in_view
    return replace(view.cone_towards(concept.query), degrees=angle).all_scores() > -np.inf
