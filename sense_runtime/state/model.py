"""The stored records. They refer to passages by id and text, never by row number, so that they survive a rebuild."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel


class Mark(BaseModel, frozen=True):
    """A passage by its id, or a concept by its text alone."""

    id: str = ""
    text: str = ""
    """For a passage, this is embedded in its place once a rebuild has changed or removed it."""


class Anchor(BaseModel, frozen=True):
    label: str
    marks: tuple[Mark, ...]
    """The anchor lies in the direction of their mean."""
    weight: float = 1.0


# A position is the weighted sum of its anchors. With none, it is the origin.
Position = tuple[Anchor, ...]


def describe_position(position: Position) -> str:
    parts = [anchor.label if anchor.weight > 0.99 else f"{anchor.weight:.0%} {anchor.label}" for anchor in position]
    return " + ".join(parts) or "the origin"


class Visit(BaseModel, frozen=True):
    at: datetime
    tool: str
    detail: str
    hits: tuple[str, ...] = ()
    """The ids of its first hits. This and the fields below are kept so that the console can draw the visit."""
    angle: float | None = None
    """The half-angle of its cone, if it had just one."""
    moved_to: Position | None = None
    """Where a move ended, without the labels and the text of passages."""


class Session(BaseModel, frozen=True):
    position: Position = ()
    trail: tuple[Visit, ...] = ()
    explored: tuple[str, ...] = ()
    """The ids of the hits that were shown, the latest last."""


class NamedSession(BaseModel, frozen=True):
    caller: str
    name: str
    session: Session


class AskedQuestion(BaseModel, frozen=True):
    """A question that was put to a server under `--log-questions`."""

    at: datetime
    caller: str
    tool: str
    text: str
    status: str
    build: str


class Bookmark(BaseModel, frozen=True):
    name: str
    notes: str
    position: Position
    created: datetime


class Item(BaseModel, frozen=True):
    id: str
    text: str
    title: str = ""
    importance: float = 0.5
    metadata: dict[str, Any] = {}


class LogEntry(BaseModel, frozen=True):
    number: int
    id: str
    item: Item | None
    """None if the item was forgotten."""
