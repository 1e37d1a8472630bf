"""The `sense_*` tools for stored state: remember, history, status, ingest and forget."""

import math
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from sense_runtime.errors import SenseError
from sense_runtime.hashing import hash_value
from sense_runtime.limits import Limit
from sense_runtime.pack.base import Strict
from sense_runtime.routing.evidence import Evidence, Renderer
from sense_runtime.routing.rendering.listings import show_lines
from sense_runtime.state.model import Bookmark, Item, describe_position
from sense_runtime.text.budget import clip, count_tokens, counted
from sense_runtime.tools.navigation.base import Caller, Name, NavigationCall, NavigationTool, SessionParams

_NOTE_TOKENS = 100
# The JSON parser that reads the log back has a limit of its own, and an item past it would stop every search.
_MAX_METADATA_DEPTH = 32


class RememberParams(SessionParams):
    name: Name
    notes: str = ""


class Remember(NavigationTool[RememberParams]):
    name = "sense_remember"
    description = "Bookmark your position under a name, to return to in any later session."
    params = RememberParams
    writes = destroys = True

    def navigate(self, call: NavigationCall, params: RememberParams) -> Renderer:
        Limit.NOTE_CHARS.check(len(params.notes), f"A note of {len(params.notes):,} characters")
        if call.name is None:
            raise SenseError("Give the session whose position is to be kept. sense_move returns one.")
        position, now = call.session.position, datetime.now(UTC)
        bookmark = Bookmark(name=params.name, notes=params.notes, position=position, created=now)
        call.stores.state.save_bookmark(call.caller.name, bookmark)
        call.record(params.name)
        text = f"Kept {call.position_label}. Return with sense_move to_bookmark:{params.name}"
        return lambda budget: Evidence(clip(text, budget), data={"bookmark": _as_json(bookmark)})


