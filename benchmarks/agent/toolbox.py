"""The tools that a model is given: all that Sense serves over MCP, or top-k search alone."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from anyio.from_thread import start_blocking_portal
from mcp import Client, types

from benchmarks.agent.chat import Call, Outcome, ToolSpec
from sense_runtime.engine.pack import open_build
from sense_runtime.errors import suggest
from sense_runtime.server.protocol import create_server

_SEARCH = "vector_search"
_SEARCH_ARGUMENTS = ("query", "k", "budget")


@dataclass(frozen=True)
class Toolbox:
    instructions: str
    tools: Sequence[ToolSpec]
    call: Callable[[Call], Outcome]


@contextmanager
def served(build: Path) -> Iterator[Toolbox]:
    """An MCP client of a new server, which has no position, bookmark or ingested item from an earlier task."""
    # Closed without being told of an error, which the client's task group would wrap in an exception group.
    with closing(ExitStack()) as stack:
        server = create_server([stack.enter_context(open_build(build))])
        portal = stack.enter_context(start_blocking_portal())
        client = stack.enter_context(portal.wrap_async_context_manager(Client(server)))

        def call(asked: Call) -> Outcome:
            result = portal.call(client.call_tool, asked.tool, asked.arguments)
            text = "\n".join(part.text for part in result.content if isinstance(part, types.TextContent))
            return Outcome(asked, text, result.is_error)

        listed = portal.call(client.list_tools).tools
        tools = [ToolSpec(tool.name, tool.description or "", tool.input_schema) for tool in listed]
        yield Toolbox(client.instructions or "", tools, call)


def top_k_alone(sense: Toolbox, mode: str) -> Toolbox:
    """One search that follows no link. Its hits are written out as Sense's are, so that only the ranking differs."""
    schema = next(tool.schema for tool in sense.tools if tool.name == _SEARCH)
    properties = {name: schema["properties"][name] for name in _SEARCH_ARGUMENTS}
    description = "Search the documents. Returns the k passages that best match the query, each with its id."

    def call(asked: Call) -> Outcome:
        arguments = asked.arguments or {}
        if other := next((name for name in arguments if name not in properties), None):
            return Outcome(asked, f"{_SEARCH} has no argument '{other}'. {suggest(other, properties)}", is_error=True)
        return replace(sense.call(replace(asked, arguments=arguments | {"mode": mode})), call=asked)

    return Toolbox(
        "Search as often as you need, with different queries.",
        [ToolSpec(_SEARCH, description, {**schema, "properties": properties})],
        call,
    )
