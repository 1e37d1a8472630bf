"""Cleans what agents left: old questions, and in sessions and bookmarks the text of passages that are gone.

A position keeps the title and text of its passages, to stand in for them once a rebuild has changed them.
"""

import math
import re
import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

import pyarrow.compute as pc

from sense_runtime.artifacts.documents import Documents
from sense_runtime.artifacts.layout import CHUNKS
from sense_runtime.errors import SenseError
from sense_runtime.releases.pointers import live_pointer, replaced_pointers, state_file
from sense_runtime.state.model import Anchor, Bookmark, Mark, Position, Session
from sense_runtime.state.sqlite import SqliteState
from sense_runtime.state.store import question_expiry
from sense_runtime.text.budget import ELLIPSIS

_BUSY_SECONDS = 30
_REMOVED = "a passage that was removed"
_CLUSTER = "the cluster of "
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")


def drop_questions(name: str, *, purge: bool) -> None:
    """Remove the recorded questions that have expired. A purge removes all, since they may quote the data."""
    for pointer in filter(None, [live_pointer(name), *replaced_pointers(name)]):
        with closing(SqliteState(state_file(name, pointer))) as state:
            state.drop_questions(math.inf if purge else question_expiry())


def erase_removed_passages(state: Path, build: Path) -> None:
    """Also empties the sessions' trails, which name where they have been. No session or bookmark is removed."""
    try:
        with closing(sqlite3.connect(state, _BUSY_SECONDS, isolation_level=None)) as database, database:
            database.execute("PRAGMA secure_delete = ON")
            database.execute("BEGIN IMMEDIATE")
            if database.execute("PRAGMA user_version").fetchone()[0]:  # It has no tables before its first write.
                _rewrite(database, Documents(build / CHUNKS))
    except sqlite3.Error as error:
        raise SenseError(f"The state store {state} cannot be used: {error}.") from None


def _rewrite(database: sqlite3.Connection, documents: Documents) -> None:
    items = database.execute("SELECT id, json_extract(body, '$.title') FROM ingests WHERE body IS NOT NULL").fetchall()
    scrubber = _Scrubber(documents, {name for item in items for name in item})
    for row, body in database.execute("SELECT rowid, body FROM bookmarks").fetchall():
        bookmark = Bookmark.model_validate_json(body)
        bookmark = bookmark.model_copy(update={"position": scrubber.position(bookmark.position)})
        database.execute("UPDATE bookmarks SET body = ? WHERE rowid = ?", [bookmark.model_dump_json(), row])
    for row, body in database.execute("SELECT rowid, body FROM sessions").fetchall():
        session = Session.model_validate_json(body)
        session = session.model_copy(update={"position": scrubber.position(session.position), "trail": ()})
        database.execute("UPDATE sessions SET body = ? WHERE rowid = ?", [session.model_dump_json(), row])


class _Scrubber:
    """Removes from a position any text that neither the live build nor an ingested item still holds."""

    def __init__(self, documents: Documents, item_names: Collection[str]) -> None:
        self._columns = [documents.passages[name] for name in ("title", "document", "context", "text")]
        self._item_names = item_names
        self._found: dict[str, bool] = {}

    def position(self, position: Position) -> Position:
        return tuple(map(self._anchor, position))

    def _anchor(self, anchor: Anchor) -> Anchor:
        if not any(mark.id for mark in anchor.marks):  # A concept is the agent's own words.
            return anchor
        label = anchor.label if self._still_exists(anchor.label.removeprefix(_CLUSTER)) else _REMOVED
        return anchor.model_copy(update={"label": label, "marks": tuple(map(self._mark, anchor.marks))})

    def _mark(self, mark: Mark) -> Mark:
        """If a passage was only edited, the sentences that are left still stand in for it."""
        sentences = [sentence for sentence in _SENTENCE_END.split(mark.text) if sentence]
        left = [sentence for sentence in sentences if self._still_exists(sentence)]
        return mark if left == sentences else mark.model_copy(update={"text": "\n".join(left)})

    def _still_exists(self, text: str) -> bool:
        text = text.removesuffix(ELLIPSIS)
        if text not in self._found:
            in_build = (pc.any(pc.match_substring(column, text)).as_py() for column in self._columns)
            self._found[text] = any(name and text in name for name in self._item_names) or any(in_build)
        return self._found[text]
