"""Starts, reuses and monitors worker processes, and kills one that exceeds its quota."""

import atexit
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from typing import IO, Any, TypeVar, cast

import psutil

from sense_pipelines.sources.isolation.messages import Callback, Job, Quota, ReadAborted, Yielded, receive, send
from sense_runtime.errors import SenseError
from sense_runtime.limits import Limit

T = TypeVar("T")

# Not `multiprocessing`, which runs the caller's main module again, and which Celery's own workers may not use.
_WORKER = "sense_pipelines.sources.isolation.worker"
_START = f"import gc, sys; gc.set_threshold(50_000); sys.path[:] = sys.argv[1:]; from {_WORKER} import main; main()"
_POLL_SECONDS = 0.02
# A worker that has grown past this is not kept, since an allocator seldom hands memory back.
_MAX_IDLE_BYTES = 400 * 10**6

_idle: list["_Worker"] = []


def isolated(
    function: Callable[..., Iterable[T]], *arguments: Any, answer: Callable[[Any], Any] = lambda value: None
) -> Generator[T, None, None]:
    """The items of `function(*arguments)`, which runs in a worker and may `ask` for an `answer` from this process.

    Raises `ReadAborted` for a file that overruns its quota, crashes the worker, or raises an unexpected error.
    """
    worker = _acquire()
    settings = {name: value for name, value in os.environ.items() if name.startswith("SENSE_")}
    try:
        reply = worker.exchange(Job(function, arguments, settings), answer)
        while isinstance(reply, Yielded):
            yield reply.value
            reply = worker.exchange(None, answer)
    except GeneratorExit:
        worker.exchange(Job(tuple, (), settings), answer)  # An empty job, so that the last one closes its files.
        raise
    finally:
        if worker.is_reusable():
            _idle.append(worker)
        else:
            worker.close()
    if reply is not None:
        raise reply


def _acquire() -> "_Worker":
    with suppress(IndexError):
        while not (worker := _idle.pop()).is_reusable():
            worker.close()
        return worker
    return _Worker()


@atexit.register
def _close_idle() -> None:
    while _idle:
        _idle.pop().close()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_idle.clear)


class _Worker:
    def __init__(self) -> None:
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._requests, self._replies = cast(IO[bytes], self._child.stdin), cast(IO[bytes], self._child.stdout)
        try:
            # On Windows, the child is a virtual environment's launcher, and the worker is the child of that.
            self._process = psutil.Process(receive(self._replies))
        except EOFError:
            raise SenseError("The process that reads files did not start. Its error is printed above.") from None
        self._quota: Quota | None = None
        self._baseline_bytes = 0
        self._overrun = ""
        self._is_between_items = True
        self._is_closed = False
        self._is_working = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def exchange(self, request: Job | None, answer: Callable[[Any], Any]) -> Yielded | BaseException | None:
        """Starts a job, or goes on with it. The reply is None once it has no more items."""
        self._is_between_items = False
        if request:
            self._quota = None
        reply = self._reply_to(request)
        while isinstance(reply, Callback):
            reply = self._reply_to(answer(reply.value))
        self._is_between_items = True
        return cast(Yielded | BaseException | None, reply)

    def is_reusable(self) -> bool:
        with suppress(psutil.Error):
            is_healthy = self._is_between_items and not self._overrun and self._child.poll() is None
            return is_healthy and bool(self._process.memory_info().rss < _MAX_IDLE_BYTES)
        return False

    def close(self) -> None:
        self._is_closed = True
        self._is_working.set()
        with suppress(psutil.Error):
            self._process.kill()
        self._child.wait()
        self._replies.close()
        with suppress(OSError):  # Closing flushes, and the reader has gone.
            self._requests.close()

    def _reply_to(self, request: Any) -> Any:
        self._is_working.set()
        try:
            send(self._requests, request)
            while isinstance(reply := receive(self._replies), Quota):
                if reply.is_new_file:
                    self._baseline_bytes = self._process.memory_info().rss
                self._quota = reply
            return reply
        except (EOFError, OSError, psutil.Error):
            reason = self._overrun or f"the process that read it ended with the status {self._child.wait()}"
            if self._quota is None:
                raise SenseError("The process that reads files ended before it had begun. Build again.") from None
            raise ReadAborted(self._quota.where, reason) from None
        finally:
            self._is_working.clear()

    def _watch(self) -> None:
        """Kill the worker if it overruns its quota. It polls, since no system limit works alike on every platform."""
        with suppress(psutil.Error):
            while self._is_working.wait() and not self._is_closed:
                if overrun := self._quota and self._overrun_of(self._quota):
                    self._overrun = overrun
                    self._process.kill()
                    return
                time.sleep(_POLL_SECONDS)

    def _overrun_of(self, limits: Quota) -> str:
        if self._process.memory_info().rss - self._baseline_bytes > limits.memory_bytes:
            cost, limit = "memory", Limit.READ_MEMORY_MB
        elif sum(self._process.cpu_times()[:2]) > limits.cpu_deadline:
            cost, limit = "time", Limit.READ_SECONDS
        else:
            return ""
        return f"it takes far more {cost} to read than its size accounts for. Simplify it, or raise {limit.setting}"