class History(NavigationTool[SessionParams]):
    name = "sense_history"
    description = "Your bookmarks, and this session's trail."
    params = SessionParams

    def navigate(self, call: NavigationCall, params: SessionParams) -> Renderer:
        bookmarks = [_as_json(bookmark) for bookmark in call.stores.state.bookmarks(call.caller.name)]
        trail = [visit.model_dump(mode="json", include={"at", "tool", "detail"}) for visit in call.session.trail]
        marks = [f"{m['name']}: {m['position']}. {clip(m['notes'], _NOTE_TOKENS)}".strip() for m in bookmarks]
        visits = [f"{visit['tool']} {visit['detail']}".strip() for visit in reversed(trail)]
        heading = "Trail, latest first:" if visits else "The trail is empty."
        location = f"At {call.position_label}. {counted(len(marks), 'bookmark')}:"

        def render(budget: int) -> Evidence:
            # Each list may have half, and what the other does not need.
            room = budget - min(budget // 2, count_tokens("\n".join(["", heading, *visits])))
            kept = show_lines(location, "bookmark", marks, {"bookmarks": bookmarks}, room)
            room = max(0, budget - count_tokens(kept.text + "\n"))
            latest = show_lines(heading, "visit", visits, {"trail": trail[::-1]}, room)
            data = {**kept.data, "trail": latest.data["trail"][::-1]}
            return Evidence(f"{kept.text}\n{latest.text}".strip(), data=data, notes=kept.notes + latest.notes)

        return render


class Status(NavigationTool[SessionParams]):
    name = "sense_status"
    description = "Your position, and how much there is to navigate."
    params = SessionParams

    def navigate(self, call: NavigationCall, params: SessionParams) -> Renderer:
        corpus, identity = call.corpus, call.stores.identity
        counts = {
            "passages": len(corpus),
            "documents": len(call.stores.documents.documents) + corpus.added_documents,
            "ingested": corpus.added_documents,
            "bookmarks": len(call.stores.state.bookmarks(call.caller.name)),
            "explored": len(call.session.explored),
        }
        summary = ", ".join(f"{name} {count:,}" for name, count in counts.items())
        text = f"At {call.position_label}. Counts: {summary}. {identity.dimension} dimensions, from {identity.model}."
        return lambda budget: Evidence(clip(text, budget), data={"counts": counts, "dimension": identity.dimension})


class NewItem(Strict):
    text: str
    id: Name | None = None
    """A known id is replaced."""
    title: str = ""
    importance: float = Field(default=0.5, ge=0, le=1)
    metadata: dict[str, Any] = Field(default_factory=dict)

    @field_validator("metadata")
    @classmethod
    def _storable(cls, metadata: dict[str, Any]) -> dict[str, Any]:
        level: list[Any] = [metadata]
        for _ in range(_MAX_METADATA_DEPTH):
            nested = (value for value in level if isinstance(value, dict | list))
            level = [inner for value in nested for inner in (value.values() if isinstance(value, dict) else value)]
            if any(isinstance(value, float) and not math.isfinite(value) for value in level):
                raise ValueError("must not hold NaN or infinity")
        if any(isinstance(value, dict | list) for value in level):
            raise ValueError(f"must not be nested more than {_MAX_METADATA_DEPTH} deep")
        return metadata


class IngestParams(SessionParams):
    items: list[NewItem] = Field(min_length=1)


class Ingest(NavigationTool[IngestParams]):
    name = "sense_ingest"
    description = "Add text to the pack for good. Every search finds it at once, for every caller."
    params = IngestParams
    writes = destroys = True

    def navigate(self, call: NavigationCall, params: IngestParams) -> Renderer:
        from sense_runtime.retrieval.ingested import ingest

        _require_ingest_permission(call.caller)
        Limit.INGEST_BYTES.check(len(params.model_dump_json().encode()), "The size of these items in bytes")
        given = [_item(number, new) for number, new in enumerate(params.items, 1)]
        added = ingest(call.stores, given)
        heading, data = f"Added {counted(len(added), 'item')}:", {"ids": [item.id for item in given]}
        return lambda budget: replace(show_lines(heading, "id", added, {}, budget), data=data)


class ForgetParams(SessionParams):
    ids: list[str] = Field(default_factory=list)
    bookmarks: list[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.ids or self.bookmarks):
            raise ValueError("give the ids of ingested items, or the names of bookmarks")
        return self


class Forget(NavigationTool[ForgetParams]):
    name = "sense_forget"
    description = "Remove ingested items by id, or your bookmarks by name. The pack's own documents stay."
    params = ForgetParams
    writes = destroys = True

    def navigate(self, call: NavigationCall, params: ForgetParams) -> Renderer:
        from sense_runtime.retrieval.ingested import current_corpus

        if params.ids:
            _require_ingest_permission(call.caller)
        ids, bookmarks = call.stores.state.forget(call.caller.name, params.ids, params.bookmarks)
        if ids:
            with suppress(SenseError):  # The items are gone, even if what is left cannot be indexed now.
                current_corpus(call.stores)
        unknown = [*sorted(set(params.ids) - set(ids)), *sorted(set(params.bookmarks) - set(bookmarks))]
        heading = f"Removed {counted(len(ids), 'item')} and {counted(len(bookmarks), 'bookmark')}."
        lines = [f"Not an ingested item or a bookmark: {name}" for name in unknown]
        data = {"ids": ids, "bookmarks": bookmarks, "not_found": unknown}
        return lambda budget: replace(show_lines(heading, "unknown name", lines, {}, budget), data=data)


def _require_ingest_permission(caller: Caller) -> None:
    if not caller.may_ingest:
        raise SenseError(
            "You may not change ingested items. That needs a token with the right, or a server with --allow-ingest."
        )


def _item(number: int, new: NewItem) -> Item:
    if not new.text.strip():
        raise SenseError(f"Item {number} has no text. Nothing was added.")
    # From its content, so that a call which is sent again adds nothing twice.
    id_ = new.id or f"item-{hash_value([new.title, new.text, new.metadata])[:12]}"
    text, title = new.text.replace("\r\n", "\n"), " ".join(new.title.split())
    return Item(id=id_, text=text, title=title, importance=new.importance, metadata=new.metadata)


def _as_json(bookmark: Bookmark) -> dict[str, Any]:
    return bookmark.model_dump(mode="json") | {"position": describe_position(bookmark.position)}
