"""The state store in one SQLite file."""

import sqlite3
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sense_runtime.errors import SenseError
from sense_runtime.limits import Limit
from sense_runtime.state.model import AskedQuestion, Bookmark, Item, LogEntry, NamedSession, Session
from sense_runtime.state.store import idle_seconds, question_expiry

STATE_FORMAT = 1
_BUSY_SECONDS = 30
_SCHEMA = (
    "CREATE TABLE sessions (caller TEXT, name TEXT, used REAL, body TEXT, PRIMARY KEY (caller, name))",
    "CREATE INDEX sessions_by_use ON sessions (used)",
    "CREATE TABLE bookmarks (caller TEXT, name TEXT, body TEXT, PRIMARY KEY (caller, name))",
    # A later entry replaces the earlier one for its id, so forgotten text does not stay in the file.
    "CREATE TABLE ingests (number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, body TEXT, vectors BLOB)",
    # Counting them from the table would read every item's text.
    "CREATE INDEX live_ingests ON ingests (number) WHERE body IS NOT NULL",
    f"PRAGMA user_version = {STATE_FORMAT}",
)
# These are made when first needed, and a store of this format is whole with them or without.
_SEGMENTS = "CREATE TABLE IF NOT EXISTS segments (name TEXT PRIMARY KEY, data BLOB)"
_QUESTIONS = (
    "CREATE TABLE IF NOT EXISTS questions (number INTEGER PRIMARY KEY, asked REAL, caller TEXT, body TEXT)",
    "CREATE INDEX IF NOT EXISTS questions_by_time ON questions (asked)",
)


