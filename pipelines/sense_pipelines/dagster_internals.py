"""Everything that Sense takes from Dagster's private modules. Review this file when Dagster is upgraded."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import dagster as dg
from dagster._core.definitions.definitions_load_context import StateBackedDefinitionsLoader
from dagster._core.definitions.job_base import IJob, InMemoryJob
from dagster._core.definitions.metadata import normalize_metadata
from dagster._core.errors import DagsterUserCodeUnreachableError
from dagster._core.execution.api import execute_run_iterator
from dagster._core.execution.retries import RetryMode
from dagster._core.instance import InstanceRef
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteJobOrigin, RemoteRepositoryOrigin
from dagster._utils.log import configure_loggers
from dagster._utils.schedules import cron_string_iterator
from dagster_shared.error import SerializableErrorInfo
from dagster_shared.record import copy
from dagster_shared.serdes.errors import DeserializationError

__all__ = [
    "DeserializationError",
    "IJob",
    "InMemoryJob",
    "RetryMode",
    "SerializableErrorInfo",
    "StateBackedDefinitionsLoader",
    "configure_loggers",
    "cron_string_iterator",
    "execute_run_iterator",
    "normalize_metadata",
]

_NO_CAPTURE = {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"}
_RELOAD_SECONDS = 60
_BUSY_SECONDS = 30


def instance_without_log_capture(home: Path) -> dg.DagsterInstance:
    """Open the instance without capturing the terminal's output, since Dagster's pipe would hide the progress bars."""
    return dg.DagsterInstance.from_ref(InstanceRef.from_dir(str(home), overrides={"compute_logs": _NO_CAPTURE}))


@contextmanager
def pooled_event_log(instance: dg.DagsterInstance) -> Iterator[None]:
    """Keep a SQLite event log's connections open for the block. Other event logs are left as they are.

    Dagster makes an engine for every event, and so compiles the statement and flushes the file each time.
    """
    import sqlalchemy
    from dagster._core.storage.event_log import SqliteEventLogStorage

    storage: Any = instance.event_log_storage
    engines: dict[str, sqlalchemy.Engine] = {}

    @contextmanager
    def connect(shard: str) -> Iterator[sqlalchemy.Connection]:
        with storage._db_lock:
            if shard not in engines:
                address, options = storage.conn_string_for_shard(shard), {"timeout": _BUSY_SECONDS}
                engine = engines[shard] = sqlalchemy.create_engine(address, connect_args=options)
                storage._initdb(engine)
                engine.dispose()
                # With a write-ahead log, a power cut can then lose the last events, but cannot damage the file.
                sqlalchemy.event.listen(engine, "connect", lambda made, _: made.execute("PRAGMA synchronous = NORMAL"))
            with engines[shard].begin() as connection:
                yield connection
            # The UI follows a run by watching this file, which only a checkpoint would change.
            os.utime(storage.path_for_shard(shard))

    if type(storage) is SqliteEventLogStorage:
        vars(storage)["_connect"] = connect
    try:
        yield
    finally:
        vars(storage).pop("_connect", None)
        for engine in engines.values():
            engine.dispose()


def job_origin(location: str, job: str) -> RemoteJobOrigin:
    """An origin that names the job's code location, without which the UI cannot re-execute a run."""
    return RemoteJobOrigin(RemoteRepositoryOrigin(RegisteredCodeLocationOrigin(location), "__repository__"), job)


def set_job_origin(instance: dg.DagsterInstance, run: dg.DagsterRun, location: str) -> None:
    # An in-process run stores the whole job as an empty selection, which a re-execution would take literally.
    instance.run_storage.replace_job_origin(copy(run, asset_selection=None), job_origin(location, run.job_name))


def without_stack_trace(event: dg.DagsterEvent) -> dg.DagsterEvent:
    """Reduce a step's `dg.Failure` to its description. Other events are returned as they are."""
    if not (event.is_step_failure and (failure := event.step_failure_data.user_failure_data)):
        return event
    cause = SerializableErrorInfo(message=str(failure.description), stack=[], cls_name=None)
    return event._replace(event_specific_data=event.step_failure_data._replace(error=cause))


class DagsterServices:
    """What `dagster dev` starts for one module: its code server, the daemons, and the UI as an ASGI `app`."""

    def __init__(self, instance: dg.DagsterInstance, module: str, stack: ExitStack) -> None:
        """They stop when `stack` closes."""
        # Imported late, since a build needs none of them.
        from dagster._core.workspace.context import WorkspaceProcessContext
        from dagster._core.workspace.load_target import ModuleTarget
        from dagster._daemon.controller import DagsterDaemonController, create_daemons_from_instance
        from dagster_webserver.app import create_app_from_workspace_process_context

        self._module, target = module, ModuleTarget(module, None, str(Path.cwd()), None)
        workspace = WorkspaceProcessContext(instance, target, dg.__version__, code_server_log_level="warning")
        self._workspace = stack.enter_context(workspace)
        daemons = [stack.enter_context(daemon) for daemon in create_daemons_from_instance(instance)]
        controller = stack.enter_context(DagsterDaemonController(self._workspace, daemons))
        self.raise_if_a_daemon_died = controller.check_daemon_threads
        self.app = create_app_from_workspace_process_context(self._workspace)

    def restart_dead_code_server(self) -> None:
        """It may have been killed, have exited while the machine slept, or have taken too long to start."""
        from dagster._core.remote_representation.code_location import GrpcServerCodeLocation

        entry = self._workspace.get_current_workspace().code_location_entries[self._module]
        if isinstance(entry.code_location, GrpcServerCodeLocation):
            with suppress(DagsterUserCodeUnreachableError):
                entry.code_location.client.heartbeat()
                return
        elif time.time() - entry.update_timestamp < _RELOAD_SECONDS:
            return
        self._workspace.reload_code_location(self._module)
