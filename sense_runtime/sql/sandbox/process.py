"""One worker process, as its parent sees it."""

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
from sense_runtime.sql.sandbox.messages import Bounds, receive, send

_START = "import sys; sys.path[:] = sys.argv[1:]; from sense_runtime.sql.sandbox.worker import main; main()"
_START_SECONDS = 60
_WATCH_SECONDS = 0.05
_HAS_MEMORY_CAP = sys.platform == "linux"
# The folder that holds `sense_runtime`, which in a checkout may be the working directory.
_PACKAGE_HOME = Path(__file__).parents[3]
# What an interpreter can need in order to start. Any other variable may be a secret.
_INHERITED = ("SYSTEMROOT", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_WINDOWS_FLAGS = ("CREATE_NO_WINDOW", "BELOW_NORMAL_PRIORITY_CLASS")


class WorkerProcess:
    """Runs one statement at a time. `kill` alone may be called from another thread."""

    def __init__(self, path: Path, bounds: Bounds) -> None:
        self._path = path
        self._bounds = bounds
        self._ready = False
        self._overrun: LimitError | None = None
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-c", _START, *_import_path()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=path.anchor,
            # glibc reserves 64 MB for each arena, which would count against the cap on address space.
            env={name: os.environ[name] for name in _INHERITED if name in os.environ} | {"MALLOC_ARENA_MAX": "2"},
            creationflags=sum(getattr(subprocess, flag, 0) for flag in _WINDOWS_FLAGS),
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)

    @property
    def usable(self) -> bool:
        return self._ready and not self._overrun and self._process.poll() is None

    def query(self, sql: str) -> QueryResult:
        if not self._ready:
            reply = self._exchange({"path": str(self._path), "bounds": vars(self._bounds)}, _START_SECONDS)
            if reply != {}:
                raise SenseError(reply["error"] if reply else "The SQL worker did not start. Try the call again.")
        # Until its reply is read, the worker would hand this statement's rows to the next caller.
        self._ready = False
        reply = self._exchange(sql, self._bounds.seconds)
        if reply is None and self._overrun:
            raise self._overrun
        if reply is None:
            raise SenseError(
                "The SQL worker ended while it ran the statement, which usually means that memory ran out. "
                f"Try a simpler statement, or raise {Limit.SQL_MEMORY_MB.setting}."
            )
        # One that met its memory limit may hold on to what it took.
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

    def _exchange(self, message: Any, seconds: int) -> Any:
        """The reply, or None if the worker ended first. A thread watches it, since Windows cannot poll a pipe."""
        answered = threading.Event()
        watcher = threading.Thread(target=self._watch, args=(answered, seconds), daemon=True)
        watcher.start()
        try:
            send(self._requests, message)
            return receive(self._replies)
        except (EOFError, OSError):
            return None
        finally:
            answered.set()
            watcher.join()

    def _watch(self, answered: threading.Event, seconds: int) -> None:
        started = time.monotonic()
        while not self._overrun and not answered.wait(_WATCH_SECONDS):
            if time.monotonic() - started > seconds:
                self._overrun = self._bounds.out_of_time()
            elif not _HAS_MEMORY_CAP and self._memory() > self._bounds.process_bytes:
                self._overrun = self._bounds.out_of_memory()
        if self._overrun:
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
