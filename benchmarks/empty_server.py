"""A minimal MCP server, as the baseline for launch and call times: `python -m benchmarks.empty_server [PORT]`.

It has one tool, which returns nothing. With a port it serves Streamable HTTP on loopback, and otherwise stdio.
"""

import sys

import anyio
import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

TOOL = "nothing"
_SCHEMA = {"type": "object"}


async def _list_tools(context: object, params: object) -> types.ListToolsResult:
    return types.ListToolsResult(tools=[types.Tool(name=TOOL, input_schema=_SCHEMA)])


async def _call_tool(context: object, params: object) -> types.CallToolResult:
    return types.CallToolResult(content=[], structured_content={})


async def _serve_stdio(server: Server[dict[str, object]]) -> None:
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


if __name__ == "__main__":
    empty = Server("empty", on_list_tools=_list_tools, on_call_tool=_call_tool, get_tool_input_schema=lambda _: _SCHEMA)
    if sys.argv[1:]:
        app = empty.streamable_http_app(stateless_http=True, json_response=True)
        uvicorn.run(app, port=int(sys.argv[1]), log_level="warning", timeout_keep_alive=600)
    else:
        anyio.run(_serve_stdio, empty)
