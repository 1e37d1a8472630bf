"""Admits or refuses each HTTP request: its Host, its Origin, its token and its size."""

import re
from collections.abc import Sequence
from http import HTTPStatus

from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from sense_runtime.errors import LimitError, SenseError
from sense_runtime.limits import Limit
from sense_runtime.server.grants import Grant
from sense_runtime.server.tokens import Tokens

METRICS_PATH = "/metrics"
_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
_HOST_NAME = re.compile(r"[\w.-]+|\[[0-9a-fA-F:.]+\]", re.ASCII)


class _User(AuthenticatedUser):
    """The SDK keeps an SSE connection to the user who opened it."""

    def __init__(self, grant: Grant) -> None:
        super().__init__(AccessToken(token="", client_id=grant.caller.name, scopes=[]))
        self.grant = grant


def grant_of(request: Request) -> Grant:
    """Of a request that the gate has admitted."""
    user: _User = request.user
    return user.grant


class Gate:
    def __init__(self, names: Sequence[str], access: Tokens | Grant) -> None:
        """`names` are the server's own, beside loopback. With a grant for `access`, every request gets it."""
        for name in names:
            if not _HOST_NAME.fullmatch(name):
                raise SenseError(f"'{name}' is not a host name. Give one such as sense.example.org, with no port.")
        hosts = [f"{name}{port}" for name in (*_LOOPBACK_NAMES, *names) for port in ("", ":*")]
        origins = [f"{scheme}://{host}" for host in hosts for scheme in ("http", "https")]
        self._security = TransportSecurityMiddleware(
            TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=origins)
        )
        self._access = access
        Limit.REQUEST_BYTES.get()  # A bad setting stops the start.

    async def refusal(self, request: Request) -> Response | None:
        """With none, the request has been given its grant."""
        scraping = request.scope["path"] == METRICS_PATH
        # Prometheus names a replica by an address that nobody knew beforehand. Its token is its proof.
        if not (scraping and isinstance(self._access, Tokens)) and (
            refused := await self._security.validate_request(request)
        ):
            advice = "The server takes only the names that it was given with --allow-host."
            return PlainTextResponse(f"{bytes(refused.body).decode()}. {advice}", refused.status_code)
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        grant = self._access
        if isinstance(grant, Tokens):
            if not (found := scheme.lower() == "bearer" and grant.grant(token.strip())):
                challenge = {"WWW-Authenticate": 'Bearer error="invalid_token"' if token else "Bearer"}
                advice = "This server needs a valid token, in the header `Authorization: Bearer TOKEN`."
                return PlainTextResponse(advice, HTTPStatus.UNAUTHORIZED, challenge)
            grant = found
        if scraping and not grant.metrics:
            return PlainTextResponse("This token was made without --metrics.", HTTPStatus.FORBIDDEN)
        request.scope["user"] = _User(grant)
        return _too_large(int(request.headers.get("content-length", 0)))


def _too_large(size: int) -> Response | None:
    """The SDK enforces the limit, on bodies of unstated length too, but its refusal cannot name the setting."""
    try:
        Limit.REQUEST_BYTES.check(size, f"A request of {size:,} bytes")
    except LimitError as error:
        return PlainTextResponse(str(error), HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
    return None
