"""The `sense_*` tools for choosing where to search from: scan, move and suggest."""

import json
from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic import Field

from sense_runtime.routing.evidence import Evidence, Renderer
from sense_runtime.routing.rendering.listings import show_lines
from sense_runtime.text.budget import clip, counted
from sense_runtime.tools.navigation.base import NO_PASSAGES, NavigationCall, NavigationTool, SessionParams, empty_advice
from sense_runtime.tools.protocol import Question
from sense_runtime.tools.vector_search import Filter

if TYPE_CHECKING:
    from sense_runtime.retrieval.corpus import Corpus

_NEAR = 5
_TITLE_TOKENS = 15


class ScanParams(SessionParams):
    query: Question | None = None
    """Scan only around this."""
    clusters: int | None = Field(default=None, ge=1, le=50)
    filter: Filter = None


class Scan(NavigationTool[ScanParams]):
    name = "sense_scan"
    description = "An overview of the documents as labelled clusters, each with an id for sense_move."
    params = ScanParams

    def navigate(self, call: NavigationCall, params: ScanParams) -> Renderer:
        from sense_runtime.navigation.overview import scan
        from sense_runtime.navigation.positions import cluster_id
        from sense_runtime.retrieval.filters import allowed_passages

        view = call.view()
        allowed = allowed_passages(view.corpus, params.filter)
        clusters: list[dict[str, Any]] = [
            {"id": cluster_id(view.corpus, found.samples), "label": found.label, "size": found.size}
            | {"samples": [_brief(view.corpus, row) for row in found.samples]}
            for found in scan(view, params.query, params.clusters, allowed)
        ]
        call.record(params.query or "")
        lines = [
            f"{found['label']} ({counted(found['size'], 'passage')}) {found['id']}\n  "
            + " | ".join(dict.fromkeys(sample["title"] for sample in found["samples"]))
            for found in clusters
        ]
        heading = f"From {call.position_label}; {counted(len(clusters), 'cluster')}"
        if not clusters:
            advice = empty_advice(call, params.filter)
            return lambda budget: Evidence(clip(advice, budget), data={"clusters": []}, notes=(advice,))
        return partial(show_lines, heading, "cluster", lines, {"clusters": clusters})


class MoveParams(SessionParams):
    target: Question
    """toward:<concept>, to_point:<id of a hit or cluster>, to_bookmark:<name> or origin"""
    step: float | None = Field(default=None, gt=0, le=1)
    """Share of the way: 0.5 toward a concept, otherwise 1."""


class Move(NavigationTool[MoveParams]):
    name = "sense_move"
    description = "Move your position. Later looks are made from there. Pass the returned session to later calls."
    params = MoveParams
    writes = True

    def navigate(self, call: NavigationCall, params: MoveParams) -> Renderer:
        from sense_runtime.navigation.overview import nearest
        from sense_runtime.navigation.positions import interpolate, parse_target

        target, step = parse_target(call.stores, call.corpus, call.caller.name, params.target)
        call.record(params.target, move=lambda position: interpolate(position, target, params.step or step))
        view = call.view()
        near = [_brief(view.corpus, row) for row in nearest(view, _NEAR)]
        heading = f"Session {call.name} is at {call.position_label}." + (" Near:" if near else "")
        lines = [f"[{hit['id']}] {hit['title']} ({hit['location']})" for hit in near]
        return partial(show_lines, heading, "passage", lines, {"near": near})


class SuggestParams(SessionParams):
    query: Question


class Suggest(NavigationTool[SuggestParams]):
    name = "sense_suggest"
    description = "Which way of navigating suits a question, and the calls to make."
    params = SuggestParams

    def navigate(self, call: NavigationCall, params: SuggestParams) -> Renderer:
        from sense_runtime.navigation.advisor import Advice, advise

        view = call.view()
        advice = Advice("direct", NO_PASSAGES, [])
        if len(view.corpus):
            advice = advise(view, view.query(params.query), may_search=call.caller.has_data_tools)
        calls = [f"{one['tool']} {json.dumps(one['arguments'], ensure_ascii=False)}" for one in advice.calls]
        heading = f"{advice.strategy}: {advice.reason}"
        return lambda budget: replace(show_lines(heading, "call", calls, {}, budget), data=asdict(advice))


def _brief(corpus: "Corpus", row: int) -> dict[str, str]:
    from sense_runtime.navigation.positions import passage_name

    passage = corpus.passage(row)
    title = " ".join(passage_name(corpus, row).split()) or clip(" ".join(passage.text.split()), _TITLE_TOKENS)
    return {"id": passage.id, "document": passage.document, "title": title, "location": passage.location}
