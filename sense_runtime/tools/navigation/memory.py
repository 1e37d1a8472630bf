"""The tools that keep things and tell what is kept: remember, history, status, ingest and forget."""

import json
from collections import Counter
from datetime import UTC, datetime
from typing import Any, Self

from pydantic import Field, model_validator

from sense_runtime.errors import SenseError
from sense_runtime.hashing import hash_value
from sense_runtime.limits import Limit
from sense_runtime.pack.base import Strict
from sense_runtime.routing.protocol import Evidence
from sense_runtime.state.model import Bookmark, Item, describe
from sense_runtime.text.budget import clip, counted
from sense_runtime.tools.navigation.base import Caller, Name, NavigationTool, SessionParams, Visitor
from sense_runtime.tools.navigation.orienting import listed


class RememberParams(SessionParams):
    name: Name
    notes: str = Field(default="", max_length=4_000)


class Remember(NavigationTool[RememberParams]):
    name = "sense_remember"
    description = "Bookmark your position under a name, to return to in any later session."
    params = RememberParams
    writes = True

    def visit(self, visitor: Visitor, params: RememberParams, budget: int) -> Evidence:
        if visitor.name is None:
            raise SenseError("Give the session whose position is to be kept. sense_move returns one.")
        position, now = visitor.session.position, datetime.now(UTC)
        bookmark = Bookmark(name=params.name, notes=params.notes, position=position, created=now)
        visitor.stores.state.save_bookmark(visitor.caller.name, bookmark)
        visitor.record(params.name)
        text = f"Kept {visitor.whereabouts}. Return with sense_move to_bookmark:{params.name}"
        return Evidence(clip(text, budget), data={"bookmark": _as_json(bookmark)})


class History(NavigationTool[SessionParams]):
    name = "sense_history"
    description = "Your bookmarks, and this session's trail."
    params = SessionParams

    def visit(self, visitor: Visitor, params: SessionParams, budget: int) -> Evidence:
        bookmarks = [_as_json(bookmark) for bookmark in visitor.stores.state.bookmarks(visitor.caller.name)]
        trail = [visit.model_dump(mode="json") for visit in visitor.session.trail]
        marks = [f"{mark['name']}: {mark['position']}. {clip(mark['notes'], 100)}".strip() for mark in bookmarks]
        first, kept = listed(f"At {visitor.whereabouts}. {counted(len(marks), 'bookmark')}:", marks, budget // 2)
        visits = [f"{visit['tool']} {visit['detail']}".strip() for visit in reversed(trail)]
        second, shown = listed("Trail, latest first:", visits, max(0, budget - budget // 2 - 1))
        data = {"bookmarks": bookmarks[:kept], "trail": trail[len(trail) - shown :]}
        return Evidence(f"{first}\n{second}".strip(), data=data)


class Status(NavigationTool[SessionParams]):
    name = "sense_status"
    description = "Your position, and how much there is to navigate."
    params = SessionParams

    def visit(self, visitor: Visitor, params: SessionParams, budget: int) -> Evidence:
        from sense_runtime.search.ingested import current_space

        space, identity = current_space(visitor.stores), visitor.stores.identity
        counts = {
            "passages": int(space.visible.sum()),
            "documents": len(visitor.stores.documents.documents) + space.added_documents,
            "ingested": space.added_documents,
            "bookmarks": len(visitor.stores.state.bookmarks(visitor.caller.name)),
            "explored": len(visitor.session.explored),
        }
        held = ", ".join(f"{name} {count:,}" for name, count in counts.items())
        text = f"At {visitor.whereabouts}. Counts: {held}. {identity.dimension} dimensions, from {identity.model}."
        return Evidence(clip(text, budget), data={"counts": counts, "dimension": identity.dimension})


class NewItem(Strict):
    text: str
    id: Name | None = None
    """A known id is replaced."""
    title: str = ""
    importance: float = Field(default=0.5, ge=0, le=1)
    metadata: dict[str, Any] = Field(default_factory=dict)


class IngestParams(SessionParams):
    items: list[NewItem] = Field(min_length=1)


class Ingest(NavigationTool[IngestParams]):
    name = "sense_ingest"
    description = "Add text to the pack for good. Every search finds it at once, for every caller."
    params = IngestParams
    writes = True

    def visit(self, visitor: Visitor, params: IngestParams, budget: int) -> Evidence:
        from sense_runtime.search.ingested import current_space, prepare

        _require_right(visitor.caller)
        Limit.INGEST_BYTES.check(len(params.model_dump_json().encode()), "The size of these items in bytes")
        items = [_item(number, new) for number, new in enumerate(params.items, 1)]
        distinct = list(dict.fromkeys(item.model_dump_json() for item in items))
        if twice := [id_ for id_, uses in Counter(json.loads(item)["id"] for item in distinct).items() if uses > 1]:
            raise SenseError(f"Two different items have the id '{twice[0]}'. Nothing was added.")
        visitor.stores.state.ingest(items, {item.id: prepare(visitor.stores, item).stored for item in items})
        current_space(visitor.stores)  # So that the next search does not wait for them to be indexed.
        ids = [item.id for item in items]
        return Evidence(listed(f"Added {counted(len(ids), 'item')}:", ids, budget)[0], data={"ids": ids})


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
    writes = True

    def visit(self, visitor: Visitor, params: ForgetParams, budget: int) -> Evidence:
        if params.ids:
            _require_right(visitor.caller)
        ids, bookmarks = visitor.stores.state.forget(visitor.caller.name, params.ids, params.bookmarks)
        unknown = [*sorted(set(params.ids) - set(ids)), *sorted(set(params.bookmarks) - set(bookmarks))]
        heading = f"Removed {counted(len(ids), 'item')} and {counted(len(bookmarks), 'bookmark')}."
        text, _ = listed(heading, [f"Not an ingested item or a bookmark: {name}" for name in unknown], budget)
        return Evidence(text, data={"ids": ids, "bookmarks": bookmarks, "not_found": unknown})


def _require_right(caller: Caller) -> None:
    if not caller.may_ingest:
        raise SenseError("This server does not let callers change ingested items. It needs --allow-ingest for that.")


def _item(number: int, new: NewItem) -> Item:
    if not new.text.strip():
        raise SenseError(f"Item {number} has no text. Nothing was added.")
    try:
        json.dumps(new.metadata, allow_nan=False)
    except ValueError:
        raise SenseError(f"The metadata of item {number} holds NaN or infinity. Nothing was added.") from None
    # From its content, so that a call which is sent again adds nothing twice.
    id_ = new.id or f"item-{hash_value([new.title, new.text, new.metadata])[:12]}"
    return Item.model_validate(new.model_dump() | {"id": id_, "text": new.text.replace("\r\n", "\n")})


def _as_json(bookmark: Bookmark) -> dict[str, Any]:
    return bookmark.model_dump(mode="json") | {"position": describe(bookmark.position)}
