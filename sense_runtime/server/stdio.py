"""Runs an MCP server over standard input and output."""

import signal
from contextlib import suppress
from typing import Any, TextIO

import anyio
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server


def serve_stdio(server: Server[Any], stdout: TextIO) -> None:
    """Returns when standard input closes, or the client has gone."""

    async def run() -> None:
        async with stdio_server(stdout=anyio.wrap_file(stdout)) as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    # The thread that reads standard input cannot be cancelled, so KeyboardInterrupt would wait for one more line.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        anyio.run(run)
    except* BrokenPipeError:
        with suppress(BrokenPipeError):  # The reply that could not be sent is still in the buffer.
            stdout.close()
