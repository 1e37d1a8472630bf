"""A pool of warm worker processes over one read-only DuckDB file."""

import math
import threading
import weakref
from pathlib import Path

from sense_runtime.artifacts.database import QueryResult
from sense_runtime.concurrency.cancellation import on_cancel
from sense_runtime.concurrency.fair_semaphore import FairSemaphore
from sense_runtime.errors import SenseError
from sense_runtime.limits import Limit
from sense_runtime.sql.sandbox.process import WorkerProcess
from sense_runtime.sql.sandbox.protocol import WorkerLimits

# Most statements end sooner than a new worker starts, so a statement that finds none idle first waits this long.
_PATIENCE_SECONDS = 0.1


class Sandbox:
    """A `Database` that is safe to share between threads. Workers start as statements need them."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._limits = WorkerLimits.from_environment()
        self._slots = FairSemaphore(Limit.SQL_WORKERS.get())
        self._lock = threading.Condition()
        self._idle: list[WorkerProcess] = []
        self._busy: set[WorkerProcess] = set()
        self._closed = False
        weakref.finalize(self, _close_all, self._idle)

    def start(self) -> None:
        with self._lock:
            if not (self._closed or self._idle or self._busy):
                self._idle.append(WorkerProcess(self._path, self._limits))

    def query(self, sql: str, timeout: float = math.inf) -> QueryResult:
        Limit.SQL_CHARS.check(len(sql), f"A statement of {len(sql):,} characters")
        with self._slots.acquire_instead():
            worker = self._acquire()
            try:
                with on_cancel(worker.kill):
                    # DuckDB refuses a lone surrogate, which JSON can carry.
                    return worker.query(sql.encode(errors="replace").decode(), min(timeout, self._limits.seconds))
            except SenseError:
                self._check_open()
                raise
            finally:
                self._release(worker)

    def close(self) -> None:
        """End every worker. A statement that is still running fails."""
        with self._lock:
            self._closed = True
            _close_all(self._idle)
            for worker in self._busy:
                worker.kill()

    def _check_open(self) -> None:
        if self._closed:
            raise SenseError("This build has been closed. Make the call again to reach the live one.")

    def _acquire(self) -> WorkerProcess:
        with self._lock:
            self._lock.wait_for(lambda: self._idle or not self._busy, _PATIENCE_SECONDS)
            self._check_open()
            while self._idle and not self._idle[-1].usable:
                self._idle.pop().close()
            worker = self._idle.pop() if self._idle else WorkerProcess(self._path, self._limits)
            self._busy.add(worker)
            return worker

    def _release(self, worker: WorkerProcess) -> None:
        with self._lock:
            self._busy.remove(worker)
            if worker.usable:
                self._idle.append(worker)
            else:
                worker.close()
            self._lock.notify()


def _close_all(workers: list[WorkerProcess]) -> None:
    while workers:
        workers.pop().close()
