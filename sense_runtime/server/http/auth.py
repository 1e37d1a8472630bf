"""Admits or refuses each HTTP request: its Host, its Origin, its token and its size."""

from collections.abc import Sequence
from http import HTTPStatus

from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from sense_runtime.errors import LimitError
from sense_runtime.limits import Limit
from sense_runtime.server.calls import Grant
from sense_runtime.server.http.hosts import HostCheck
from sense_runtime.server.http.tokens import Tokens

METRICS_PATH = "/metrics"


class _User(AuthenticatedUser):
    """A grant in the form of the SDK's user, by which the SDK ties an SSE connection to whoever opened it."""

    def __init__(self, grant: Grant) -> None:
        super().__init__(AccessToken(token="", client_id=grant.caller.name, scopes=[]))
        self.grant = grant


class RequestGuard:
    def __init__(self, names: Sequence[str], access: Tokens | Grant) -> None:
        """`names` are the server's own, beside loopback. With a grant for `access`, every request gets it."""
        self._hosts = HostCheck(names)
        self._access = access
        Limit.REQUEST_BYTES.get()  # A bad setting stops the start.

    async def refusal(self, request: Request) -> Response | None:
        """The response that refuses the request or, once the request has been given its grant, None."""
        scraping = request.scope["path"] == METRICS_PATH
        # Prometheus names a replica by an address that nobody knew beforehand. Its token is its proof.
        if not (scraping and isinstance(self._access, Tokens)) and (refused := await self._hosts.refusal(request)):
            return refused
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
    """A refusal if the size is past the limit. The SDK enforces the limit too, but cannot name the setting."""
    try:
        Limit.REQUEST_BYTES.check(size, f"A request of {size:,} bytes")
    except LimitError as error:
        return PlainTextResponse(str(error), HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
    return None
