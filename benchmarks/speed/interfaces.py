"""The four ways to call a tool. Each is a context manager that gives a function from a tool's call to its data."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.stdio import StdioServerParameters

from benchmarks.load.servers import HOST, Replica
from benchmarks.speed.commands import SENSE, run
from sense_runtime import SenseError, open_pack

Caller = Callable[[str, dict[str, Any]], dict[str, Any]]


@contextmanager
def _python(pack: str) -> Iterator[Caller]:
    with open_pack(pack) as engine:
        yield lambda tool, arguments: engine.call(tool, arguments).data


@contextmanager
def _command_line(pack: str) -> Iterator[Caller]:
    yield lambda tool, arguments: json.loads(run("call", pack, tool, json.dumps(arguments), "--json"))


def _stdio(pack: str) -> AbstractContextManager[Caller]:
    return _client(StdioServerParameters(command=sys.executable, args=[*SENSE[1:], "serve", pack], env={**os.environ}))


@contextmanager
def _http(pack: str) -> Iterator[Caller]:
    with (
        TemporaryDirectory() as folder,
        closing(Replica.of_sense([pack, "--allow-ingest"], Path(folder, "log"))) as server,
    ):
        server.wait_until_ready()
        with _client(f"http://{HOST}:{server.port}/mcp") as call:
            yield call


@contextmanager
def _client(server: Any) -> Iterator[Caller]:
    """The SDK's own client, whose time is part of what its users wait for."""
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:

        def call(tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
            result = portal.call(client.call_tool, tool, arguments)
            if result.is_error:
                raise SenseError(f"{tool} failed: {result.content}")
            return dict(result.structured_content)

        yield call


PYTHON, COMMAND_LINE = "Python", "sense call"
INTERFACES: dict[str, Callable[[str], AbstractContextManager[Caller]]] = {
    PYTHON: _python,
    "stdio": _stdio,
    "HTTP": _http,
    COMMAND_LINE: _command_line,
}
