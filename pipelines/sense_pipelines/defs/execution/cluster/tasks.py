"""A step as a Celery task that is sent again if its worker dies.

Celery alone would notice only after a time-out longer than the longest step. Here a worker holds a lock in
SENSE_HOME while it runs a step, and the system drops that lock with the worker.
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
from filelock import FileLock, Timeout

from sense_pipelines.build import step_table
from sense_pipelines.build.code_versions import code_version
from sense_pipelines.discovery import PACKS_VARIABLE
from sense_runtime import plugins
from sense_runtime.errors import SenseError
from sense_runtime.home import make_folder, sense_home

_TRIES = 3
# Far longer than a worker needs between taking a step from the queue and starting it.
_LOOK_SECONDS = 30


@cache
def worker_version() -> str:
    """Covers every step, check and built-in reader. A worker must agree on it with the process that sends a step."""
    readers = [plugins.installed("sources")[name].module for name in plugins.built_in("sources")]
    return f"{version(plugins.DISTRIBUTION)} {code_version(step_table.__name__, *readers)}"


class StepTask(Task):  # type: ignore[misc]
    def apply_async(self, args: Any = None, kwargs: Any = None, **options: Any) -> "Sent":
        # With these, a worker loads the code location as the process that sent the step did.
        headers = {"sense_code": worker_version(), "sense_packs": os.environ.get(PACKS_VARIABLE, "")}
        send = super().apply_async
        return Sent(
            lambda task: send(args, kwargs, **options | {"task_id": task, "headers": headers}),
            lambda: self._queued(options["queue"]),
        )

    def before_start(self, task_id: str, args: Any, kwargs: Any) -> None:
        worker, headers = self.request.hostname, self.request.headers or {}
        if headers.get("sense_code") != worker_version():
            raise SenseError(
                f"The worker {worker} runs another version of Sense or its parsers. Upgrade and restart them all."
            )
        if not _claim(task_id).is_dir():
            raise SenseError(f"The worker {worker} does not share this build's SENSE_HOME, or the build was stopped.")
        os.environ[PACKS_VARIABLE] = headers["sense_packs"]
        self._held = _lock(task_id)  # Until this process ends, which is after the result is stored.
        self._held.acquire()
        self.update_state(state=states.STARTED)

    def _queued(self, queue: str) -> int:
        with self.app.connection_or_acquire() as connection:
            return int(connection.default_channel.queue_declare(queue).message_count)


class Sent:
    """What the executor needs of an `AsyncResult`, for a step that may take several tasks."""

    def __init__(self, send: Callable[[str], AsyncResult], queued: Callable[[], int]) -> None:
        """`queued` counts the steps, of any build, that wait in this one's queue."""
        self._send, self._queued, self._tries = send, queued, 0
        self._revoked = self._given_up = False
        self._try()

    def ready(self) -> bool:
        if self._revoked or self._given_up:
            return True
        if not self._is_lost():
            # A step whose process has just died is sent again at the next look.
            return bool(self._result.ready()) and not isinstance(self._result.result, WorkerLostError)
        self._given_up = self._tries == _TRIES
        if not self._given_up:
            self._forget()
            self._try()
        return self._given_up

    def get(self) -> Any:
        if self._revoked:
            raise TaskRevokedError
        try:
            if self._given_up:
                raise SenseError(f"A step's worker died {_TRIES} times. It may need more memory than a worker has.")
            return self._result.get()
        finally:
            self._forget()

    def revoke(self) -> None:
        """Waits for neither broker nor worker. A step that has begun runs to its end, and any other is refused."""
        self._revoked = True
        shutil.rmtree(_claim(self._result.id), ignore_errors=True)

    def _try(self) -> None:
        self._tries += 1
        self._looked, self._was_missing = time.monotonic(), False
        make_folder(_claim(task := uuid.uuid4().hex))
        with denied_join_result():  # Results are polled. A subscription would only add errors when the broker is lost.
            self._result = self._send(task)

    def _is_lost(self) -> bool:
        if (state := self._result.state) in states.READY_STATES:
            return isinstance(self._result.result, WorkerLostError)
        if state == states.PENDING and not self._stays_missing():
            return False
        try:
            with _lock(self._result.id).acquire(blocking=False):
                return not self._result.ready()  # It may have finished meanwhile.
        except Timeout:
            return False

    def _stays_missing(self) -> bool:
        """Not begun and not queued, at two looks in a row: a worker died as it took it, or the broker lost it."""
        if time.monotonic() < self._looked + _LOOK_SECONDS:
            return False
        self._looked, was_missing, self._was_missing = time.monotonic(), self._was_missing, not self._queued()
        return was_missing and self._was_missing

    def _forget(self) -> None:
        shutil.rmtree(_claim(self._result.id), ignore_errors=True)
        self._result.forget()


def _claim(task: str) -> Path:
    return sense_home() / "cache" / "tasks" / task


def _lock(task: str) -> FileLock:
    return FileLock(_claim(task) / "lock")
