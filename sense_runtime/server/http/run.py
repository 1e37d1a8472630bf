"""Runs a server on a port, over Streamable HTTP or SSE, until it is told to stop."""

import logging
import signal
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import uvicorn

from sense_runtime.engine.pack import Engine
from sense_runtime.errors import SenseError
from sense_runtime.server.calls import Grant
from sense_runtime.server.http.app import PATHS, App
from sense_runtime.server.http.auth import Access, RequestGuard
from sense_runtime.server.http.hosts import Binding, listen
from sense_runtime.server.http.oauth import ResourceServer
from sense_runtime.server.http.tokens import Tokens
from sense_runtime.server.protocol import ServerOptions
from sense_runtime.server.watchers import Watchers
from sense_runtime.tools.navigation.base import Caller

_FINISH_SECONDS = 20
# Longer than load balancers keep an idle connection, so that none sends a call on one that is being closed.
_KEEP_ALIVE_SECONDS = 620

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class HttpOptions:
    """The flags of `sense serve`."""

    host: str
    port: int
    tokens: Path | None
    allow_host: Sequence[str]
    allow_ingest: bool
    drain: int
    oauth: Path | None = None


def serve_http(
    engines: Sequence[Engine], watchers: Watchers, options: ServerOptions, transport: str, http: HttpOptions
) -> None:
    with listen(http.host, http.port) as listener:
        binding = Binding(listener, http.host)
        guard = RequestGuard([*http.allow_host, *binding.names], _access(http, binding.is_loopback))
        app = App(engines, watchers, options, transport, guard)
        server = uvicorn.Server(
            uvicorn.Config(
                app,
                log_config=None,
                access_log=False,
                ws="none",
                timeout_keep_alive=_KEEP_ALIVE_SECONDS,
                timeout_lame_duck=http.drain,
                timeout_graceful_shutdown=_FINISH_SECONDS,
            )
        )
        app.is_stopping = lambda: server.should_exit
        # Uvicorn raises either signal again once it has shut down in good order.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            _log.info("Serving MCP at %s%s", binding.url, PATHS[transport])
            watchers.start()
            server.run([listener])


def _access(http: HttpOptions, loopback: bool) -> Access:
    if (http.tokens or http.oauth) and http.allow_ingest:
        raise SenseError("With --tokens or --oauth, each token has its own right to ingest. Leave out --allow-ingest.")
    tokens = Tokens(http.tokens) if http.tokens else None
    if http.oauth:
        return ResourceServer(http.oauth, tokens)
    if tokens:
        return tokens
    if not loopback:
        raise SenseError(
            f"Other machines can reach '{http.host}', so callers need tokens. "
            "Make one with `sense token FILE SUBJECT PACK`, and serve with --tokens FILE, or sign in with --oauth."
        )
    # There are many clients, so none gets a session without naming it.
    return Grant(Caller(default_session=None, may_ingest=http.allow_ingest))
