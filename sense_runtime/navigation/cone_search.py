"""The searches of `sense_look`, `sense_focus` and `sense_zoom`: ranking inside a cone from the session's position."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from sense_runtime.kernels.arrays import Mask, Vectors
from sense_runtime.kernels.reranking import blend, min_max_scale, mmr, orthogonal_directions, with_novelty
from sense_runtime.kernels.top_k import top_rows
from sense_runtime.models.embedding.base import normalize
from sense_runtime.navigation.affinity import among_documents, concept_affinity
from sense_runtime.navigation.query_parsing import sub_phrases
from sense_runtime.navigation.viewpoint import CandidatePool, LookResult, Viewpoint
from sense_runtime.navigation.weights import WEIGHTS
from sense_runtime.retrieval.answerability import judge
from sense_runtime.retrieval.clusters import kmeans_centroids
from sense_runtime.retrieval.cone import ANY_DEPTH, Cone
from sense_runtime.retrieval.knn import share_scan
from sense_runtime.retrieval.query import Query

_POOL_SIZE = 60
_FEEDBACK_HITS = 5
_EXPANSION_PASSAGES = 100
_EXPANSION_CLUSTERS = 4
_HITS_PER_DIRECTION = 10


@dataclass(frozen=True)
class LookOptions:
    angle: float | None
    depth: float | None
    rerank: Literal["blend", "mmr", "none"]
    novelty: float | None
    widen: bool
    expand: bool


def look(view: Viewpoint, query: Query, k: int, options: LookOptions) -> LookResult:
    """With no angle, the cone opens as far as its best hits need, and reports how far that was."""
    cone = replace(view.cone_towards(query), degrees=float(options.angle or 180), depth=options.depth or ANY_DEPTH)
    cone = cone.widened() if options.widen else cone
    if options.expand:
        pool = _expanded_pool(view, query, cone.all_scores() > -np.inf, max(_POOL_SIZE, 3 * k))
    elif options.rerank == "none":
        pool = CandidatePool(*cone.top_k(max(_POOL_SIZE, k) if options.novelty else k))
    else:
        pool = view.rank_in_cone(query, cone, k)
    vectors = view.corpus.vectors(pool.rows)
    if novelty := WEIGHTS.expanded_novelty * options.expand if options.novelty is None else options.novelty:
        explored = view.corpus.vectors(view.corpus.find_all(view.session.explored))
        pool = replace(pool, scores=with_novelty(vectors, explored, pool.scores, float(novelty)))
    diversify = options.expand or options.rerank == "mmr"
    # MMR weighs scores against cosines, so they shrink to the range that the cosines have.
    order = (
        mmr(vectors, pool.scores * np.float32(1 - view.floor), k, WEIGHTS.mmr)
        if diversify
        else top_rows(pool.scores, k)
    )
    degrees = cone.degrees_of(pool.rows[order]) if options.angle is None and len(order) else cone.degrees
    is_widened = options.angle not in (None, degrees)
    summary = f"{degrees:g}° cone" + (f", widened from {options.angle:g}°" if is_widened else "")
    notes = (summary,) if is_widened else ()
    hits, members = view.hits(pool, order), partial(_members, replace(cone, degrees=degrees))
    return LookResult(hits, query.keywords.weights(), summary, {"angle": degrees}, notes, members)


def focus(view: Viewpoint, query: Query, k: int, angle: float | None, min_alignment: float | None) -> LookResult:
    """Search a narrow cone that is never widened, keeping only passages whose rescaled cosine reaches a minimum."""
    cone = _narrowed(view.cone_towards(query), angle, max(k, int(WEIGHTS.focus_share * len(view.corpus))))
    is_judged = min_alignment is None
    if min_alignment is None:
        unrelated = cone.rescaled(view.unrelated_cosine)
        min_alignment = round(unrelated + WEIGHTS.focus_floor * (1 - unrelated), 2)
    cone = replace(cone, min_cosine=cone.unscaled(min_alignment))
    pool, degrees = view.rank_in_cone(query, cone, k), cone.degrees
    summary = f"{degrees:g}° cone, alignment at least {min_alignment:g}"
    data = {"angle": degrees, "min_alignment": min_alignment}
    best = top_rows(pool.scores, k)
    # In a large pack, some passage lies near to any query.
    if is_judged and not judge(view.stores, query, pool.rows[best].tolist()).is_related:
        best = best[:0]
    return LookResult(view.hits(pool, best), query.keywords.weights(), summary, data, members=partial(_members, cone))


def zoom(view: Viewpoint, query: Query, k: int, angles: Sequence[float] | None) -> LookResult:
    """Search narrowing cones, each turned towards the last one's best hits (Rocchio feedback), until one is empty."""
    affinity = concept_affinity(query).scores
    cone, pool, stages = view.cone_towards(query), CandidatePool(np.empty(0, np.int64), np.empty(0, np.float32)), []
    shares = WEIGHTS.zoom_shares
    for number in range(len(angles or shares)):
        count = 0 if angles else max(k * 2 ** (len(shares) - number), int(shares[number] * len(view.corpus)))
        cone = _narrowed(cone, angles[number] if angles else None, count)
        scores = cone.all_scores()
        rows = np.flatnonzero(scores > -np.inf)
        stages.append({"angle": cone.degrees, "items": len(rows)})
        if not len(rows):
            break
        pool = CandidatePool(rows, blend(scores[rows], affinity[rows], WEIGHTS.zoom_blend))
        best = view.corpus.vectors(rows[top_rows(pool.scores, _FEEDBACK_HITS)]).mean(axis=0)
        cone = view.cone_along(normalize(cone.knn.direction + WEIGHTS.zoom_feedback * normalize(best)), query.allowed)
    summary = "stages " + ", ".join(f"{stage['angle']:g}° ({stage['items']:,})" for stage in stages)
    return LookResult(view.hits(pool, top_rows(pool.scores, k)), query.keywords.weights(), summary, {"stages": stages})


