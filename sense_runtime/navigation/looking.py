"""Looks along one direction: plain, focused or zooming."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from sense_runtime.kernels.reranking import blend, mmr, with_novelty
from sense_runtime.kernels.top_k import top_rows
from sense_runtime.models.embedding.base import normalize
from sense_runtime.navigation.affinity import to_concept
from sense_runtime.navigation.expansion import expanded
from sense_runtime.navigation.view import Pool, Sight, View
from sense_runtime.navigation.weights import WEIGHTS
from sense_runtime.retrieval.cone import ANY_DEPTH, WIDEST_DEGREES, Cone
from sense_runtime.retrieval.query import Query

_POOL = 60
_AIMING_HITS = 5


@dataclass(frozen=True)
class Geometry:
    angle: float | None = None
    depth: float | None = None
    rerank: Literal["blend", "mmr", "none"] = "blend"
    novelty: float | None = None
    widen: bool = True
    expand: bool = False


def look(view: View, query: Query, k: int, geometry: Geometry) -> Sight:
    """With no angle, the cone opens as far as its best hits need, and reports how far that was."""
    # A linked passage can lie in any direction, so from a passage nothing is ruled out beforehand.
    degrees = geometry.angle or (180.0 if view.place.rows else WIDEST_DEGREES)
    cone = replace(view.cone_towards(query), degrees=float(degrees), depth=geometry.depth or ANY_DEPTH)
    cone = cone.widened() if geometry.widen else cone
    if geometry.expand:
        pool = expanded(view, query, cone.all_scores() > -np.inf, max(_POOL, 3 * k))
    elif geometry.rerank == "none":
        pool = Pool(*cone.top_k(max(_POOL, k) if geometry.novelty else k))
    else:
        pool = view.blended(query, cone, k)
    vectors = view.corpus.vectors(pool.rows)
    if novelty := WEIGHTS.expanded_novelty * geometry.expand if geometry.novelty is None else geometry.novelty:
        explored = view.corpus.vectors(view.corpus.find_all(view.session.explored))
        pool = replace(pool, scores=with_novelty(vectors, explored, pool.scores, float(novelty)))
    varied = geometry.expand or geometry.rerank == "mmr"
    order = mmr(vectors, pool.scores, k, WEIGHTS.mmr) if varied else top_rows(pool.scores, k)
    degrees = cone.degrees_of(pool.rows[order]) if geometry.angle is None and len(order) else cone.degrees
    is_widened = geometry.angle not in (None, degrees)
    remark = f"{degrees:g}° cone" + (f", widened from {geometry.angle:g}°" if is_widened else "")
    return Sight(view.hits(pool, order), query.keywords.weights(), remark, {"angle": degrees}, (remark,) * is_widened)


def focus(view: View, query: Query, k: int, angle: float | None, floor: float | None) -> Sight:
    """A narrow cone that is never widened, and only passages whose cosine to the query reaches the floor."""
    unrelated = view.stores.index.calibration.unrelated_cosine
    floor = round(unrelated + WEIGHTS.focus_floor * (1 - unrelated), 2) if floor is None else floor
    cone = _narrowed(view.cone_towards(query), angle, max(k, int(WEIGHTS.focus_share * len(view.corpus))))
    pool, degrees = view.blended(query, replace(cone, min_cosine=floor), k), cone.degrees
    remark = f"{degrees:g}° cone, alignment at least {floor:g}"
    data = {"angle": degrees, "min_alignment": floor}
    return Sight(view.hits(pool, top_rows(pool.scores, k)), query.keywords.weights(), remark, data)


def zoom(view: View, query: Query, k: int, angles: Sequence[float] | None) -> Sight:
    """Each stage is aimed at the best hits of the one before. It stops at the last stage that holds anything."""
    affinity = to_concept(query).scores
    cone, pool, stages = view.cone_towards(query), Pool(np.empty(0, np.int64), np.empty(0, np.float32)), []
    shares = WEIGHTS.zoom_shares
    for number in range(len(angles or shares)):
        held = 0 if angles else max(k * 2 ** (len(shares) - number), int(shares[number] * len(view.corpus)))
        cone = _narrowed(cone, angles[number] if angles else None, held)
        scores = cone.all_scores()
        rows = np.flatnonzero(scores > -np.inf)
        stages.append({"angle": cone.degrees, "items": len(rows)})
        if not len(rows):
            break
        pool = Pool(rows, blend(scores[rows], affinity[rows], WEIGHTS.zoom_blend))
        best = view.corpus.vectors(rows[top_rows(pool.scores, _AIMING_HITS)]).mean(axis=0)
        cone = view.cone_along(
            normalize(cone.knn.direction + np.float32(WEIGHTS.zoom_aim) * normalize(best)), query.allowed
        )
    remark = "stages " + ", ".join(f"{stage['angle']:g}° ({stage['items']:,})" for stage in stages)
    return Sight(view.hits(pool, top_rows(pool.scores, k)), query.keywords.weights(), remark, {"stages": stages})


def _narrowed(cone: Cone, angle: float | None, count: int) -> Cone:
    return replace(cone, degrees=angle) if angle else cone.containing(count)
