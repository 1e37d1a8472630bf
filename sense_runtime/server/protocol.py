"""Answers MCP requests from open packs."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from typing import Any, get_args

from mcp import MCPError, types
from mcp.server import ServerRequestContext
from mcp.server.context import CallNext, HandlerResult
from mcp.server.lowlevel import Server

from sense_runtime.engine.pack import Engine, call_as, live_build
from sense_runtime.errors import SenseError, suggest
from sense_runtime.plugins import DISTRIBUTION
from sense_runtime.routing.evidence import Status
from sense_runtime.server.calls import BusyError, CallQueue, CallRecord, Grant
from sense_runtime.server.listing import ToolListing
from sense_runtime.server.questions import record_question
from sense_runtime.server.structured import structured_content
from sense_runtime.text.budget import clip
from sense_runtime.text.words import well_formed
from sense_runtime.tools.navigation.base import Caller

Context = ServerRequestContext[Any, Any]

_ERROR_TOKENS = 500
_NAME_TOKENS = 100

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ServerOptions:
    tools: str = "all"
    """The group that is listed: `data`, `navigation` or `all`."""
    results: str = "both"
    """`text` leaves the structured content out."""
    log_questions: bool = False


class Handlers:
    """Serves one user, over stdio or in process. A subclass authorizes each request, and records calls."""

    def __init__(
        self, engines: Sequence[Engine], options: ServerOptions, on_use: Callable[[], None] = lambda: None
    ) -> None:
        """`on_use` is called whenever tools are listed or called."""
        self.queue = CallQueue()
        self._engines = engines
        self._listing = ToolListing(options.tools)
        self._options = options
        self._on_use = on_use

    def grant(self, context: Context) -> Grant:
        return Grant()

    def record(self, call: CallRecord) -> None:
        _log.debug("%s: %s in %.3f s", call.tool, call.outcome, call.seconds)

    def server(self) -> Server[Any]:
        server = Server(
            "sense",
            version=version(DISTRIBUTION),
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            # No argument travels in a header. Without this, the SDK lists the tools anew for each call to learn that.
            get_tool_input_schema=lambda name: None,
            # Some clients ask for these whatever a server declares.
            on_list_prompts=partial(_answer, types.ListPromptsResult(prompts=[])),
            on_list_resources=partial(_answer, types.ListResourcesResult(resources=[])),
            on_list_resource_templates=partial(_answer, types.ListResourceTemplatesResult(resource_templates=[])),
            on_read_resource=_no_resource,
        )
        server.middleware.append(self._add_instructions)
        return server

    async def _add_instructions(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        result = await call_next(ctx)
        if ctx.method in ("initialize", "server/discover") and isinstance(result, dict):
            return result | {"instructions": self._listing.instructions(self._visible(self.grant(ctx)))}
        return result

    async def _list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        tools = self._listing.tools(self._visible(self.grant(context)))
        self._on_use()
        return types.ListToolsResult(tools=tools)

    async def _call_tool(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        self._on_use()
        started, grant = time.perf_counter(), self.grant(context)
        call = CallRecord(grant.caller.name, params.arguments or {})
        try:
            return await self._run(call, grant, params.name)
        except MCPError as error:
            call.outcome, call.error = "refused", error.message
            raise
        except SenseError as error:
            call.outcome, call.error = "busy" if isinstance(error, BusyError) else "refused", str(error)
        except Exception as error:
            _log.exception("The tool %s failed", call.tool)
            call.outcome = "failed"
            call.error = f"{params.name} failed with an internal error ({type(error).__name__}). Try another tool."
        finally:
            call.seconds = time.perf_counter() - started
            self.record(call)
        text = clip(well_formed(call.error), _ERROR_TOKENS)
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)

    async def _run(self, call: CallRecord, grant: Grant, tool: str) -> types.CallToolResult:
        visible = self._visible(grant)
        tools = [name for engine in visible for name in live_build(engine).current.tools]
        if visible and not (tool in tools and self._listing.offers(tool)):
            listed = filter(self._listing.offers, tools)
            name = clip(well_formed(tool), _NAME_TOKENS)
            raise MCPError(types.INVALID_PARAMS, f"This server has no tool '{name}'. {suggest(name, listed)}")
        engine = _select_engine(visible, call.arguments.get("pack"))
        call.pack, call.tool = engine.name, tool
        may_ingest = grant.caller.may_ingest and engine.name not in grant.read_only
        caller = replace(grant.caller, may_ingest=may_ingest, has_data_tools="data" in self._listing.groups)
        call.build, result = await self.queue.run(caller.name, partial(self._call, engine, caller, call))
        call.outcome = "ok"
        return result

    def _call(self, engine: Engine, caller: Caller, call: CallRecord) -> tuple[str, types.CallToolResult]:
        """The build that answered, and its result."""
        with call_as(engine, caller, call.tool, call.arguments) as reply:
            result = reply.result()
            if self._options.log_questions:
                record_question(live_build(engine).state, caller.name, call.tool, call.arguments, result.data)
            if (status := result.data.get("status")) in get_args(Status):
                call.status, call.route = str(status), "+".join(result.data["route"] if call.tool == "ask" else ())
            text = types.TextContent(text=result.text)
            structured = None if self._options.results == "text" else structured_content(reply)
            return reply.build, types.CallToolResult(content=[text], structured_content=structured)

    def _visible(self, grant: Grant) -> list[Engine]:
        return [engine for engine in self._engines if grant.covers(engine.name)]


def create_server(engines: Sequence[Engine], tools: str = "all", results: str = "both") -> Server[Any]:
    return Handlers(engines, ServerOptions(tools, results)).server()


def _select_engine(visible: Sequence[Engine], pack: object) -> Engine:
    engines = {engine.name: engine for engine in visible}
    if not engines:
        raise SenseError("Your token is for none of the packs that are served here.")
    if pack is None and len(engines) == 1:
        return visible[0]
    if pack is None:
        raise SenseError(f"Several packs are served, so pack is required. Choose from: {', '.join(engines)}.")
    if str(pack) not in engines:
        name = clip(str(pack), _NAME_TOKENS)
        raise SenseError(f"The pack '{name}' is not served here. {suggest(name, engines)}")
    return engines[str(pack)]


async def _answer(result: Any, context: Context, params: object) -> Any:
    return result


async def _no_resource(context: Context, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
    raise MCPError(types.INVALID_PARAMS, "Sense has no resources. Use the `read` tool.", {"uri": str(params.uri)})
