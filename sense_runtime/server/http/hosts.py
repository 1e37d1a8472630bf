"""Opens a server's port, and checks the Host and Origin headers against DNS rebinding."""

import ipaddress
import re
import socket
from collections.abc import Sequence
from typing import cast

from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.requests import HTTPConnection, Request
from starlette.responses import PlainTextResponse, Response

from sense_runtime.errors import SenseError

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
_HOST_NAME = re.compile(r"[\w.-]+|\[[0-9a-fA-F:.]+\]", re.ASCII)


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise SenseError(f"Cannot listen on {host}, port {port}: {cause}. Change --host or --port.") from None
    # Connections inherit it. Otherwise a reply's body can wait 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Binding:
    """Where a server listens, given the `--host` that the listener was opened with."""

    def __init__(self, listener: socket.socket, host: str) -> None:
        address, port = listener.getsockname()[:2]
        bound, shown = ipaddress.ip_address(address), f"[{host}]" if ":" in host else host
        self.url = f"http://{shown}:{port}"
        self.is_loopback = bound.is_loopback
        self.names = [] if bound.is_unspecified else [shown]


class HostCheck:
    def __init__(self, names: Sequence[str]) -> None:
        """`names` are the server's own, beside loopback."""
        for name in names:
            if not _HOST_NAME.fullmatch(name):
                raise SenseError(f"'{name}' is not a host name. Give one such as sense.example.org, with no port.")
        hosts = [f"{name}{port}" for name in (*_LOOPBACK_NAMES, *names) for port in ("", ":*")]
        origins = [f"{scheme}://{host}" for host in hosts for scheme in ("http", "https")]
        settings = TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=origins)
        self._security = TransportSecurityMiddleware(settings)

    async def refusal(self, connection: HTTPConnection) -> Response | None:
        """The response that refuses a request or a WebSocket whose Host or Origin is foreign."""
        if refused := await self._security.validate_request(cast(Request, connection)):  # It reads only the headers.
            advice = "The server takes only the names that it was given with --allow-host."
            return PlainTextResponse(f"{bytes(refused.body).decode()}. {advice}", refused.status_code)
        return None
