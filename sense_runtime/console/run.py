"""Runs the console on a port until it is told to stop."""

import gc
import logging
import signal
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import uvicorn

from sense_runtime.console.access import BrowserGuard
from sense_runtime.console.app import Console
from sense_runtime.console.page import ConsoleOptions
from sense_runtime.engine.pack import Engine
from sense_runtime.errors import SenseError
from sense_runtime.server.calls import Grant
from sense_runtime.server.http.auth import RequestGuard
from sense_runtime.server.http.hosts import Binding, listen
from sense_runtime.server.http.tokens import Tokens
from sense_runtime.server.watchers import watch_releases

_FINISH_SECONDS = 3
# A page's address holds its SQL.
_MAX_HEAD_BYTES = 1 << 20

_log = logging.getLogger(__name__)


def server_for(console: Console) -> uvicorn.Server:
    config = uvicorn.Config(
        console,
        log_config=None,
        access_log=False,
        ws="none",
        lifespan="off",
        h11_max_incomplete_event_size=_MAX_HEAD_BYTES,
        timeout_graceful_shutdown=_FINISH_SECONDS,
    )
    return uvicorn.Server(config)


def serve_console(
    engines: Sequence[Engine],
    options: ConsoleOptions,
    host: str,
    port: int,
    tokens: Path | None,
    allow_host: Sequence[str],
) -> None:
    with listen(host, port) as listener, watch_releases(engines) as watchers:
        binding = Binding(listener, host)
        if not tokens and (allow_host or not binding.is_loopback):
            raise SenseError(
                "Other machines could reach this console, so visitors need tokens. "
                "Make one with `sense token FILE SUBJECT PACK`, and add --tokens FILE."
            )
        guard = RequestGuard([*allow_host, *binding.names], Tokens(tokens) if tokens else Grant())
        console = Console(engines, BrowserGuard(guard, has_tokens=bool(tokens)), options)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt), closing(console.rebuilds):
            _log.info("The console is at %s", binding.url)
            gc.freeze()  # The libraries' objects never become garbage, and a page would wait while they are scanned.
            watchers.start()
            server_for(console).run([listener])
