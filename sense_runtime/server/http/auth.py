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
from sense_runtime.server.http.oauth import IssuerError, ResourceServer
from sense_runtime.server.http.tokens import Tokens

METRICS_PATH = "/metrics"

Access = ResourceServer | Tokens | Grant


class _User(AuthenticatedUser):
    """A grant in the form of the SDK's user, by which the SDK ties an SSE connection to whoever opened it."""

    def __init__(self, grant: Grant) -> None:
        super().__init__(AccessToken(token="", client_id=grant.caller.name, scopes=[]))
        self.grant = grant


class RequestGuard:
    def __init__(self, names: Sequence[str], access: Access) -> None:
        """`names` are the server's own, beside loopback. With a grant for `access`, every request gets it."""
        self.oauth = access if isinstance(access, ResourceServer) else None
        self._hosts = HostCheck([*names, self.oauth.host] if self.oauth else names)
        self._access = access
        Limit.REQUEST_BYTES.get()  # A bad setting stops the start.

    async def refusal(self, request: Request) -> Response | None:
        """The response that refuses the request or, once the request has been given its grant, None."""
        scraping = request.scope["path"] == METRICS_PATH
        # Prometheus names a replica by an address that nobody knew beforehand. Its token is its proof.
        if (not scraping or isinstance(self._access, Grant)) and (refused := await self._hosts.refusal(request)):
            return refused
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        try:
            grant = await self._grant(token.strip() if scheme.lower() == "bearer" else "")
        except IssuerError:
            advice = "Tokens cannot be checked just now, since their issuer's keys cannot be had. Try again shortly."
            return PlainTextResponse(advice, HTTPStatus.SERVICE_UNAVAILABLE)
        if grant is None:
            advice = "This server needs a valid token, in the header `Authorization: Bearer TOKEN`."
            return self._challenge(HTTPStatus.UNAUTHORIZED, "invalid_token" if token else "", advice)
        if scraping and not grant.metrics:
            return PlainTextResponse("This token was made without --metrics.", HTTPStatus.FORBIDDEN)
        if self.oauth and not scraping and not grant.packs:
            advice = "You are signed in, but have been granted no pack. Ask whoever runs this server."
            return self._challenge(HTTPStatus.FORBIDDEN, "insufficient_scope", advice)
        request.scope["user"] = _User(grant)
        return _too_large(int(request.headers.get("content-length", 0)))

    async def _grant(self, token: str) -> Grant | None:
        if isinstance(self._access, Grant):
            return self._access
        if not token:
            return None
        return self._access.grant(token) if isinstance(self._access, Tokens) else await self._access.grant(token)

    def _challenge(self, status: HTTPStatus, error: str, advice: str) -> Response:
        parameters = ([f'error="{error}"'] if error else []) + (self.oauth.challenge if self.oauth else [])
        return PlainTextResponse(advice, status, {"WWW-Authenticate": f"Bearer {', '.join(parameters)}".strip()})


def _too_large(size: int) -> Response | None:
    """A refusal if the size is past the limit. The SDK enforces the limit too, but cannot name the setting."""
    try:
        Limit.REQUEST_BYTES.check(size, f"A request of {size:,} bytes")
    except LimitError as error:
        return PlainTextResponse(str(error), HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
    return None
