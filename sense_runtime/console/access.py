"""Who a browser is and what it may do. The server's guard checks its Host, its Origin and its token."""

import ipaddress
import secrets
from dataclasses import dataclass
from http import HTTPStatus

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from sense_runtime.server.calls import Grant
from sense_runtime.server.http.auth import RequestGuard

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # URLs hold questions. With no referrer at all, a browser would give a form's Origin as null.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_SIGN_INS_PER_CALLER = 20


@dataclass(frozen=True)
class Viewer:
    grant: Grant
    is_owner: bool
    """True where the console has no tokens. Only the owner sees others' sessions and questions, and old builds."""
    may_save: bool

    @property
    def only_caller(self) -> str | None:
        return None if self.is_owner else self.grant.caller.name


class BrowserGuard:
    """A browser's cookie is a random stand-in for its token, since every server on the same host receives it."""

    def __init__(self, guard: RequestGuard, *, has_tokens: bool) -> None:
        self.has_tokens = has_tokens
        self._guard = guard
        self._signed_in: dict[str, tuple[str, str]] = {}
        """Each cookie's caller and token."""

    async def refusal(self, request: Request) -> Response | None:
        """The token is checked on every request, so revoking it signs its browsers out."""
        _, token = self._signed_in.get(request.cookies.get(_cookie_name(request), ""), ("", ""))
        return _from_another_site(request) or await self._guard.refusal(_bearing(request, token))

    def viewer(self, request: Request) -> Viewer:
        return Viewer(request.user.grant, not self.has_tokens, not self.has_tokens and _is_local(request))

    async def sign_in(self, request: Request, token: str, response: Response) -> bool:
        """If the token is valid, put its cookie on the response."""
        if not (token and token.isascii()) or await self._guard.refusal(_bearing(request, token)):
            return False
        caller, cookie = request.user.grant.caller.name, secrets.token_urlsafe(32)
        self._signed_in[cookie] = caller, token
        for old in [key for key, (name, _) in self._signed_in.items() if name == caller][:-_SIGN_INS_PER_CALLER]:
            del self._signed_in[old]
        secure = request.headers.get("origin", "").startswith("https:")
        response.set_cookie(_cookie_name(request), cookie, httponly=True, samesite="lax", secure=secure)
        return True

    def sign_out(self, request: Request) -> None:
        self._signed_in.pop(request.cookies.get(_cookie_name(request), ""), None)


def _cookie_name(request: Request) -> str:
    return f"sense_console_{request.scope['server'][1]}"


def _bearing(request: Request, token: str) -> Request:
    if token:
        MutableHeaders(scope=request.scope)["authorization"] = f"Bearer {token}"
    return Request(request.scope)


def _from_another_site(request: Request) -> Response | None:
    """Another site may link to a page, and do nothing else. The guard alone would admit any port of this host."""
    headers = request.headers
    site = headers.get("sec-fetch-site")
    if request.method in ("GET", "HEAD"):
        is_allowed = site in (None, "none", "same-origin") or headers.get("sec-fetch-dest") == "document"
    else:
        is_own = site == "same-origin" if site else headers.get("origin", "").partition("://")[2] == headers.get("host")
        is_allowed = is_own and "content-length" in headers
    return (
        None if is_allowed else PlainTextResponse("Only the console's own pages may send this.", HTTPStatus.FORBIDDEN)
    )


def _is_local(request: Request) -> bool:
    """False behind a proxy, which shows in the Host or the Origin, or in the client's forwarded address."""
    origin = request.headers.get("origin", "").partition("://")[2]
    names = request.url.hostname, request.client and request.client.host
    return origin in ("", request.headers.get("host")) and all(_is_loopback(name or "") for name in names)


def _is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"
