"""The steps that the map draws: those in the page's address, or those of an agent's session. Neither is recorded."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from sense_runtime.console.page import Page
from sense_runtime.engine.arguments import parse_arguments
from sense_runtime.errors import SenseError
from sense_runtime.limits import DEFAULT_BUDGET
from sense_runtime.navigation.overview import nearest
from sense_runtime.navigation.positions import interpolate, parse_target, passage_name
from sense_runtime.navigation.viewpoint import LookResult, Viewpoint
from sense_runtime.retrieval.corpus import Corpus
from sense_runtime.retrieval.ingested import current_corpus
from sense_runtime.retrieval.pipeline import Hit
from sense_runtime.state.model import Position, Session, Visit
from sense_runtime.tools.navigation.base import NavigationCall, NavigationTool

MAX_STEPS = 50
_NEAR = 5
# The arguments of each kind of step, which an address gives on separate lines.
_ARGUMENTS = {"look": ("query", "angle"), "move": ("target",), "path": ("start", "end"), "intersect": ()}


@dataclass(frozen=True)
class Step:
    tool: str
    """Without `sense_`."""
    detail: str
    position: Position
    """After the step."""
    arguments: dict[str, Any] = field(default_factory=dict)
    """For the search that gives its cones. Empty if it has none that can be made again."""
    hits: Sequence[str] | None = None
    """What an agent was shown. None where the search is to give them."""


def steps_in(page: Page, written: Sequence[str]) -> list[Step]:
    steps: list[Step] = []
    for tool, _, text in (one.replace("\r", "").partition(":") for one in written):
        if tool not in _ARGUMENTS:
            raise SenseError(f"The map has no step '{tool}'. It has {', '.join(_ARGUMENTS)}.")
        values, position = text.split("\n"), steps[-1].position if steps else ()
        arguments = {"concepts": values} if tool == "intersect" else dict(zip(_ARGUMENTS[tool], values, strict=False))
        parse_arguments(page.build.tool(f"sense_{tool}"), arguments)
        if tool == "move":
            corpus = current_corpus(page.stores)
            target, share = parse_target(page.stores, corpus, page.viewer.grant.caller.name, values[0])
            steps.append(Step(tool, _named(corpus, values[0]), interpolate(position, target, share)))
        else:
            detail = {"look": values[0], "path": " → ".join(values), "intersect": " & ".join(values)}[tool]
            steps.append(Step(tool, detail, position, arguments))
    return steps


def steps_of(corpus: Corpus, session: Session) -> list[Step]:
    steps: list[Step] = []
    # A trail that has no move left in it was all made from the present position.
    position = () if any(visit.tool == "sense_move" for visit in session.trail) else session.position
    for visit in session.trail:
        position = position if visit.moved_to is None else visit.moved_to
        detail = _named(corpus, visit.detail) if visit.tool == "sense_move" else visit.detail
        steps.append(Step(visit.tool.removeprefix("sense_"), detail, position, _repeat(visit), visit.hits))
    return steps


def take(page: Page, step: Step) -> LookResult:
    """A search's hits and cones or, for a move, the passages nearest to where it ends."""
    view = Viewpoint(page.stores, current_corpus(page.stores), Session(position=step.position))
    found, corpus = LookResult(), view.corpus
    if step.arguments:
        tool = page.build.tool(f"sense_{step.tool}")
        assert isinstance(tool, NavigationTool)
        call = NavigationCall(page.stores, page.viewer.grant.caller, None, view.session, tool.name, DEFAULT_BUDGET)
        tool.navigate(call, parse_arguments(tool, step.arguments)[0])
        found = call.found or found
    if step.tool == "move":
        return LookResult([Hit(corpus.passage(row), 0) for row in nearest(view, _NEAR)])
    if step.hits is None:
        return found
    hits = [Hit(corpus.passage(row), 0) for row in map(corpus.find, step.hits) if row is not None]
    return LookResult(hits, summary=found.summary, members=found.members)


def _named(corpus: Corpus, target: str) -> str:
    """A move's target in words, with a passage's name in place of its id."""
    kind, _, name = target.removeprefix("to_point:").partition(":")
    row = corpus.find(unquote(name.partition("+")[0]) if kind == "cluster" else target.removeprefix("to_point:"))
    if row is None:
        return target.replace(":", " ", 1).replace("to_", "to ", 1)
    return f"to {'the cluster of ' * (kind == 'cluster')}{passage_name(corpus, row) or corpus.passage(row).document}"


def _repeat(visit: Visit) -> dict[str, Any]:
    if visit.angle:
        return {"query": visit.detail, "angle": visit.angle} | ({"widen": False} if visit.tool == "sense_look" else {})
    concepts = [concept for concept in visit.detail.split(" & ") if concept.strip()][:5]
    return {"concepts": concepts} if visit.tool == "sense_intersect" and len(concepts) > 1 else {}
