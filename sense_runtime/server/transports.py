"""Runs an MCP server over stdio, Streamable HTTP or SSE."""

import ipaddress
import logging
import signal
import socket
from contextlib import suppress
from http import HTTPStatus
from typing import Any, TextIO

import anyio
import uvicorn
from mcp.server.lowlevel import Server
from mcp.server.sse import SseServerTransport
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from sense_runtime.errors import LimitError, SenseError
from sense_runtime.limits import Limit

_PATHS = {"http": "/mcp", "sse": "/sse"}
_SHUTDOWN_SECONDS = 5

_log = logging.getLogger(__name__)


def serve_stdio(server: Server[Any], wire: TextIO) -> None:
    """Returns when standard input closes."""

    async def run() -> None:
        async with stdio_server(stdout=anyio.wrap_file(wire)) as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    # The thread that reads standard input cannot be cancelled, so KeyboardInterrupt would wait for one more line.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    anyio.run(run)


def serve_network(server: Server[Any], transport: str, host: str, port: int) -> None:
    listener = _listen(host, port)
    address, port = listener.getsockname()[:2]
    shown = f"[{host}]" if ":" in host else host
    security = _security(ipaddress.ip_address(address).is_loopback, shown)
    if transport == "http":
        app = server.streamable_http_app(
            stateless_http=True, transport_security=security, max_request_body_size=Limit.REQUEST_BYTES.get()
        )
    else:
        app = _sse_app(server, security)
    _log.info("Serving MCP at http://%s:%d%s", shown, port, _PATHS[transport])
    config = uvicorn.Config(_size_limited(app), log_level="warning", timeout_graceful_shutdown=_SHUTDOWN_SECONDS)
    with suppress(KeyboardInterrupt):  # Uvicorn raises it again once it has shut down in good order.
        uvicorn.Server(config).run([listener])


def _size_limited(app: ASGIApp) -> ASGIApp:
    """The SDK enforces the limit, on bodies of unstated length too, but its refusal cannot name the setting."""

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        size = int(Headers(scope=scope).get("content-length", 0)) if scope["type"] == "http" else 0
        try:
            Limit.REQUEST_BYTES.check(size, f"A request of {size:,} bytes")
        except LimitError as error:
            await PlainTextResponse(str(error), HTTPStatus.REQUEST_ENTITY_TOO_LARGE)(scope, receive, send)
        else:
            await app(scope, receive, send)

    return checked


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise SenseError(f"Cannot listen on {host}, port {port}: {cause}. Change --host or --port.") from None


def _security(loopback: bool, host: str) -> TransportSecuritySettings:
    """On loopback, refuse any other Host or Origin, so that a web page cannot reach the server."""
    if not loopback:
        _log.warning("Sense does not authenticate callers: anyone who can reach %s can read these packs.", host)
        return TransportSecuritySettings(enable_dns_rebinding_protection=False)
    hosts = [f"{name}{port}" for name in {host, "127.0.0.1", "localhost", "[::1]"} for port in ("", ":*")]
    return TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=[f"http://{name}" for name in hosts])


def _sse_app(server: Server[Any], security: TransportSecuritySettings) -> Starlette:
    transport = SseServerTransport("/messages/", security, max_request_body_size=Limit.REQUEST_BYTES.get())

    # An object rather than a function, so that Starlette leaves the whole response to it.
    class Stream:
        async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
            # The transport checks this too, but then raises, which would put a traceback in the log.
            if refusal := await TransportSecurityMiddleware(security).validate_request(Request(scope)):
                await refusal(scope, receive, send)
                return
            async with transport.connect_sse(scope, receive, send) as (reader, writer):
                await server.run(reader, writer, server.create_initialization_options())

    stream = Route(_PATHS["sse"], Stream(), methods=["GET"])
    return Starlette(routes=[stream, Mount("/messages/", transport.handle_post_message)])
