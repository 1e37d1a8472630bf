"""The parent's handle on one worker process: starts it, sends it statements, and kills it when it passes a limit."""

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
        self._path = path
        self._limits = limits
        self._ready = False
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

    @property
    def usable(self) -> bool:
        return self._ready and not self._limit_error and self._process.poll() is None

    def query(self, sql: str, seconds: float) -> QueryResult:
        if not self._ready:
            reply = self._exchange({"path": str(self._path), "limits": vars(self._limits)}, _START_SECONDS)
            if reply != {}:
                raise SenseError(reply["error"] if reply else "The SQL worker did not start. Try the call again.")
        # Until its reply is read, the worker would hand this statement's rows to the next caller.
        self._ready = False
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
        self._replies.close()
        with suppress(OSError):  # Closing flushes, and the reader has gone.
            self._requests.close()

    def _exchange(self, message: Any, seconds: float) -> Any:
        """Return the reply, or None if the worker exits first. The watchdog is a thread: Windows cannot poll a pipe."""
        answered = threading.Event()
        watchdog = threading.Thread(target=self._watch, args=(answered, seconds), daemon=True)
        watchdog.start()
        try:
            send(self._requests, message)
            return receive(self._replies)
        except (EOFError, OSError):
            return None
        finally:
            answered.set()
            watchdog.join()

    def _watch(self, answered: threading.Event, seconds: float) -> None:
        started = time.monotonic()
        while not self._limit_error and not answered.wait(_POLL_SECONDS):
            if time.monotonic() - started > seconds:
                self._limit_error = self._limits.timeout_error(seconds)
            elif not _HAS_MEMORY_CAP and self._memory() > self._limits.process_bytes:
                self._limit_error = self._limits.memory_error()
        if self._limit_error:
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
