"""Runs Dagster's web server and daemons in this process, and its code server in a child.

`dagster dev` does the same, but gives its web server a port of its own, which no guard could cover.
"""

import logging
import signal
import socket
import threading
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import dagster as dg
import uvicorn
from dagster._cli.utils import get_instance_for_cli
from dagster._core.errors import DagsterUserCodeUnreachableError
from dagster._core.remote_representation.code_location import GrpcServerCodeLocation
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import ModuleTarget
from dagster._daemon.controller import DagsterDaemonController, create_daemons_from_instance
from dagster._utils.log import configure_loggers
from dagster_webserver.app import create_app_from_workspace_process_context

from sense_pipelines.cli.webserver.access_control import AccessControl
from sense_pipelines.cli.webserver.housekeeping import Housekeeping
from sense_pipelines.cli.webserver.processes import Descendants
from sense_pipelines.maintenance.dagster_instance.storage import CODE_LOCATION
from sense_runtime.errors import SenseError

_CHORE_SECONDS = 5
_FINISH_SECONDS = 3
_RETRY_SECONDS = 60

_log = logging.getLogger("dagster.sense")


def serve_ui(listener: socket.socket, guard: AccessControl, on_ready: Callable[[], None]) -> None:
    """Until Ctrl-C, SIGTERM or the terminal's closing. `DAGSTER_HOME` must be set."""
    configure_loggers()
    _stop_on_signals()
    with suppress(KeyboardInterrupt), ExitStack() as running:
        instance = running.enter_context(get_instance_for_cli())
        keeping, processes = Housekeeping(instance), Descendants()
        running.callback(keeping.end_dead_runs)
        running.callback(processes.end)
        keeping.end_dead_runs()
        keeping.add_origins()
        target = ModuleTarget(CODE_LOCATION, None, str(Path.cwd()), None)
        workspace = running.enter_context(
            WorkspaceProcessContext(instance, target, dg.__version__, code_server_log_level="warning")
        )
        daemons = [running.enter_context(daemon) for daemon in create_daemons_from_instance(instance)]
        controller = running.enter_context(DagsterDaemonController(workspace, daemons))
        app = guard.around(create_app_from_workspace_process_context(workspace))
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_FINISH_SECONDS))
        server.config.callback_notify, server.config.timeout_notify = _checking(controller), _CHORE_SECONDS
        chores = [processes.look, keeping.end_dead_runs, keeping.add_origins, keeping.show_live_builds, keeping.prune]
        running.enter_context(_repeating([*chores, lambda: _revive_code_server(workspace)]))
        running.callback(processes.look)
        running.callback(_ignore_signals)
        on_ready()
        server.run([listener])


def _checking(controller: DagsterDaemonController) -> Callable[[], Awaitable[None]]:
    async def check() -> None:
        try:
            controller.check_daemon_threads()
        except Exception:  # A page that stayed up would hide that no schedule runs.
            raise SenseError("One of Dagster's daemons has stopped, as logged above. Start `sense ui` again.") from None

    return check


def _revive_code_server(workspace: WorkspaceProcessContext) -> None:
    """It may have been killed, have left by itself while the machine slept, or have taken too long to start."""
    entry = workspace.get_current_workspace().code_location_entries[CODE_LOCATION]
    if isinstance(entry.code_location, GrpcServerCodeLocation):
        with suppress(DagsterUserCodeUnreachableError):
            entry.code_location.client.heartbeat()
            return
    elif time.time() - entry.update_timestamp < _RETRY_SECONDS:
        return
    workspace.reload_code_location(CODE_LOCATION)


@contextmanager
def _repeating(chores: Sequence[Callable[[], None]]) -> Iterator[None]:
    stopped = threading.Event()

    def repeat() -> None:
        while not stopped.is_set():
            for chore in chores:
                try:
                    chore()
                except Exception:  # A busy database or one damaged pack must not end the others.
                    _log.exception("A chore failed, and will be tried again.")
            stopped.wait(_CHORE_SECONDS)

    (thread := threading.Thread(target=repeat, name="chores", daemon=True)).start()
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
    """A second Ctrl-C must not cut short the ending of processes."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
