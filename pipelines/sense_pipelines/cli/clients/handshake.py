"""Starts an MCP server as a client would, lists its tools and runs one search."""

from collections.abc import Mapping
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, TextIO

import anyio
from mcp import Client, types
from mcp.client.stdio import StdioServerParameters, stdio_client

from sense_runtime.errors import SenseError

# As long as Claude Desktop waits.
_TIMEOUT_SECONDS = 60
_SEARCHES = ("vector_search", "sense_look")


def check_server(entry: Mapping[str, Any]) -> list[str]:
    """Returns the server's tools. One search is made too, since the embedder is only opened then."""
    with TemporaryFile("w+", encoding="utf-8", errors="replace") as log, TemporaryDirectory() as folder:
        try:
            server = StdioServerParameters(
                command=entry["command"], args=entry["args"], env=entry.get("env"), cwd=folder
            )
            tools, error_text = anyio.run(_handshake, server, log)
        except Exception as error:  # The client's task groups wrap whatever went wrong.
            log.seek(0)
            last_line = log.read().strip().rpartition("\n")[2].removeprefix("Error: ")
            raise SenseError(f"The server did not start. {last_line or _cause(error)}") from None
    if error_text:
        raise SenseError(f"The server started, but cannot search. {error_text}")
    return tools


async def _handshake(server: StdioServerParameters, log: TextIO) -> tuple[list[str], str]:
    with anyio.fail_after(_TIMEOUT_SECONDS):
        async with Client(stdio_client(server, log), mode="legacy") as client:
            tools = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
            # With several packs served, a search would have to name one.
            usable = [name for name in _SEARCHES if name in tools and "pack" not in tools[name].get("required", ())]
            result = await client.call_tool(usable[0], {"query": "handshake", "k": 1}) if usable else None
    parts = result.content if result and result.is_error else []
    return list(tools), " ".join(part.text for part in parts if isinstance(part, types.TextContent))


def _cause(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _cause(error.exceptions[0])
    return f"It gave no answer in {_TIMEOUT_SECONDS} seconds." if isinstance(error, TimeoutError) else f"{error}."
