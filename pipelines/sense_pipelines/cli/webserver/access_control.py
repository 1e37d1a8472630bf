"""ASGI middleware that checks the Host, Origin and password of each request, since the Dagster UI checks none."""

import base64
import hmac
import os
from collections.abc import Sequence
from http import HTTPStatus

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from sense_runtime.errors import SenseError
from sense_runtime.server.http.hosts import Binding, HostCheck

PASSWORD_VARIABLE = "SENSE_UI_PASSWORD"
_MIN_PASSWORD_LENGTH = 16


class AccessControl:
    def __init__(self, binding: Binding, allow_host: Sequence[str]) -> None:
        self._hosts = HostCheck([*allow_host, *binding.names])
        self._password = os.environ.get(PASSWORD_VARIABLE, "")
        if not (self._password or binding.is_loopback):
            raise SenseError(
                f"Other machines can reach {binding.url}, and the UI shows data and starts runs, so it needs a "
                f"password. Set {PASSWORD_VARIABLE}, or leave out --host."
            )
        if 0 < len(self._password) < _MIN_PASSWORD_LENGTH:
            raise SenseError(
                f"{PASSWORD_VARIABLE} could be guessed. Give it {_MIN_PASSWORD_LENGTH} characters or more."
            )

    def wrap(self, app: ASGIApp) -> ASGIApp:
        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            if scope["type"] == "lifespan" or not (refusal := await self._refusal(HTTPConnection(scope))):
                await app(scope, receive, send)
            else:
                await (refusal if scope["type"] == "http" else WebSocketClose())(scope, receive, send)

        return guarded

    async def _refusal(self, connection: HTTPConnection) -> Response | None:
        if refused := await self._hosts.refusal(connection):
            return refused
        if _is_cross_origin(connection):
            return PlainTextResponse("The UI answers only its own pages.", HTTPStatus.FORBIDDEN)
        if self._password and not hmac.compare_digest(_password_of(connection), self._password.encode()):
            advice = f"Give any user name, and the password in {PASSWORD_VARIABLE}."
            return PlainTextResponse(advice, HTTPStatus.UNAUTHORIZED, {"WWW-Authenticate": 'Basic realm="Sense"'})
        # Dagster would run it, and a browser follows a link with no Origin.
        if connection.scope.get("method") != "POST" and "mutation" in _graphql_in_url(connection):
            return PlainTextResponse("Send a mutation with POST.", HTTPStatus.METHOD_NOT_ALLOWED, {"Allow": "POST"})
        return None


def _is_cross_origin(connection: HTTPConnection) -> bool:
    """A page on another port of this machine is a foreign origin too. It may link to the UI, and nothing more."""
    headers = connection.headers
    if "origin" in headers:
        return headers["origin"].partition("://")[2] != headers["host"]
    return headers.get("sec-fetch-site") in ("same-site", "cross-site") and headers.get("sec-fetch-dest") != "document"


def _graphql_in_url(connection: HTTPConnection) -> str:
    return connection.query_params.get("query", "") if "graphql" in connection.scope["path"] else ""


def _password_of(connection: HTTPConnection) -> bytes:
    scheme, _, credentials = connection.headers.get("authorization", "").partition(" ")
    try:
        return base64.b64decode(credentials).partition(b":")[2] if scheme.lower() == "basic" else b""
    except ValueError:
        return b""
