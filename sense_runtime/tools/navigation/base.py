"""The base class of the `sense_*` tools, which loads the caller's session and adds its position to each result."""

import uuid
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, TypeVar

from pydantic import AfterValidator, Field

from sense_runtime.artifacts.stores import Stores
from sense_runtime.errors import SenseError
from sense_runtime.lazy import lazy
from sense_runtime.limits import Limit
from sense_runtime.pack.base import Strict
from sense_runtime.routing.evidence import Evidence, Renderer
from sense_runtime.state.model import Anchor, Mark, Position, Session, Visit, describe_position
from sense_runtime.text.budget import clip
from sense_runtime.tools.protocol import Tool

if TYPE_CHECKING:
    from sense_runtime.navigation.viewpoint import LookResult, Viewpoint
    from sense_runtime.retrieval.corpus import Corpus

NO_PASSAGES = "There are no passages. Add some with sense_ingest."

_MAX_TRAIL = 50
_MAX_EXPLORED = 200
_VISIT_HITS = 12
_DETAIL_TOKENS = 40


def _check_name(name: str) -> str:
    if not (name.strip() and name.isprintable() and len(name) <= 200):
        raise ValueError("must be from 1 to 200 printable characters")
    return name.strip()


Name = Annotated[str, AfterValidator(_check_name)]
Degrees = Annotated[float, Field(gt=0, le=180)]


@dataclass(frozen=True)
class Caller:
    """Who is calling, and what they are permitted to do. Sessions and bookmarks belong to a caller."""

    name: str = "local"
    default_session: str | None = "default"
    may_ingest: bool = True
    has_data_tools: bool = True


class SessionParams(Strict):
    session: Name | None = None


ParamsT = TypeVar("ParamsT", bound=SessionParams)


@dataclass
class NavigationCall:
    """One call's caller and session. With no session name, it is made from the origin and is not recorded."""

    stores: Stores
    caller: Caller
    name: str | None
    session: Session
    tool: str
    budget: int
    found: "LookResult | None" = None
    """What its search found, once it has run."""

    def view(self) -> "Viewpoint":
        from sense_runtime.navigation.viewpoint import Viewpoint

        return Viewpoint(self.stores, self.corpus, self.session)

    @lazy
    def corpus(self) -> "Corpus":
        """As it was when the call first needed it, since each look at the state store's log is a round trip."""
        from sense_runtime.retrieval.ingested import current_corpus

        return current_corpus(self.stores)

    def record(self, detail: str, seen: Sequence[str] = (), move: Callable[[Position], Position] | None = None) -> None:
        def change(session: Session) -> Session:
            position = move(session.position) if move else session.position
            visit = Visit(
                at=datetime.now(UTC),
                tool=self.tool,
                detail=clip(detail, _DETAIL_TOKENS),
                hits=tuple(seen[:_VISIT_HITS]),
                angle=self.found.data.get("angle") if self.found else None,
                moved_to=tuple(map(_outline, position)) if move else None,
            )
            return Session(
                position=position,
                trail=(*session.trail, visit)[-_MAX_TRAIL:],
                explored=tuple(dict.fromkeys([*seen, *session.explored[::-1]]))[:_MAX_EXPLORED][::-1],
            )

        if move:
            self.name = self.name or uuid.uuid4().hex[:16]
            self.session = self.stores.state.update_session(self.caller.name, self.name, change)
        elif self.name:
            # A look is still worth having where the state store is read-only.
            with suppress(SenseError):
                self.stores.state.update_session(self.caller.name, self.name, change)

    @property
    def position_label(self) -> str:
        return describe_position(self.session.position)


def _outline(anchor: Anchor) -> Anchor:
    marks = tuple(Mark(id=mark.id, text="" if mark.id else clip(mark.text, _DETAIL_TOKENS)) for mark in anchor.marks)
    return Anchor(label="", marks=marks, weight=anchor.weight)


def empty_advice(call: NavigationCall, conditions: Mapping[str, Any] | None) -> str:
    """Why a call with this filter found nothing, and what to try."""
    from sense_runtime.retrieval.filters import allowed_passages, filter_advice

    if not len(corpus := call.corpus):
        return NO_PASSAGES
    if conditions and not allowed_passages(corpus, conditions).any():
        return f"Nothing is in view. {filter_advice(corpus, conditions)}"
    last = "sense_move to origin" if call.session.position else "sense_scan"
    return f"Nothing is in view. Try sense_look with other words and no angle, depth or filter, or {last}."


class NavigationTool(Tool[ParamsT]):
    writes: ClassVar[bool] = False
    """Whether it changes more than the session's trail."""
    destroys: ClassVar[bool] = False
    """Whether it can remove or replace what a caller has stored."""

    def execute(self, stores: Stores, params: ParamsT) -> Renderer:
        return self.execute_as(Caller(), stores, params, Limit.BUDGET_TOKENS.get())

    def execute_as(self, caller: Caller, stores: Stores, params: ParamsT, budget: int) -> Renderer:
        """Run the tool for a caller. The hits that fit `budget` are recorded in the session as seen."""
        name = params.session or caller.default_session
        session = stores.state.session(caller.name, name) if name else Session()
        call = NavigationCall(stores, caller, name, session, self.name, budget)
        render_result = self.navigate(call, params)

        def render(budget: int) -> Evidence:
            evidence = render_result(budget)
            return replace(evidence, data={**evidence.data, "session": call.name, "position": call.position_label})

        return render

    @abstractmethod
    def navigate(self, call: NavigationCall, params: ParamsT) -> Renderer: ...
