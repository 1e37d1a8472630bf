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
from sense_runtime.ports import listen
from sense_runtime.server.app import PATHS, App
from sense_runtime.server.auth import Gate
from sense_runtime.server.following import Followers
from sense_runtime.server.grants import Grant
from sense_runtime.server.hosts import Binding
from sense_runtime.server.protocol import Offer
from sense_runtime.server.tokens import Tokens
from sense_runtime.tools.navigation.base import Caller

_FINISH_SECONDS = 20
# Longer than load balancers keep an idle connection, so that none sends a call on one that is being closed.
_KEEP_ALIVE_SECONDS = 620

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Network:
    """The flags of `sense serve`."""

    host: str
    port: int
    tokens: Path | None
    allow_host: Sequence[str]
    allow_ingest: bool
    drain: int


def serve_network(
    engines: Sequence[Engine], followers: Followers, offer: Offer, transport: str, network: Network
) -> None:
    with listen(network.host, network.port) as listener:
        binding = Binding(listener, network.host)
        gate = Gate([*network.allow_host, *binding.names], _access(network, binding.is_loopback))
        app = App(engines, followers, offer, transport, gate)
        server = uvicorn.Server(
            uvicorn.Config(
                app,
                log_config=None,
                access_log=False,
                ws="none",
                timeout_keep_alive=_KEEP_ALIVE_SECONDS,
                timeout_lame_duck=network.drain,
                timeout_graceful_shutdown=_FINISH_SECONDS,
            )
        )
        app.is_stopping = lambda: server.should_exit
        # Uvicorn raises either signal again once it has shut down in good order.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            _log.info("Serving MCP at %s%s", binding.url, PATHS[transport])
            followers.start()
            server.run([listener])


def _access(network: Network, loopback: bool) -> Tokens | Grant:
    if network.tokens and network.allow_ingest:
        raise SenseError("With --tokens, each token has its own right to ingest. Leave out --allow-ingest.")
    if network.tokens:
        return Tokens(network.tokens)
    if not loopback:
        raise SenseError(
            f"Other machines can reach '{network.host}', so callers need tokens. "
            "Make one with `sense token FILE SUBJECT PACK`, and serve with --tokens FILE."
        )
    # There are many clients, so none gets a session without naming it.
    return Grant(Caller(default_session=None, may_ingest=network.allow_ingest))
