"""Looks along one direction: plain, focused or zooming."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from sense_runtime.embedding.base import normalize
from sense_runtime.kernels.cones import WIDEST_DEGREES, widened
from sense_runtime.kernels.reranking import blend, mmr, with_novelty
from sense_runtime.kernels.scoring import top_rows
from sense_runtime.navigation.affinity import to_concept
from sense_runtime.navigation.expansion import expanded
from sense_runtime.navigation.view import ANY_DEPTH, Pool, Sight, View
from sense_runtime.navigation.weights import WEIGHTS
from sense_runtime.search.query import Query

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
    aim, depth = view.aim_at(query), geometry.depth or ANY_DEPTH
    # A linked passage can lie in any direction, so from a passage nothing is ruled out beforehand.
    degrees = geometry.angle or (180.0 if view.place.rows else WIDEST_DEGREES)
    degrees = widened(aim.alignment, aim.distance, float(degrees), float(depth)) if geometry.widen else degrees
    cone = view.cone(aim, degrees, depth)
    if geometry.expand:
        pool = expanded(view, query, cone > -np.inf, max(_POOL, 3 * k))
    elif geometry.rerank == "none":
        pool = Pool(rows := top_rows(cone, max(_POOL, k)), cone[rows])
    else:
        pool = view.blended(query, cone, k)
    vectors = view.space.vectors(pool.rows)
    if novelty := WEIGHTS.expanded_novelty * geometry.expand if geometry.novelty is None else geometry.novelty:
        explored = view.space.vectors(view.space.find_all(view.session.explored))
        pool = replace(pool, scores=with_novelty(vectors, explored, pool.scores, float(novelty)))
    varied = geometry.expand or geometry.rerank == "mmr"
    order = mmr(vectors, pool.scores, k, WEIGHTS.mmr) if varied else top_rows(pool.scores, k)
    if geometry.angle is None and len(order):
        degrees = aim.degrees_of(pool.rows[order])
    remark = f"{degrees:g}° cone" + (
        f", widened from {geometry.angle:g}°" if geometry.angle not in (None, degrees) else ""
    )
    return Sight(view.hits(pool, order), query.keywords.weights(), remark, {"angle": degrees})


def focus(view: View, query: Query, k: int, angle: float | None, floor: float | None) -> Sight:
    """A narrow cone that is never widened, and only passages whose cosine to the query reaches the floor."""
    unrelated = view.stores.index.calibration.unrelated_cosine
    floor = round(unrelated + WEIGHTS.focus_floor * (1 - unrelated), 2) if floor is None else floor
    aim = view.aim_at(query)
    degrees = angle or aim.degrees_holding(max(k, int(WEIGHTS.focus_share * len(view.space))))
    pool = view.blended(query, np.where(query.cosines >= floor, view.cone(aim, degrees), -np.inf), k)
    remark = f"{degrees:g}° cone, alignment at least {floor:g}"
    data = {"angle": degrees, "min_alignment": floor}
    return Sight(view.hits(pool, top_rows(pool.scores, k)), query.keywords.weights(), remark, data)


def zoom(view: View, query: Query, k: int, angles: Sequence[float] | None) -> Sight:
    """Each stage is aimed at the best hits of the one before. It stops at the last stage that holds anything."""
    affinity = to_concept(query, view.stores.embedder).scores
    aim, pool, stages = view.aim_at(query), Pool(np.empty(0, np.int64), np.empty(0, np.float32)), []
    shares = WEIGHTS.zoom_shares
    for number in range(len(angles or shares)):
        held = None if angles else max(k * 2 ** (len(shares) - number), int(shares[number] * len(view.space)))
        degrees = angles[number] if angles else aim.degrees_holding(held or k)
        cone = view.cone(aim, degrees)
        rows = np.flatnonzero(cone > -np.inf)
        stages.append({"angle": degrees, "items": len(rows)})
        if not len(rows):
            break
        pool = Pool(rows, blend(cone[rows], affinity[rows], WEIGHTS.zoom_blend))
        best = view.space.vectors(rows[top_rows(pool.scores, _AIMING_HITS)]).mean(axis=0)
        aim = view.aim(normalize(aim.direction + np.float32(WEIGHTS.zoom_aim) * normalize(best)), query.allowed)
    remark = "stages " + ", ".join(f"{stage['angle']:g}° ({stage['items']:,})" for stage in stages)
    return Sight(view.hits(pool, top_rows(pool.scores, k)), query.keywords.weights(), remark, {"stages": stages})
