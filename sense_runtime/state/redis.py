"""The state store in Redis or Valkey, for replicas on several machines. redis.lua has the operations."""

import json
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from importlib.resources import files
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from sense_runtime.errors import SenseError
from sense_runtime.limits import Limit
from sense_runtime.state.model import AskedQuestion, Bookmark, Item, LogEntry, NamedSession, Session
from sense_runtime.state.store import idle_seconds, question_expiry

if TYPE_CHECKING:
    from redis import Redis
    from redis.commands.core import Script

URL_SETTING = "SENSE_STATE_URL"
STATE_FORMAT = 1
_WAIT_SECONDS = 5
_CONNECTIONS = 10_000
# Entries in one reply, so that a replica which is starting does not hold up the others.
_PAGE = 500
_BAD_URL = (
    f"{URL_SETTING} must look like redis://:PASSWORD@HOST:6379/0, rediss://… or unix:///PATH, "
    "with any punctuation in the password percent-encoded."
)


class RedisState:
    """It connects on first use."""

    def __init__(self, url: str, pack: str) -> None:
        self._url = _checked(url)
        # The braces keep a pack's keys together where a proxy spreads keys over shards.
        self._prefix = f"sense:{{{pack}}}:"
        self._last_read = threading.local()

    def session(self, caller: str, name: str) -> Session:
        body = self._run("session", ["session", caller, name], time.time() - idle_seconds())
        self._last_read.session = caller, name, body, (session := _session(body))
        return session

    def update_session(self, caller: str, name: str, change: Callable[[Session], Session]) -> Session:
        """A compare-and-set. It first tries the version that this thread read last, since a call begins by reading."""
        key, count = ["session", caller, name], -1
        while count < 0:
            if getattr(self._last_read, "session", ())[:2] != (caller, name):
                self.session(caller, name)
            *_, before, read = vars(self._last_read).pop("session")
            now, seconds, session = time.time(), idle_seconds(), change(read)
            after = session.model_dump_json()
            count = self._run("save_session", key, now - seconds, now, seconds, Limit.SESSIONS.get(), before, after)
        Limit.SESSIONS.check(count, "The number of sessions")
        return session

    def sessions(self, caller: str | None, count: int) -> list[NamedSession]:
        keys = self._run("sessions", [], time.time() - idle_seconds())
        names = (json.loads(key.decode().removeprefix(self._prefix))[1:] for key in keys)
        chosen = [(owner, name) for owner, name in names if caller in (None, owner)][:count]
        return [NamedSession(caller=owner, name=name, session=self.session(owner, name)) for owner, name in chosen]

    def record_question(self, question: AskedQuestion) -> None:
        expiry, asked, limit = question_expiry(), question.at.timestamp(), Limit.RECORDED_QUESTIONS.get()
        seconds = round(time.time() - expiry)
        self._run("record_question", ["questions"], expiry, seconds, limit, asked, question.model_dump_json())

    def questions(self, caller: str | None) -> list[AskedQuestion]:
        asked = map(AskedQuestion.model_validate_json, self._run("questions", ["questions"], question_expiry()))
        return [question for question in asked if caller in (None, question.caller)]

    def bookmarks(self, caller: str) -> list[Bookmark]:
        bookmarks = map(Bookmark.model_validate_json, self._run("bookmarks", ["bookmarks", caller]))
        return sorted(bookmarks, key=lambda bookmark: bookmark.created, reverse=True)

    def save_bookmark(self, caller: str, bookmark: Bookmark) -> None:
        limit, body = Limit.BOOKMARKS, bookmark.model_dump_json()
        count = self._run("save_bookmark", ["bookmarks", caller], limit.get(), bookmark.name, body)
        limit.check(count, "The number of bookmarks")

    def ingest(self, items: Sequence[Item], vectors: Mapping[str, bytes]) -> None:
        values = [value for item in items for value in (item.id, item.model_dump_json(), vectors[item.id])]
        count = self._run("ingest", [], Limit.INGESTED_ITEMS.get(), *values)
        Limit.INGESTED_ITEMS.check(count, "The number of ingested items")

    def forget(self, caller: str, ids: Sequence[str], bookmarks: Sequence[str]) -> tuple[list[str], list[str]]:
        items, names = self._run("forget", ["bookmarks", caller], len(ids), *ids, *bookmarks)
        return [id_.decode() for id_ in items], [name.decode() for name in names]

    def segment(self, name: str) -> bytes:
        data: bytes = self._run("segment", ["segments"], name)
        return data

    def save_segment(self, name: str, data: bytes) -> None:
        self._run("save_segment", ["segments"], name, data)

    def drop_segments_except(self, names: Sequence[str]) -> None:
        self._run("drop_segments_except", ["segments"], *names)

    def entries_after(self, number: int) -> list[tuple[LogEntry, bytes]]:
        latest: dict[str, tuple[LogEntry, bytes]] = {}
        while True:
            page = self._run("entries_after", [], number, _PAGE)
            for score, id_, body, vectors in page:
                number = int(float(score))
                entry = LogEntry(number=number, id=id_.decode(), item=Item.model_validate_json(body) if body else None)
                latest[entry.id] = entry, vectors
            if len(page) < _PAGE:
                return sorted(latest.values(), key=lambda pair: pair[0].number)

    def check(self) -> None:
        self._run("check", ["check"])

    def close(self) -> None:
        if "_client" in vars(self):
            self._client.close()

    def _run(self, operation: str, own: list[str], *arguments: float | str | bytes) -> Any:
        from redis import RedisError

        keys = [self._prefix + key for key in ("format", "sessions", "log", "items", "vectors", json.dumps(own))]
        try:
            return self._on_primary(keys, [STATE_FORMAT, operation, *arguments])
        except (RedisError, OSError) as error:
            raise SenseError(f"The state store at {URL_SETTING} cannot be used: {str(error).rstrip('.')}.") from None

    def _on_primary(self, keys: list[str], arguments: list[float | str | bytes]) -> Any:
        """Run the script, and reconnect if a failover has left the open connection on a replica."""
        from redis import ReadOnlyError, ResponseError

        try:
            return self._script(keys, arguments)
        except ResponseError as error:
            # Redis 6 wraps the error of a script in another.
            if not isinstance(error, ReadOnlyError) and "-READONLY" not in str(error):
                raise
        # The old client closes when the last call that uses it ends. A replica wrote nothing, so a repeat is safe.
        vars(self).pop("_client", None)
        vars(self).pop("_script", None)
        return self._script(keys, arguments)

    @cached_property
    def _script(self) -> "Script":
        return self._client.register_script(files(__package__).joinpath("redis.lua").read_text("utf-8"))

    @cached_property
    def _client(self) -> "Redis":
        from redis import Redis
        from redis.backoff import NoBackoff
        from redis.retry import Retry

        try:
            client = Redis.from_url(
                self._url,
                protocol=2,
                socket_timeout=_WAIT_SECONDS,
                socket_connect_timeout=_WAIT_SECONDS,
                max_connections=_CONNECTIONS,
                # A move whose reply was lost would be made twice.
                retry=Retry(NoBackoff(), 0),
            )
        except ValueError:
            raise SenseError(_BAD_URL) from None
        try:
            client.connection_pool.connection_class(**client.connection_pool.connection_kwargs)
        except TypeError:  # Any option in the URL is passed to the connection, which may not know it.
            raise SenseError(f"{URL_SETTING} has an option that the Redis client does not know.") from None
        return client


def _session(body: bytes) -> Session:
    return Session.model_validate_json(body) if body else Session()


def _checked(url: str) -> str:
    """Refuse a malformed URL, in which a password could be taken for the host or the port and shown in errors."""
    try:
        parts = urlsplit(url)
        has_address = parts.path if parts.scheme == "unix" else parts.hostname and parts.port != 0
    except ValueError:
        raise SenseError(_BAD_URL) from None
    if parts.scheme not in ("redis", "rediss", "unix") or not has_address or url.count("@") > parts.netloc.count("@"):
        raise SenseError(_BAD_URL)
    return url
