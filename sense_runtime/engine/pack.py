"""Opens a pack, and dispatches every tool call to its live build."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Self

from sense_runtime.engine.arguments import parse_arguments
from sense_runtime.engine.build import Build
from sense_runtime.engine.live import LiveBuild
from sense_runtime.engine.navigator import Navigator
from sense_runtime.engine.result import Reply, Result
from sense_runtime.errors import SenseError
from sense_runtime.releases.lookup import resolve_built
from sense_runtime.releases.pointers import read_pointer, released_folder, state_file, state_name
from sense_runtime.state.redis import URL_SETTING, RedisState
from sense_runtime.state.sqlite import SqliteState
from sense_runtime.state.store import StateStore
from sense_runtime.tools.navigation.base import Caller, NavigationTool


class Engine:
    """An open pack, from `open_pack`. Safe to share between threads."""

    def __init__(self, live_folder: Callable[[], Path], state: StateStore) -> None:
        self._live = LiveBuild(live_folder, state)
        self.name = self._live.name

    def call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> Result:
        """Call a tool as an MCP client would. A mistake in the call raises `SenseError`."""
        with call_as(self, Caller(), tool, arguments or {}) as reply:
            return reply.result()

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
        self._live.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def open_pack(pack: str | Path) -> Engine:
    """Open a pack by its folder, its pack.json or its name. Each call goes to the build that is live at the time."""
    name = resolve_built(pack)
    opened, url = read_pointer(name), os.environ.get(URL_SETTING, "").strip()
    state = RedisState(url, state_name(name, opened)) if url else SqliteState(state_file(name, opened))
    return Engine(lambda: released_folder(name, opened), state)


def open_build(folder: Path) -> Engine:
    """Open one build, released or not, and stay on it. It starts with nothing ingested, and keeps nothing."""
    return Engine(lambda: folder, SqliteState(None))


def check_opens(folder: Path) -> None:
    """Raise if a build cannot be served here, as when it needs a plug-in that is not installed."""
    open_build(folder).close()


@contextmanager
def call_as(engine: Engine, caller: Caller, tool: str, arguments: Mapping[str, Any]) -> Iterator[Reply]:
    with leased_build(engine) as build:
        yield call_build(build, caller, tool, arguments)


def call_build(build: Build, caller: Caller, tool: str, arguments: Mapping[str, Any]) -> Reply:
    if build.damage:
        raise SenseError(build.damage)
    chosen, name = build.tool(tool), build.header.pack.name
    params, common = parse_arguments(chosen, arguments)
    if common.pack not in (None, name):
        raise SenseError(f"The pack '{common.pack}' is not served here. Use '{name}', or leave pack out.")
    if isinstance(chosen, NavigationTool):
        render = chosen.execute_as(caller, build.stores, params, common.budget)
    else:
        render = chosen.execute(build.stores, params)
    return Reply(chosen, render, common.budget, build.header.id)


def live_build(engine: Engine) -> LiveBuild:
    """For Sense's own use, so it is not a method of the public class."""
    return engine._live


def leased_build(engine: Engine) -> AbstractContextManager[Build]:
    """The engine's live build, which stays open until the block ends."""
    return live_build(engine).lease()