class SqliteState:
    """The file is made by the first write, so a server that only reads needs no writable folder."""

    def __init__(self, file: Path | None) -> None:
        """With no file, the state lasts only as long as this object."""
        self._file = file
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.RLock()

    def session(self, caller: str, name: str) -> Session:
        rows = self._read(
            "SELECT body FROM sessions WHERE caller = ? AND name = ? AND used > ?", caller, name, _expiry_time()
        )
        return Session.model_validate_json(rows[0][0]) if rows else Session()

    def update_session(self, caller: str, name: str, change: Callable[[Session], Session]) -> Session:
        with self._writing() as database:
            database.execute("DELETE FROM sessions WHERE used <= ?", [_expiry_time()])
            session = change(self.session(caller, name))
            with self._within(Limit.SESSIONS, "sessions", "sessions"):
                row = caller, name, time.time(), session.model_dump_json()
                database.execute("REPLACE INTO sessions VALUES (?, ?, ?, ?)", row)
        return session

    def sessions(self, caller: str | None, count: int) -> list[NamedSession]:
        query = "SELECT caller, name, body FROM sessions WHERE caller = coalesce(?, caller) AND used > ?"
        return [
            NamedSession(caller=owner, name=name, session=Session.model_validate_json(body))
            for owner, name, body in self._read(f"{query} ORDER BY used DESC LIMIT ?", caller, _expiry_time(), count)
        ]

    def record_question(self, question: AskedQuestion) -> None:
        with self._writing() as database:
            for statement in _QUESTIONS:
                database.execute(statement)
            row = question.at.timestamp(), question.caller, question.model_dump_json()
            latest = database.execute("INSERT INTO questions (asked, caller, body) VALUES (?, ?, ?)", row).lastrowid
            stale = "DELETE FROM questions WHERE asked <= ? OR number <= ? - ?"
            database.execute(stale, [question_expiry(), latest, Limit.RECORDED_QUESTIONS.get()])

    def questions(self, caller: str | None) -> list[AskedQuestion]:
        query = "SELECT body FROM questions WHERE caller = coalesce(?, caller) AND asked > ? ORDER BY number DESC"
        rows = self._read_optional("questions", query, caller, question_expiry())
        return [AskedQuestion.model_validate_json(body) for (body,) in rows]

    def drop_questions(self, before: float) -> None:
        """For `sense gc`, since a server that has stopped recording drops none. In Redis they expire unaided."""
        if self._read_optional("questions", "SELECT 1 FROM questions WHERE asked <= ? LIMIT 1", before):
            with self._writing() as database:
                database.execute("DELETE FROM questions WHERE asked <= ?", [before])

    def bookmarks(self, caller: str) -> list[Bookmark]:
        rows = self._read("SELECT body FROM bookmarks WHERE caller = ? ORDER BY rowid DESC", caller)
        return [Bookmark.model_validate_json(body) for (body,) in rows]

    def save_bookmark(self, caller: str, bookmark: Bookmark) -> None:
        row = caller, bookmark.name, bookmark.model_dump_json()
        with (
            self._writing() as database,
            self._within(Limit.BOOKMARKS, "bookmarks", "bookmarks WHERE caller = ?", caller),
        ):
            database.execute("REPLACE INTO bookmarks VALUES (?, ?, ?)", row)

    def ingest(self, items: Sequence[Item], vectors: Mapping[str, bytes]) -> None:
        rows = [(item.id, item.model_dump_json(), vectors[item.id]) for item in items]
        with (
            self._writing() as database,
            self._within(Limit.INGESTED_ITEMS, "ingested items", "ingests WHERE body IS NOT NULL"),
        ):
            database.executemany("REPLACE INTO ingests (id, body, vectors) VALUES (?, ?, ?)", rows)

    def forget(self, caller: str, ids: Sequence[str], bookmarks: Sequence[str]) -> tuple[list[str], list[str]]:
        with self._writing() as database:
            delete = "DELETE FROM ingests WHERE id = ? AND body IS NOT NULL"
            items = [id_ for id_ in ids if database.execute(delete, [id_]).rowcount]
            database.executemany("INSERT INTO ingests (id) VALUES (?)", [[id_] for id_ in items])
            remove = "DELETE FROM bookmarks WHERE caller = ? AND name = ?"
            return items, [name for name in bookmarks if database.execute(remove, [caller, name]).rowcount]

    def segment(self, name: str) -> bytes:
        rows = self._read_optional("segments", "SELECT data FROM segments WHERE name = ?", name)
        return rows[0][0] if rows else b""

    def save_segment(self, name: str, data: bytes) -> None:
        with self._writing() as database:
            database.execute(_SEGMENTS)
            database.execute("REPLACE INTO segments VALUES (?, ?)", [name, data])

    def drop_segments_except(self, names: Sequence[str]) -> None:
        stored = self._read_optional("segments", "SELECT name FROM segments")
        if others := [row for row in stored if row[0] not in names]:
            with self._writing() as database:
                database.executemany("DELETE FROM segments WHERE name = ?", others)

    def entries_after(self, number: int) -> list[tuple[LogEntry, bytes]]:
        rows = self._read("SELECT number, id, body, vectors FROM ingests WHERE number > ? ORDER BY number", number)
        return [
            (LogEntry(number=number, id=id_, item=body and Item.model_validate_json(body)), vectors or b"")
            for number, id_, body, vectors in rows
        ]

    def check(self) -> None:
        """Raise if the store cannot be read. It writes nothing, since a replica's folder may be read-only."""
        self.entries_after(sys.maxsize)

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close()
                self._connection = None

    def _read(self, query: str, *values: object) -> list[Any]:
        if self._connection is None and not (self._file and self._file.exists()):
            return []
        with self._connected() as database:
            return database.execute(query, values).fetchall() if self._format(database) else []

    def _read_optional(self, table: str, query: str, *values: object) -> list[Any]:
        return self._read(query, *values) if self._read(f"PRAGMA table_info({table})") else []

    @contextmanager
    def _within(self, limit: Limit, what: str, rows: str, *values: object) -> Iterator[None]:
        """Refuse a write that adds to `rows` past the limit. Under a lowered limit, those there can still change."""
        [(before,)] = self._read(f"SELECT count(*) FROM {rows}", *values)
        yield
        [(after,)] = self._read(f"SELECT count(*) FROM {rows}", *values)
        if after > before:
            limit.check(after, f"The number of {what}")

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._connected() as database, database:
            database.execute("BEGIN IMMEDIATE")
            for statement in () if self._format(database) else _SCHEMA:
                database.execute(statement)
            yield database

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock:
                if self._connection is None:
                    file = self._file or ":memory:"
                    self._connection = sqlite3.connect(
                        file, _BUSY_SECONDS, isolation_level=None, check_same_thread=False
                    )
                    self._connection.execute("PRAGMA secure_delete = ON")
                yield self._connection
        except sqlite3.Error as error:
            raise SenseError(f"The state store {self._file} cannot be used: {error}. Nothing was changed.") from None

    def _format(self, database: sqlite3.Connection) -> int:
        """The stored format's version, which is 0 until the first write."""
        found: int = database.execute("PRAGMA user_version").fetchone()[0]
        if found > STATE_FORMAT:
            raise SenseError(
                f"{self._file} has format {found}, and this Sense reads up to {STATE_FORMAT}. Upgrade Sense."
            )
        return found


def _expiry_time() -> float:
    """A session last used before this time has ended."""
    return time.time() - idle_seconds()
