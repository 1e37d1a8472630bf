"""The tools that return hits: look, focus, zoom, intersect and path."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from sense_runtime.routing.evidence import Evidence, Renderer
from sense_runtime.text.budget import ELLIPSIS, clip, count_tokens
from sense_runtime.tools.navigation.base import NO_PASSAGES, Degrees, NavigationCall, NavigationTool, SessionParams
from sense_runtime.tools.protocol import Question
from sense_runtime.tools.vector_search import Filter, HitCount, capped

if TYPE_CHECKING:
    from sense_runtime.navigation.view import Sight, View
    from sense_runtime.retrieval.query import Query


class AimedParams(SessionParams):
    query: Question
    k: HitCount = 10
    filter: Filter = None


class LookParams(AimedParams):
    angle: Degrees | None = None
    """Half-angle in degrees. Best left out."""
    depth: float | None = Field(default=None, gt=0)
    """Greatest distance from the position, up to 2."""
    rerank: Literal["blend", "mmr", "none"] = "blend"
    novelty: float | None = Field(default=None, ge=0, le=10)
    """Preference for what this session has not seen; try 1."""
    widen: bool = True
    expand: bool = False
    """Look in several directions, for breadth."""


class Look(NavigationTool[LookParams]):
    name = "sense_look"
    description = (
        "Look from your position towards a query. After moving to a hit, this finds what that hit links to "
        "and what it leaves unanswered."
    )
    params = LookParams

    def navigate(self, call: NavigationCall, params: LookParams) -> Renderer:
        from sense_runtime.navigation.looking import Geometry, look

        geometry = Geometry(**params.model_dump(exclude=set(AimedParams.model_fields)))
        return _aimed(call, params, lambda view, query: look(view, query, capped(params.k), geometry))


class FocusParams(AimedParams):
    angle: Degrees | None = None
    min_alignment: float | None = Field(default=None, ge=-1, le=1)


class Focus(NavigationTool[FocusParams]):
    name = "sense_focus"
    description = "Only close matches to a query. Returns nothing when the pack has none."
    params = FocusParams

    def navigate(self, call: NavigationCall, params: FocusParams) -> Renderer:
        from sense_runtime.navigation.looking import focus

        k = capped(params.k)
        return _aimed(call, params, lambda view, q: focus(view, q, k, params.angle, params.min_alignment))


class ZoomParams(AimedParams):
    stages: list[Degrees] | None = Field(default=None, min_length=1, max_length=8)
    """Half-angles in degrees, widest first. Best left out."""


class Zoom(NavigationTool[ZoomParams]):
    name = "sense_zoom"
    description = "Close in on the heart of one subject, through narrowing cones that each aim at the last one's best."
    params = ZoomParams

    def navigate(self, call: NavigationCall, params: ZoomParams) -> Renderer:
        from sense_runtime.navigation.looking import zoom

        return _aimed(call, params, lambda view, query: zoom(view, query, capped(params.k), params.stages))


class IntersectParams(SessionParams):
    concepts: list[Question] = Field(min_length=2, max_length=5)
    mode: Literal["soft", "strict"] = "soft"
    softness: float = Field(default=0.5, ge=0, le=10)
    """0 is a union, 2 nearly strict."""
    k: HitCount = 10
    filter: Filter = None
    angle: Degrees | None = None


class Intersect(NavigationTool[IntersectParams]):
    name = "sense_intersect"
    description = "Passages that concern several concepts at once."
    params = IntersectParams

    def navigate(self, call: NavigationCall, params: IntersectParams) -> Renderer:
        from sense_runtime.navigation.between import affinity_to, intersect
        from sense_runtime.navigation.view import Sight
        from sense_runtime.retrieval.filters import allowed_passages

        view, sight = call.view(), Sight()
        if (allowed := allowed_passages(view.corpus, params.filter)).any():
            concepts = [affinity_to(view, concept, allowed) for concept in params.concepts]
            k, strict = capped(params.k), params.mode == "strict"
            sight = intersect(view, concepts, k, strict=strict, softness=params.softness, angle=params.angle)
        return _shown(call, " & ".join(params.concepts), sight)


class PathParams(SessionParams):
    start: Question
    """A concept, or the id of a hit or cluster."""
    end: Question
    steps: int = Field(default=3, ge=1, le=10)
    k: HitCount = Field(default=3, le=20)
    """Hits in each step."""


class Path(NavigationTool[PathParams]):
    name = "sense_path"
    description = "Stepping stones from one concept to another: passages tied to both, by meaning or shared names."
    params = PathParams

    def navigate(self, call: NavigationCall, params: PathParams) -> Renderer:
        from sense_runtime.navigation.between import affinity_to, path
        from sense_runtime.navigation.view import Sight

        view = call.view()
        if not len(view.corpus):
            return lambda budget: Evidence(clip(NO_PASSAGES, budget), data={"steps": []}, notes=(NO_PASSAGES,))
        ends = [affinity_to(view, params.start), affinity_to(view, params.end)]
        stones, weights = path(view, ends, params.steps, capped(params.k))
        hits = [replace(hit, reason=stone.label) for stone in stones for hit in stone.hits]
        show = _shown(call, f"{params.start} -> {params.end}", Sight(hits, weights), evenly=True)

        def render(budget: int) -> Evidence:
            shown = show(budget)
            found = iter(shown.data["hits"])
            steps = [{"step": stone.label, "hits": [next(found) for _ in stone.hits]} for stone in stones]
            return replace(shown, data={"steps": steps})

        return render


def _aimed(call: NavigationCall, params: AimedParams, see: "Callable[[View, Query], Sight]") -> Renderer:
    from sense_runtime.navigation.view import Sight
    from sense_runtime.retrieval.filters import allowed_passages

    view = call.view()
    allowed = allowed_passages(view.corpus, params.filter)
    return _shown(call, params.query, see(view, view.query(params.query, allowed)) if allowed.any() else Sight())


def _shown(call: NavigationCall, sought: str, sight: "Sight", *, evenly: bool = False) -> Renderer:
    from sense_runtime.routing.rendering.hits import show_hits

    advice = () if sight.hits else (_advice(call),)

    @cache
    def render(budget: int) -> Evidence:
        heading = clip(f"From {call.position_label}" + (f"; {sight.remark}" if sight.remark else ""), budget // 4)
        room = max(0, budget - count_tokens(heading + "\n\n"))
        shown = show_hits(sight.hits, sight.term_weights, room, evenly=evenly, notes=(*sight.notes, *advice))
        text = clip("\n\n".join(filter(None, [heading, shown.text, *advice])), budget) or ELLIPSIS
        return Evidence(text, shown.citations, {**shown.data, **sight.data}, shown.notes)

    call.record(sought, [citation.id for citation in render(call.budget).citations])
    return render


def _advice(call: NavigationCall) -> str:
    from sense_runtime.retrieval.ingested import current_corpus

    if not len(current_corpus(call.stores)):
        return NO_PASSAGES
    last = "sense_move to origin" if call.session.position else "sense_scan"
    return f"Nothing is in view. Try sense_look with other words and no angle, depth or filter, or {last}."
