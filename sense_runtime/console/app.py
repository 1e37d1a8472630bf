"""The console's ASGI application: its routes, the checks before them, and the pages for what goes wrong."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from http import HTTPStatus

from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders, QueryParams
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Message, Receive, Scope, Send

from sense_runtime.console.access import HEADERS, BrowserGuard
from sense_runtime.console.page import ConsoleOptions, NotAllowedError, Page
from sense_runtime.console.pages import ask, builds, documents, graph, maps, metrics, overview, questions, tables, teach
from sense_runtime.console.rebuilds import Rebuilds
from sense_runtime.console.templating import STATIC_FOLDER, STATIC_URL, render
from sense_runtime.engine.pack import Engine, leased_build, live_build
from sense_runtime.errors import SenseError
from sense_runtime.models.embedding.loader import StillLoadingError
from sense_runtime.server.calls import BusyError, CallQueue

View = Callable[[Page], Response]

VIEWS: dict[str, View] = {
    "ask": ask.ask,
    "map": maps.passage_map,
    "point": maps.point,
    "data": overview.overview,
    "tables": tables.tables,
    "table": tables.table,
    "sql": tables.sql,
    "metrics": metrics.metrics,
    "documents": documents.documents,
    "document": documents.document,
    "graph": graph.graph,
    "report": overview.report,
    "builds": builds.builds,
    "diff": builds.diff,
    "questions": questions.questions,
    "teach": teach.teach,
}
ACTIONS: dict[str, View] = {"teach": teach.save, "rebuild": builds.rebuild}
_SIGN_IN, _SIGN_OUT = "/-/sign-in", "/-/sign-out"

_log = logging.getLogger(__name__)


class Console:
    def __init__(self, engines: Sequence[Engine], access: BrowserGuard, options: ConsoleOptions) -> None:
        self.rebuilds = Rebuilds()
        self._engines = engines
        self._access = access
        self._options = options
        self._queue = CallQueue()
        routes = [
            Mount(STATIC_URL, StaticFiles(directory=STATIC_FOLDER)),
            Route(_SIGN_IN, self._sign_in, methods=["POST"]),
            Route(_SIGN_OUT, self._sign_out, methods=["POST"]),
            Route("/", self._home),
            Route("/{pack}", self._pack_home),
            Route("/{pack}/{view}", self._page, methods=["GET", "POST"]),
        ]
        self._app = Starlette(routes=routes, exception_handlers={HTTPStatus.NOT_FOUND: _not_found})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_static = scope["path"].startswith(f"{STATIC_URL}/")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = {"Cache-Control": "max-age=31536000, immutable" if is_static else "no-store"}
                MutableHeaders(scope=message).update(HEADERS | caching)
            await send(message)

        refusal = await self._access.refusal(request := Request(scope))
        if refusal and refusal.status_code == HTTPStatus.UNAUTHORIZED:
            is_open = is_static or scope["path"] in (_SIGN_IN, _SIGN_OUT)
            refusal = None if is_open else _sign_in_page(f"{request.url.path}?{request.url.query}".rstrip("?"))
        await (refusal or self._app)(scope, receive, send_with_headers)

    async def _sign_in(self, request: Request) -> Response:
        form = QueryParams(await request.body())
        # One slash exactly, so that it cannot name another site.
        target = "/" + form.get("next", "").lstrip("/\\")
        response = RedirectResponse(target, HTTPStatus.SEE_OTHER)
        is_valid = await self._access.sign_in(request, form.get("token", "").strip(), response)
        return response if is_valid else _sign_in_page(target, "That token is not valid here.")

    async def _sign_out(self, request: Request) -> Response:
        self._access.sign_out(request)
        return RedirectResponse("/", HTTPStatus.SEE_OTHER)

    async def _home(self, request: Request) -> Response:
        if len(visible := self._visible(request)) == 1:
            return RedirectResponse(f"/{next(iter(visible))}/ask")
        headers = [live_build(engine).current.header for engine in visible.values()]
        return render("packs", HTTPStatus.OK, viewer=self._access.viewer(request), headers=headers)

    async def _pack_home(self, request: Request) -> Response:
        pack = request.path_params["pack"]
        return RedirectResponse(f"/{pack}/ask") if pack in self._visible(request) else _not_found(request)

    async def _page(self, request: Request) -> Response:
        visible, viewer, name = self._visible(request), self._access.viewer(request), request.path_params["view"]
        is_action = request.method == "POST"
        engine, view = visible.get(request.path_params["pack"]), (ACTIONS if is_action else VIEWS).get(name)
        if not (engine and view):
            return _not_found(request)
        params = QueryParams(await request.body()) if is_action else request.query_params

        def respond() -> Response:
            with leased_build(engine) as build:
                return _shown(view, Page(name, params, build, viewer, list(visible), self._options, self.rebuilds))

        try:
            return await self._queue.run(viewer.grant.caller.name, respond)
        except BusyError as error:
            return render("error", HTTPStatus.SERVICE_UNAVAILABLE, title="The console is busy", message=str(error))

    def _visible(self, request: Request) -> dict[str, Engine]:
        return {engine.name: engine for engine in self._engines if request.user.grant.covers(engine.name)}


def _shown(view: View, page: Page) -> Response:
    fail = partial(page.render, "error")
    try:
        if page.build.damage:
            return fail(HTTPStatus.SERVICE_UNAVAILABLE, title="The build is damaged", message=page.build.damage)
        return view(page)
    except StillLoadingError:
        return page.render("loading", HTTPStatus.SERVICE_UNAVAILABLE)
    except NotAllowedError as error:
        return fail(HTTPStatus.FORBIDDEN, title="Not allowed", message=str(error))
    except SenseError as error:
        return fail(HTTPStatus.BAD_REQUEST, title="This cannot be shown", message=str(error))
    except Exception as error:
        _log.exception("The page %s failed", page.view)
        message = f"There was an internal error ({type(error).__name__}). The console's log has the details."
        return fail(HTTPStatus.INTERNAL_SERVER_ERROR, title="Something went wrong", message=message)


def _sign_in_page(target: str, error: str = "") -> Response:
    response = render("sign_in", HTTPStatus.UNAUTHORIZED, target=target, error=error)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _not_found(request: Request, error: Exception | None = None) -> Response:
    """It is the same for a pack that is not served and for one that the token may not see."""
    return render("error", HTTPStatus.NOT_FOUND, title="No such page", message="No pack or page has this address.")
