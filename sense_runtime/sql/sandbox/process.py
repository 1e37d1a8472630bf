"""The parent's handle on one worker process: starts it, sends it statements, and kills it when it passes a limit."""

import math
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

from sense_runtime.artifacts.database import QueryResult
from sense_runtime.errors import LimitError, SenseError
from sense_runtime.limits import Limit
from sense_runtime.sql.sandbox.protocol import WorkerLimits, receive, send

_START = "import sys; sys.path[:] = sys.argv[1:]; from sense_runtime.sql.sandbox.worker import main; main()"
_START_SECONDS = 60
_POLL_SECONDS = 0.05
_HAS_MEMORY_CAP = sys.platform == "linux"
# The folder that holds `sense_runtime`, which in a checkout may be the working directory.
_PACKAGE_HOME = Path(__file__).parents[3]
# An interpreter may need these in order to start. Any other variable may be a secret.
_INHERITED_ENV = ("SYSTEMROOT", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_WINDOWS_FLAGS = ("CREATE_NO_WINDOW", "BELOW_NORMAL_PRIORITY_CLASS")


class WorkerProcess:
    """Runs one statement at a time. `kill` alone may be called from another thread."""

    def __init__(self, path: Path, limits: WorkerLimits) -> None:
        self._limits = limits
        self._started = False
        self._ready = True
        self._lock = threading.Lock()
        self._waiting = threading.Event()
        self._deadline = self._seconds = math.inf
        self._limit_error: LimitError | None = None
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-c", _START, *_import_path()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=path.anchor,
            # glibc reserves 64 MB for each arena, which would count against the cap on address space.
            env={name: os.environ[name] for name in _INHERITED_ENV if name in os.environ} | {"MALLOC_ARENA_MAX": "2"},
            creationflags=sum(getattr(subprocess, flag, 0) for flag in _WINDOWS_FLAGS),
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)
        with suppress(OSError):  # A worker that has already ended is noticed by its first statement.
            send(self._requests, {"path": str(path), "limits": vars(limits)})
        threading.Thread(target=self._watch, name="sense-sql-watchdog", daemon=True).start()

    @property
    def usable(self) -> bool:
        return self._ready and not self._limit_error and self._process.poll() is None

    def query(self, sql: str, seconds: float) -> QueryResult:
        # Until its reply is read, the worker would hand this statement's rows to the next caller.
        self._ready = False
        if not self._started and (reply := self._exchange(None, _START_SECONDS)) != {}:
            raise SenseError(reply["error"] if reply else "The SQL worker did not start. Try the call again.")
        self._started = True
        reply = self._exchange(sql, seconds)
        if reply is None and self._limit_error:
            raise self._limit_error
        if reply is None:
            raise SenseError(
                "The SQL worker ended while it ran the statement, which usually means that memory ran out. "
                f"Try a simpler statement, or raise {Limit.SQL_MEMORY_MB.setting}."
            )
        # A worker that reached its memory limit may never free that memory, so it is replaced.
        self._ready = not reply.get("limit")
        if "error" in reply:
            raise (LimitError if reply["limit"] else SenseError)(reply["error"])
        return QueryResult(**reply)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.kill()
        with self._lock:
            self._replies.close()
            self._waiting.set()
        with suppress(OSError):  # Closing flushes, and the reader has gone.
            self._requests.close()

    def _exchange(self, sql: str | None, seconds: float) -> Any:
        """Send the statement, if there is one. Return the next reply, or None if the worker exits first."""
        with self._lock:
            self._deadline, self._seconds = time.monotonic() + seconds, seconds
            self._waiting.set()
        try:
            if sql is not None:
                send(self._requests, sql)
            return receive(self._replies)
        except (EOFError, OSError):
            return None
        finally:
            with self._lock:
                self._deadline = math.inf

    def _watch(self) -> None:
        """The watchdog is a thread, since Windows cannot poll a pipe. It sleeps while no reply is awaited."""
        while not self._limit_error and self._waiting.wait():
            time.sleep(_POLL_SECONDS)
            with self._lock:
                if self._replies.closed:
                    return
                if self._deadline == math.inf:
                    self._waiting.clear()
                elif time.monotonic() > self._deadline:
                    self._limit_error = self._limits.timeout_error(self._seconds)
                elif not _HAS_MEMORY_CAP and self._memory() > self._limits.process_bytes:
                    self._limit_error = self._limits.memory_error()
        self.kill()

    def _memory(self) -> int:
        import psutil

        with suppress(psutil.Error):
            # On Windows, the worker is the child of a virtual environment's launcher.
            process = psutil.Process(self._process.pid)
            return sum(one.memory_info().rss for one in (process, *process.children()))
        return 0


def _import_path() -> list[str]:
    """The parent's import path without the working directory, where any file could pose as a module."""
    folders = [Path(entry) for entry in sys.path if Path(entry).is_absolute()]
    with suppress(OSError):  # A working directory that cannot be read supplies no modules.
        if not _PACKAGE_HOME.samefile(os.curdir):  # Else another installed Sense would come first.
            folders = [folder for folder in folders if folder.exists() and not folder.samefile(os.curdir)]
    return [*map(str, folders), str(_PACKAGE_HOME)]
