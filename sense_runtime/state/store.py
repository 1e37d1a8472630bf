"""The interface of a pack's state store."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from sense_runtime.limits import Limit
from sense_runtime.state.model import AskedQuestion, Bookmark, Item, LogEntry, NamedSession, Session


class StateStore(Protocol):
    """Safe to share between threads and processes. A write is durable once its call returns."""

    def session(self, caller: str, name: str) -> Session:
        """An unknown or expired session is returned as a new one, at the origin."""

    def update_session(self, caller: str, name: str, change: Callable[[Session], Session]) -> Session:
        """Apply `change` atomically, and return the result."""

    def sessions(self, caller: str | None, count: int) -> list[NamedSession]:
        """The `count` sessions that a caller, or anybody, used last. The latest is first."""

    def record_question(self, question: AskedQuestion) -> None:
        """Keep it, and drop the questions that have expired or are the oldest past the limit."""

    def questions(self, caller: str | None) -> list[AskedQuestion]:
        """A caller's questions, or everybody's, that have not expired. The latest is first."""

    def bookmarks(self, caller: str) -> list[Bookmark]:
        """The latest first."""

    def save_bookmark(self, caller: str, bookmark: Bookmark) -> None: ...

    def ingest(self, items: Sequence[Item], vectors: Mapping[str, bytes]) -> None:
        """Log the items, all or none. `vectors` are kept beside them, by item, so that no server embeds them again."""

    def forget(self, caller: str, ids: Sequence[str], bookmarks: Sequence[str]) -> tuple[list[str], list[str]]:
        """Remove items and bookmarks, and return those that were there."""

    def segment(self, name: str) -> bytes:
        """A cached index of some ingested items, which spares other processes building it. Empty if there is none."""

    def save_segment(self, name: str, data: bytes) -> None: ...

    def drop_segments_except(self, names: Sequence[str]) -> None: ...

    def entries_after(self, number: int) -> list[tuple[LogEntry, bytes]]:
        """The latest entry for each item that has changed since, in order, with its vectors."""

    def check(self) -> None:
        """Raises `SenseError` if the store cannot do its work now."""

    def close(self) -> None: ...


def question_expiry() -> float:
    """A question that was asked before this time has expired."""
    return time.time() - 86_400 * Limit.QUESTION_DAYS.get()


def idle_seconds() -> int:
    """A session that goes unused for this long has ended."""
    return 3600 * Limit.SESSION_IDLE_HOURS.get()
