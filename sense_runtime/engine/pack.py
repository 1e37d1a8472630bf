"""Follows a pack's live build, and gives each call one whole build."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from sense_runtime.artifacts.releases import build_folder, read_pointer, resolve_built
from sense_runtime.engine.arguments import parse_arguments
from sense_runtime.engine.build import Build
from sense_runtime.engine.navigator import Navigator
from sense_runtime.engine.result import Result
from sense_runtime.errors import SenseError
from sense_runtime.home import pack_home
from sense_runtime.state.sqlite import SqliteState
from sense_runtime.state.store import StateStore
from sense_runtime.text.budget import clip
from sense_runtime.tools.navigation.base import Caller, NavigationTool

_STATE_FILE = "state.sqlite"

_log = logging.getLogger(__name__)


class Engine:
    """An open pack, from `open_pack`. Safe to share between threads."""

    def __init__(self, live_folder: Callable[[], Path], state: StateStore) -> None:
        self._state = state
        self._live_folder = live_folder
        self._current = Build(live_folder(), state)
        self._lock = threading.Lock()
        self._calls: Counter[Build] = Counter()
        self._closed = False
        self._last_warning = ""
        self.name = self._current.manifest.pack.name

    def call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> Result:
        """Call a tool as an MCP client would. A mistake in the call raises `SenseError`."""
        return call_as(self, Caller(), tool, arguments or {})

    def ask(self, question: str, *, budget: int | None = None) -> Result:
        return self.call("ask", {"question": question, "budget": budget})

    def search(self, query: str, **arguments: Any) -> Result:
        """`vector_search`, with its other arguments by name."""
        return self.call("vector_search", {"query": query, **arguments})

    def navigate(self, session: str = "default") -> Navigator:
        """The `sense_*` tools, in a session that is kept in the state store under this name."""
        return Navigator(self.call, session)

    def close(self) -> None:
        """Stop the SQL workers and let go of the files, once the calls under way have ended."""
        with self._lock:
            self._closed = True
            self._close_if_unused(self._current)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @contextmanager
    def _hold(self) -> Iterator[Build]:
        with self._lock:
            if self._closed:
                raise SenseError(f"The pack '{self.name}' has been closed. Open it again with open_pack.")
            self._follow_release()
            build = self._current
            self._calls[build] += 1
        try:
            yield build
        finally:
            with self._lock:
                self._calls[build] -= 1
                self._close_if_unused(build)

    def _follow_release(self) -> None:
        try:
            if not self._current.is_at(folder := self._live_folder()):
                previous, self._current = self._current, Build(folder, self._state)
                self._close_if_unused(previous)
        except (SenseError, OSError) as error:
            if str(error) != self._last_warning:
                _log.warning("Still serving build %s of '%s'. %s", self._current.manifest.id, self.name, error)
            self._last_warning = str(error)
        else:
            self._last_warning = ""

    def _close_if_unused(self, build: Build) -> None:
        if not self._calls[build] and (self._closed or build is not self._current):
            del self._calls[build]
            build.close()
        if self._closed and not self._calls.total():
            self._state.close()


def open_pack(pack: str | Path) -> Engine:
    """Open a pack by its folder, its pack.json or its name. Each call goes to the build that is live at the time."""
    name = resolve_built(pack)
    return Engine(lambda: build_folder(name, read_pointer(name).build), SqliteState(pack_home(name) / _STATE_FILE))


def open_build(folder: Path) -> Engine:
    """Open one build, released or not, and stay on it. It starts with nothing ingested, and keeps nothing."""
    return Engine(lambda: folder, SqliteState(None))


def call_as(engine: Engine, caller: Caller, tool: str, arguments: Mapping[str, Any]) -> Result:
    with held_build(engine) as build:
        chosen = build.tool(tool)
        params, common = parse_arguments(chosen, arguments)
        if common.pack not in (None, engine.name):
            raise SenseError(f"The pack '{common.pack}' is not served here. Use '{engine.name}', or leave pack out.")
        if isinstance(chosen, NavigationTool):
            evidence = chosen.call_as(caller, build.stores, params, common.budget)
        else:
            evidence = chosen.call(build.stores, params, common.budget)
        return Result(clip(evidence.text, common.budget), {**evidence.data, "build": build.manifest.id})


@contextmanager
def held_build(engine: Engine) -> Iterator[Build]:
    """The engine's live build, kept open meanwhile. For Sense's own use, so it is not a method of the public class."""
    with engine._hold() as build:
        yield build
