"""One request for a page of a pack: its parameters, its build, and the way to its links and its template."""

from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from starlette.datastructures import QueryParams
from starlette.responses import RedirectResponse, Response

from sense_runtime.artifacts.stores import Stores
from sense_runtime.console.access import Viewer
from sense_runtime.console.rebuilds import Rebuilds
from sense_runtime.console.templating import render
from sense_runtime.engine.build import Build
from sense_runtime.engine.pack import call_build
from sense_runtime.engine.result import Reply
from sense_runtime.errors import SenseError
from sense_runtime.releases.lookup import owner_of
from sense_runtime.releases.pointers import read_pointer


class NotAllowedError(SenseError):
    """The viewer may not see or do this."""


@dataclass(frozen=True)
class ConsoleOptions:
    dagster_url: str = "http://127.0.0.1:3000"
    log_questions: bool = False


@dataclass(frozen=True)
class Window:
    """The part of a long list that one page shows."""

    start: int
    stop: int
    total: int
    previous_url: str
    next_url: str


@dataclass(frozen=True)
class Page:
    view: str
    params: QueryParams
    build: Build
    viewer: Viewer
    packs: Sequence[str]
    """Those that the viewer may see."""
    options: ConsoleOptions
    rebuilds: Rebuilds

    @property
    def pack(self) -> str:
        return self.build.header.pack.name

    @property
    def stores(self) -> Stores:
        return self.build.stores

    def text(self, name: str, default: str = "") -> str:
        return self.params.get(name, "").replace("\r\n", "\n").strip() or default

    def texts(self, name: str) -> list[str]:
        return [value for value in self.params.getlist(name) if value.strip()]

    def number(self, name: str, default: int = 0) -> int:
        if not ((text := self.text(name, str(default))).removeprefix("-").isdecimal() and len(text) < 18):
            raise SenseError(f"In this address, '{name}' must be a whole number.")
        return int(text)

    def url(self, view: str, /, **params: Any) -> str:
        query = urlencode({name: value for name, value in params.items() if value not in (None, "")}, doseq=True)
        return f"/{self.pack}/{view}" + (f"?{query}" if query else "")

    def same_but(self, **params: Any) -> str:
        return self.url(self.view, **{name: self.params.getlist(name) for name in self.params} | params)

    def window(self, total: int, size: int, around: int = 0) -> Window:
        """The part that the parameter `from` names or, without it, the part that holds the item `around`."""
        start = max(0, min(self.number("from", around // size * size), (total - 1) // size * size))
        stop = min(total, start + size)
        before, after = (self.same_but(**{"from": str(at)}) for at in (max(0, start - size), stop))
        return Window(start, stop, total, before if start else "", after if stop < total else "")

    def call(self, tool: str, **arguments: Any) -> Reply:
        return call_build(self.build, self.viewer.grant.caller, tool, arguments)

    def pack_file(self) -> Path | None:
        """The pack.json that it was built from, if that is on this machine and the viewer is its owner."""
        return owner_of(self.pack, read_pointer(self.pack)) if self.viewer.is_owner else None

    def writable_pack_file(self) -> Path:
        if not self.viewer.may_save:
            raise NotAllowedError("Saving needs a console without --tokens, opened on its own machine at 127.0.0.1.")
        if not (path := self.pack_file()):
            raise NotAllowedError(f"The pack.json of '{self.pack}' is not on this machine, or has been moved.")
        return path

    def render(self, template: str, status: int = HTTPStatus.OK, /, **context: Any) -> Response:
        return render(template, status, page=self, viewer=self.viewer, **context)

    def redirect(self, view: str, /, **params: Any) -> Response:
        return RedirectResponse(self.url(view, **params), HTTPStatus.SEE_OTHER)
