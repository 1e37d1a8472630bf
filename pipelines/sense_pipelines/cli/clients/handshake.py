"""Starts a server as a client would, and talks to it."""

from collections.abc import Mapping
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, TextIO

import anyio
from mcp import Client, types
from mcp.client.stdio import StdioServerParameters, stdio_client

from sense_runtime.errors import SenseError

# As long as Claude Desktop waits.
_SECONDS = 60
_SEARCHES = ("vector_search", "sense_look")


def check_server(entry: Mapping[str, Any]) -> list[str]:
    """The server's tools. One search is made too, since the embedder is only opened then."""
    with TemporaryFile("w+", encoding="utf-8", errors="replace") as log, TemporaryDirectory() as folder:
        try:
            server = StdioServerParameters(
                command=entry["command"], args=entry["args"], env=entry.get("env"), cwd=folder
            )
            tools, fault = anyio.run(_talk, server, log)
        except Exception as error:  # The client's task groups wrap whatever went wrong.
            log.seek(0)
            said = log.read().strip().rpartition("\n")[2].removeprefix("Error: ")
            raise SenseError(f"The server did not start. {said or _cause(error)}") from None
    if fault:
        raise SenseError(f"The server started, but cannot search. {fault}")
    return tools


async def _talk(server: StdioServerParameters, log: TextIO) -> tuple[list[str], str]:
    with anyio.fail_after(_SECONDS):
        async with Client(stdio_client(server, log), mode="legacy") as client:
            tools = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
            # With several packs served, a search would have to name one.
            able = [name for name in _SEARCHES if name in tools and "pack" not in tools[name].get("required", ())]
            result = await client.call_tool(able[0], {"query": "handshake", "k": 1}) if able else None
    parts = result.content if result and result.is_error else []
    return list(tools), " ".join(part.text for part in parts if isinstance(part, types.TextContent))


def _cause(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _cause(error.exceptions[0])
    return f"It gave no answer in {_SECONDS} seconds." if isinstance(error, TimeoutError) else f"{error}."
