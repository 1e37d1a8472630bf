"""The ASGI application: open health probes and OAuth metadata, and MCP and metrics behind the request guard."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from http import HTTPStatus
from typing import Any, cast

import anyio
import anyio.to_thread
from mcp.server.lowlevel import Server
from mcp.server.sse import SseServerTransport
from mcp.server.transport_security import TransportSecuritySettings
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sense_runtime.engine.pack import Engine
from sense_runtime.engine.watcher import ReleaseWatcher
from sense_runtime.errors import SenseError
from sense_runtime.limits import Limit
from sense_runtime.server.calls import CallRecord, Grant
from sense_runtime.server.http.auth import METRICS_PATH, RequestGuard
from sense_runtime.server.http.metrics import Metrics
from sense_runtime.server.protocol import Context, Handlers, ServerOptions

PATHS = {"http": "/mcp", "sse": "/sse"}
_CHECKED_BY_THE_GUARD = TransportSecuritySettings(enable_dns_rebinding_protection=False)

_log = logging.getLogger(__name__)


class App(Handlers):
    def __init__(
        self,
        engines: Sequence[Engine],
        watchers: Sequence[ReleaseWatcher],
        options: ServerOptions,
        transport: str,
        guard: RequestGuard,
    ) -> None:
        super().__init__(engines, options)
        self.is_stopping: Callable[[], bool] = lambda: False
        self._watchers = watchers
        self._guard = guard
        self._metrics = Metrics(watchers, self.queue)
        self._mcp = (_streamable if transport == "http" else _sse)(self.server())

    def grant(self, context: Context) -> Grant:
        assert context.request is not None
        return cast(Grant, context.request.user.grant)

    def record(self, call: CallRecord) -> None:
        self._metrics.count(call)
        _log.info("call", extra={"call": call})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        own = await self._response(Request(scope)) if scope["type"] == "http" else None
        await (own or self._mcp)(scope, receive, send)

    async def _response(self, request: Request) -> ASGIApp | None:
        """Returns None for an admitted MCP request. A probe needs no token, so its answer names nothing."""
        path = request.scope["path"]
        if path == "/healthz":
            return PlainTextResponse("alive")
        if path == "/readyz":
            reason = await self._not_ready()
            return PlainTextResponse(reason or "ready", HTTPStatus.SERVICE_UNAVAILABLE if reason else HTTPStatus.OK)
        if (oauth := self._guard.oauth) and path == oauth.metadata.path:
            return oauth.metadata
        if refusal := await self._guard.refusal(request):
            self._metrics.refusals.labels(int(refusal.status_code)).inc()
            return refusal
        if path == METRICS_PATH:
            return Response(generate_latest(self._metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)
        return None

    async def _not_ready(self) -> str:
        if self.is_stopping():
            return "stopping"
        if not all(watcher.ready for watcher in self._watchers):
            return "a build is not yet verified and warmed"
        try:
            for watcher in self._watchers:
                await anyio.to_thread.run_sync(watcher.live.state.check)
        except SenseError as error:
            _log.warning("Not ready. %s", error)
            return "the state store cannot be used"
        return "stopping" if self.is_stopping() else ""


def _streamable(server: Server[Any]) -> ASGIApp:
    """The Streamable HTTP app. It answers in plain JSON, since the SDK cuts off event streams when the server stops."""
    app = server.streamable_http_app(
        stateless_http=True,
        json_response=True,
        transport_security=_CHECKED_BY_THE_GUARD,
        max_request_body_size=Limit.REQUEST_BYTES.get(),
    )

    async def until_disconnected(scope: Scope, receive: Receive, send: Send) -> None:
        """Cancel the call when its client disconnects. The SDK does so only for the newest protocol."""
        # A plain task, since one of anyio's task groups is slow to cancel.
        watching: list[asyncio.Future[Message]] = []

        def cancel_call(disconnect: object) -> None:
            call.cancel()

        async def receive_body() -> Message:
            message = await receive()
            if message["type"] == "http.request" and not message.get("more_body"):
                watching.append(disconnect := asyncio.ensure_future(receive()))
                disconnect.add_done_callback(cancel_call)
            return message

        with anyio.CancelScope() as call:
            try:
                await app(scope, receive_body, send)
            finally:
                for disconnect in watching:
                    disconnect.remove_done_callback(cancel_call)
                    disconnect.cancel()

    return until_disconnected


def _sse(server: Server[Any]) -> ASGIApp:
    transport = SseServerTransport("/messages/", _CHECKED_BY_THE_GUARD, Limit.REQUEST_BYTES.get())

    # An object rather than a function, so that Starlette leaves the whole response to it.
    class Stream:
        async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
            async with transport.connect_sse(scope, receive, send) as (reader, writer):
                await server.run(reader, writer, server.create_initialization_options())

    stream = Route(PATHS["sse"], Stream(), methods=["GET"])
    return Starlette(routes=[stream, Mount("/messages/", transport.handle_post_message)])
