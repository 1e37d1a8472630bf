"""The Map page: the passages in two dimensions, with navigation drawn over them."""

from itertools import groupby
from typing import Any

import numpy as np
from starlette.responses import JSONResponse, Response

from sense_runtime.console import journeys
from sense_runtime.console.drawing.plot import Plot, beam, dots, line
from sense_runtime.console.journeys import MAX_STEPS, Step
from sense_runtime.console.page import Page
from sense_runtime.errors import SenseError
from sense_runtime.navigation.positions import passage_name
from sense_runtime.retrieval.ingested import current_corpus
from sense_runtime.text.budget import clip

_SESSIONS_LISTED = 12
_PREVIEW_TOKENS = 60


def passage_map(page: Page) -> Response:
    if not len(current_corpus(page.stores)):
        return page.render("map_empty")
    written = page.texts("step")[-MAX_STEPS:]
    if tool := page.text("do"):
        first, second = page.text("a"), page.text("b")
        values = [f"toward:{first}"] if tool == "move" else filter(None, [first, second])
        return page.redirect("map", step=[*written, f"{tool}:" + "\n".join(values)])
    plot, error = Plot(page.stores), ""
    try:
        steps = _followed(page) if page.text("session") else journeys.steps_in(page, written)
        at = min(max(page.number("at", len(steps)), 1), len(steps))
        drawn = _drawn(page, plot, steps[:at])
    except SenseError as cause:
        steps, at, written, drawn, error = [], 0, written[:-1], _drawn(page, plot, []), str(cause)
    row = plot.corpus.find(page.text("passage"))
    return page.render(
        "map",
        400 if error else 200,
        **drawn,
        plot=plot,
        steps=steps,
        at=at,
        written=written[:at] if at else written,
        selected=None if row is None else (plot.corpus.passage(row), plot.of_row(row)),
        sessions=page.stores.state.sessions(page.viewer.only_caller, _SESSIONS_LISTED),
        error=error,
    )


def point(page: Page) -> Response:
    """What the pointer is over."""
    corpus, row = current_corpus(page.stores), page.number("row")
    if page.text("build") != page.build.header.id or not 0 <= row < len(corpus):
        return JSONResponse({"title": "The pack has been rebuilt", "text": "Reload the page.", "location": ""}, 409)
    passage = corpus.passage(row)
    text = clip(" ".join(passage.text.split()), _PREVIEW_TOKENS)
    return JSONResponse(
        {"id": passage.id, "title": passage_name(corpus, row), "text": text, "location": passage.location}
    )


def _followed(page: Page) -> list[Step]:
    # A token's holder gets its own session of that name, whichever caller the address names.
    caller = page.viewer.only_caller or page.text("caller", page.viewer.grant.caller.name)
    session = page.stores.state.session(caller, page.text("session"))
    if not session.trail:
        raise SenseError(f"There is no session '{page.text('session')}'. It may have ended.")
    return journeys.steps_of(current_corpus(page.stores), session)


def _drawn(page: Page, plot: Plot, steps: list[Step]) -> dict[str, Any]:
    """The trail of all the steps, and the cones and hits of the last."""
    stops = [stop for stop, _ in groupby([0j, *(plot.of_position(step.position) for step in steps)])]
    drawn = {
        "stops": stops,
        "trail": line(stops),
        "found": None,
        "hits": [],
        "cones": [],
        "shared": "",
        "path": "",
        "rays": "",
    }
    if not steps:
        return drawn
    found = journeys.take(page, steps[-1])
    rows = (plot.corpus.find(hit.passage.id) for hit in found.hits)
    hits = [(hit, plot.of_row(row)) for hit, row in zip(found.hits, rows, strict=True) if row is not None]
    masks, places = found.members(), np.array([place for _, place in hits], np.complex128)
    members = [plot.of_members(mask) for mask in masks]
    # A single cone is aimed at its hits, which a sample of its members may miss.
    aims = [places] if len(masks) == 1 else members
    cones = [
        (int(mask.sum()), dots(own), beam(stops[-1], aim)) for mask, own, aim in zip(masks, members, aims, strict=True)
    ]
    # Each step of a path is drawn through its best hit.
    stones = [next(group)[1] for _, group in groupby(hits, lambda pair: pair[0].reason or pair[0].passage.id)]
    return drawn | {
        "found": found,
        "hits": hits,
        "cones": cones,
        "shared": dots(plot.of_members(np.all(masks, axis=0))) if len(masks) > 1 else "",
        "rays": "".join(line([stops[-1], place]) for place in places) if len(masks) == 1 else "",
        "path": line(stones) if steps[-1].tool == "path" else "",
    }