def _expanded_pool(view: Viewpoint, query: Query, in_view: Mask, size: int) -> CandidatePool:
    """Query expansion: take each parent's best passage by affinity, boosted if it lies along a side direction."""
    [affinity] = among_documents([concept_affinity(query)])
    scores = np.where(in_view, affinity.scores, np.float32(-np.inf))
    nearby = top_rows(scores, _EXPANSION_PASSAGES)
    if not len(nearby):
        return CandidatePool(nearby, scores[nearby])
    sideways = np.zeros(len(scores), np.float32)
    directions = _directions(view, query, kmeans_centroids(view.corpus.vectors(nearby), _EXPANSION_CLUSTERS))
    cones = [view.cone_along(direction, in_view) for direction in directions]
    share_scan([cone.knn for cone in cones])
    for rows, alignments in (cone.top_k_aligned(_HITS_PER_DIRECTION) for cone in cones):
        sideways[rows] = np.maximum(sideways[rows], min_max_scale(alignments))
    scores += np.float32(WEIGHTS.side_directions) * sideways
    rows = affinity.parents.best(scores, size)
    seed = next(iter(affinity.seeds))
    own = affinity.parents.rows_of(seed)
    via = {row: seed for row in rows.tolist() if len(affinity.seeds) == 1 and affinity.links[row] and row not in own}
    return CandidatePool(rows, scores[rows], via)


def _directions(view: Viewpoint, query: Query, centroids: Vectors) -> Vectors:
    """Return directions to the query's sub-phrases, to the centroids, and half way to what is new in each centroid."""
    parts = view.stores.embedder.embed_queries(sub_phrases(query.text))
    leaning = normalize(query.vector + (1 - view.floor) ** 0.5 * orthogonal_directions(query.vector, centroids))
    return np.concatenate([parts, centroids, leaning])


def _members(cone: Cone) -> list[Mask]:
    return [cone.all_scores() > -np.inf]


def _narrowed(cone: Cone, angle: float | None, count: int) -> Cone:
    return replace(cone, degrees=angle) if angle else cone.containing(count)
