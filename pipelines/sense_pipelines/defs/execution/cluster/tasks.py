"""A Celery task for a Dagster step, which is sent again if its worker dies.

A worker holds a file lock in SENSE_HOME while it runs a step, so its death is seen at once. Celery's `acks_late` would
wait for Redis's visibility timeout, which must outlast the longest step, and `task_reject_on_worker_lost` requeues a
step that runs out of memory for ever. Dagster retries only a step that raises, not one whose worker is lost.
"""

import os
import shutil
import time
import uuid
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from celery import Task, states
from celery.exceptions import TaskRevokedError, WorkerLostError
from celery.result import AsyncResult, denied_join_result
from filelock import FileLock

from sense_pipelines.build import step_table
from sense_pipelines.build.code_versions import code_version
from sense_pipelines.build.locks import is_locked
from sense_pipelines.discovery import PACKS_VARIABLE
from sense_runtime import plugins
from sense_runtime.errors import SenseError
from sense_runtime.home import make_folder, sense_home

_MAX_ATTEMPTS = 3
# Far longer than a worker needs between taking a step from the queue and starting it.
_POLL_SECONDS = 30


@cache
def worker_version() -> str:
    """Covers every step, check and built-in reader. A worker must agree on it with the process that sends a step."""
    readers = [plugins.installed("sources")[name].module for name in plugins.built_in("sources")]
    return f"{version(plugins.DISTRIBUTION)} {code_version(step_table.__name__, *readers)}"


class StepTask(Task):  # type: ignore[misc]
    def apply_async(self, args: Any = None, kwargs: Any = None, **options: Any) -> "RetryingResult":
        # With these, a worker loads the code location as the process that sent the step did.
        headers = {"sense_code": worker_version(), "sense_packs": os.environ.get(PACKS_VARIABLE, "")}
        send = super().apply_async
        return RetryingResult(
            lambda task: send(args, kwargs, **options | {"task_id": task, "headers": headers}),
            lambda: self._queue_length(options["queue"]),
        )

    def before_start(self, task_id: str, args: Any, kwargs: Any) -> None:
        worker, headers = self.request.hostname, self.request.headers or {}
        if headers.get("sense_code") != worker_version():
            raise SenseError(
                f"The worker {worker} runs another version of Sense or its parsers. Upgrade and restart them all."
            )
        if not _task_folder(task_id).is_dir():
            raise SenseError(f"The worker {worker} does not share this build's SENSE_HOME, or the build was stopped.")
        os.environ[PACKS_VARIABLE] = headers["sense_packs"]
        self._held = FileLock(_lock_file(task_id))  # Until this process ends, which is after the result is stored.
        self._held.acquire()
        self.update_state(state=states.STARTED)

    def _queue_length(self, queue: str) -> int:
        with self.app.connection_or_acquire() as connection:
            return int(connection.default_channel.queue_declare(queue).message_count)


class RetryingResult:
    """What the executor needs of an `AsyncResult`, for a step that may take several tasks."""

    def __init__(self, send: Callable[[str], AsyncResult], queued: Callable[[], int]) -> None:
        """`queued` counts the steps, of any build, that wait in this one's queue."""
        self._send, self._queue_length, self._attempts = send, queued, 0
        self._revoked = self._gave_up = False
        self._submit()

    def ready(self) -> bool:
        if self._revoked or self._gave_up:
            return True
        if not self._is_lost():
            # A step whose process has just died is sent again at the next poll.
            return bool(self._result.ready()) and not isinstance(self._result.result, WorkerLostError)
        self._gave_up = self._attempts == _MAX_ATTEMPTS
        if not self._gave_up:
            self._clean_up()
            self._submit()
        return self._gave_up

    def get(self) -> Any:
        if self._revoked:
            raise TaskRevokedError
        try:
            if self._gave_up:
                raise SenseError(
                    f"A step's worker died {_MAX_ATTEMPTS} times. It may need more memory than a worker has."
                )
            return self._result.get()
        finally:
            self._clean_up()

    def revoke(self) -> None:
        """Waits for neither broker nor worker. A step that has begun runs to its end, and any other is refused."""
        self._revoked = True
        shutil.rmtree(_task_folder(self._result.id), ignore_errors=True)

    def _submit(self) -> None:
        self._attempts += 1
        self._polled, self._was_missing = time.monotonic(), False
        make_folder(_task_folder(task := uuid.uuid4().hex))
        with denied_join_result():  # Results are polled. A subscription would only add errors when the broker is lost.
            self._result = self._send(task)

    def _is_lost(self) -> bool:
        if (state := self._result.state) in states.READY_STATES:
            return isinstance(self._result.result, WorkerLostError)
        if state == states.PENDING and not self._stays_missing():
            return False
        # The result is read again, since the step may have finished meanwhile.
        return not is_locked(_lock_file(self._result.id)) and not self._result.ready()

    def _stays_missing(self) -> bool:
        """Neither started nor queued, at two polls in a row: a worker died as it took it, or the broker lost it."""
        if time.monotonic() < self._polled + _POLL_SECONDS:
            return False
        self._polled, was_missing, self._was_missing = time.monotonic(), self._was_missing, not self._queue_length()
        return was_missing and self._was_missing

    def _clean_up(self) -> None:
        shutil.rmtree(_task_folder(self._result.id), ignore_errors=True)
        self._result.forget()


def _task_folder(task: str) -> Path:
    """The folder that marks a task as wanted. The sender removes it to revoke the task."""
    return sense_home() / "cache" / "tasks" / task


def _lock_file(task: str) -> Path:
    return _task_folder(task) / "lock"
