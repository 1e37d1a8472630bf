"""The `sense_*` tools that return ranked passages: look, focus, zoom, intersect and path."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from sense_runtime.routing.evidence import Evidence, Renderer
from sense_runtime.text.budget import ELLIPSIS, clip, count_tokens
from sense_runtime.tools.navigation.base import Degrees, NavigationCall, NavigationTool, SessionParams, empty_advice
from sense_runtime.tools.protocol import Question
from sense_runtime.tools.vector_search import Filter, HitCount, capped

if TYPE_CHECKING:
    from sense_runtime.navigation.viewpoint import LookResult, Viewpoint
    from sense_runtime.retrieval.query import Query


class QueryParams(SessionParams):
    query: Question
    k: HitCount = 10
    filter: Filter = None


class LookParams(QueryParams):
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
        from sense_runtime.navigation.cone_search import LookOptions, look

        options = LookOptions(**params.model_dump(exclude=set(QueryParams.model_fields)))
        return _search(
            call, params, lambda view, query: look(view, query, capped(params.k), options), by_topic=params.expand
        )


class FocusParams(QueryParams):
    angle: Degrees | None = None
    min_alignment: float | None = Field(default=None, ge=-1, le=1)


class Focus(NavigationTool[FocusParams]):
    name = "sense_focus"
    description = "Only close matches to a query. Returns nothing when the pack has none."
    params = FocusParams

    def navigate(self, call: NavigationCall, params: FocusParams) -> Renderer:
        from sense_runtime.navigation.cone_search import focus

        k = capped(params.k)
        return _search(call, params, lambda view, q: focus(view, q, k, params.angle, params.min_alignment))


class ZoomParams(QueryParams):
    stages: list[Degrees] | None = Field(default=None, min_length=1, max_length=8)
    """Half-angles in degrees, widest first. Best left out."""


class Zoom(NavigationTool[ZoomParams]):
    name = "sense_zoom"
    description = "Close in on the heart of one subject, through narrowing cones that each aim at the last one's best."
    params = ZoomParams

    def navigate(self, call: NavigationCall, params: ZoomParams) -> Renderer:
        from sense_runtime.navigation.cone_search import zoom

        return _search(
            call, params, lambda view, query: zoom(view, query, capped(params.k), params.stages), by_topic=True
        )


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
        from sense_runtime.navigation.affinity import resolve_affinity
        from sense_runtime.navigation.intersection import intersect
        from sense_runtime.navigation.viewpoint import LookResult
        from sense_runtime.retrieval.filters import allowed_passages

        view, result = call.view(), LookResult()
        if (allowed := allowed_passages(view.corpus, params.filter)).any():
            concepts = [resolve_affinity(view, concept, allowed) for concept in params.concepts]
            k, strict = capped(params.k), params.mode == "strict"
            result = intersect(view, concepts, k, strict=strict, softness=params.softness, angle=params.angle)
        return _show(call, " & ".join(params.concepts), params.filter, result)


class PathParams(SessionParams):
    start: Question
    """A concept, or the id of a hit or cluster."""
    end: Question
    steps: int = Field(default=3, ge=1, le=10)
    k: HitCount = Field(default=3, le=20)
    """Hits in each step."""
    filter: Filter = None


class Path(NavigationTool[PathParams]):
    name = "sense_path"
    description = "Stepping stones from one concept to another: passages tied to both, by meaning or shared names."
    params = PathParams

    def navigate(self, call: NavigationCall, params: PathParams) -> Renderer:
        from sense_runtime.navigation.path import find_path
        from sense_runtime.navigation.viewpoint import LookResult
        from sense_runtime.retrieval.filters import allowed_passages

        view, result = call.view(), LookResult()
        if (allowed := allowed_passages(view.corpus, params.filter)).any():
            names, may_confine = (params.start, params.end), "document" not in (params.filter or {})
            result = find_path(view, names, allowed, params.steps, capped(params.k), may_confine=may_confine)
        show = _show(call, f"{params.start} -> {params.end}", params.filter, result, evenly=True)

        def render(budget: int) -> Evidence:
            shown = show(budget)
            groups = groupby(shown.data["hits"], lambda hit: hit["reason"])
            steps = [{"step": label, "hits": list(hits)} for label, hits in groups]
            return replace(shown, data={"steps": steps})

        return render


def _search(
    call: NavigationCall,
    params: QueryParams,
    run: "Callable[[Viewpoint, Query], LookResult]",
    *,
    by_topic: bool = False,
) -> Renderer:
    from sense_runtime.navigation.viewpoint import LookResult
    from sense_runtime.retrieval.filters import allowed_passages

    view = call.view()
    allowed = allowed_passages(view.corpus, params.filter)
    parse = view.topic if by_topic else view.query
    result = run(view, parse(params.query, allowed)) if allowed.any() else LookResult()
    return _show(call, params.query, params.filter, result)


def _show(
    call: NavigationCall, description: str, conditions: Filter, result: "LookResult", *, evenly: bool = False
) -> Renderer:
    from sense_runtime.routing.rendering.hits import show_hits

    advice = () if result.hits else (empty_advice(call, conditions),)

    @cache
    def render(budget: int) -> Evidence:
        heading = clip(f"From {call.position_label}" + (f"; {result.summary}" if result.summary else ""), budget // 4)
        room = max(0, budget - count_tokens(heading + "\n\n"))
        shown = show_hits(result.hits, result.term_weights, room, evenly=evenly, notes=(*result.notes, *advice))
        text = clip("\n\n".join(filter(None, [heading, shown.text, *advice])), budget) or ELLIPSIS
        return Evidence(text, shown.citations, {**shown.data, **result.data}, shown.notes)

    call.found = result
    call.record(description, [citation.id for citation in render(call.budget).citations])
    return render
