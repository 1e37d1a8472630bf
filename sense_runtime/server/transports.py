"""Runs an MCP server over stdio, Streamable HTTP or SSE."""

import ipaddress
import logging
import socket
from typing import Any

import anyio
import uvicorn
from mcp.server.lowlevel import Server
from mcp.server.sse import SseServerTransport
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.routing import Mount, Route
from starlette.types import Receive, Scope, Send

from sense_runtime.errors import SenseError
from sense_runtime.limits import Limit

_PATHS = {"http": "/mcp", "sse": "/sse"}
_SHUTDOWN_SECONDS = 5

_log = logging.getLogger(__name__)


def serve_stdio(server: Server[Any]) -> None:
    """Returns when standard input closes. Meanwhile the SDK sends anything else that is printed to standard error."""

    async def run() -> None:
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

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
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_SHUTDOWN_SECONDS)
    uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SenseError(f"Cannot listen on {host}, port {port}: {error.strerror}. Change --host or --port.") from None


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
