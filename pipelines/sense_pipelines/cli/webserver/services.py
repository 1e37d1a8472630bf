"""Runs Dagster's web server and daemons in this process, and its code server in a child.

`dagster dev` does the same, but gives its web server a port of its own, which would bypass access control.
"""

import logging
import signal
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

import dagster as dg
import uvicorn

from sense_pipelines.cli.webserver.access_control import AccessControl
from sense_pipelines.cli.webserver.housekeeping import Housekeeping
from sense_pipelines.cli.webserver.shutdown import ProcessTree
from sense_pipelines.dagster_internals import DagsterServices, configure_loggers
from sense_pipelines.maintenance.dagster_instance.dead_runs import end_dead_runs
from sense_pipelines.maintenance.dagster_instance.storage import CODE_LOCATION
from sense_runtime.errors import SenseError

_HOUSEKEEPING_SECONDS = 5
_SHUTDOWN_SECONDS = 3

_log = logging.getLogger("dagster.sense")


def serve_ui(listener: socket.socket, access_control: AccessControl, on_ready: Callable[[], None]) -> None:
    """Serve until Ctrl-C, SIGTERM or the terminal's closing. `DAGSTER_HOME` must be set."""
    configure_loggers()
    _stop_on_signals()
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        instance = stack.enter_context(dg.DagsterInstance.get())
        housekeeping, processes = Housekeeping(instance), ProcessTree()
        stack.callback(end_runs := partial(end_dead_runs, instance))
        stack.callback(processes.stop)
        end_runs()
        housekeeping.add_origins()
        services = DagsterServices(instance, CODE_LOCATION, stack)
        app = access_control.wrap(services.app)
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_SHUTDOWN_SECONDS))
        server.config.callback_notify = partial(_check_daemons, services)
        server.config.timeout_notify = _HOUSEKEEPING_SECONDS
        tasks = (end_runs, housekeeping.add_origins, housekeeping.show_live_builds, housekeeping.prune)
        stack.enter_context(_repeating([processes.refresh, *tasks, services.restart_dead_code_server]))
        stack.callback(processes.refresh)
        stack.callback(_ignore_signals)
        on_ready()
        server.run([listener])


async def _check_daemons(services: DagsterServices) -> None:
    try:
        services.raise_if_a_daemon_died()
    except Exception:  # A page that stayed up would hide that no schedule runs.
        raise SenseError("One of Dagster's daemons has stopped, as logged above. Start `sense ui` again.") from None


@contextmanager
def _repeating(tasks: Sequence[Callable[[], None]]) -> Iterator[None]:
    stopped = threading.Event()

    def repeat() -> None:
        while not stopped.is_set():
            for task in tasks:
                try:
                    task()
                except Exception:  # A busy database or one damaged pack must not end the others.
                    _log.exception("A housekeeping task failed, and will be tried again.")
            stopped.wait(_HOUSEKEEPING_SECONDS)

    (thread := threading.Thread(target=repeat, name="housekeeping", daemon=True)).start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()


def _stop_on_signals() -> None:
    # Uvicorn takes these two over, and raises them again once it has shut down. A script's `&` ignores the first.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As under nohup.
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))


def _ignore_signals() -> None:
    """Ignore SIGINT and SIGTERM, so that a second Ctrl-C does not cut the shutdown short."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
