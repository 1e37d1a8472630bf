"""The worker process that runs statements. Scalar expressions escape DuckDB's own limits, so it must be killable."""

import mmap
import os
import sys
import threading
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import duckdb

from sense_runtime.errors import LimitError, SenseError
from sense_runtime.sql.sandbox.fetch import fetch
from sense_runtime.sql.sandbox.protocol import WorkerLimits, receive, send
from sense_runtime.sql.sandbox.validation import validate, without_terminator

_MAX_THREADS = 4
_MAX_ERROR_CHARS = 600
# Slow statements then leave the processor to searches, and still get a fair part of a machine that is busy.
_NICENESS = 8


def main() -> None:
    # Replies get a descriptor of their own, so that nothing a library prints can pass for one.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    setup = receive(sys.stdin.buffer)
    path, limits = Path(setup["path"]), WorkerLimits(**setup["limits"])
    if sys.platform != "win32":  # Before DuckDB starts its threads, which inherit it.
        os.nice(max(0, _NICENESS - os.nice(0)))
    try:
        connection = _connect(path, limits)
    except duckdb.Error as error:
        send(
            replies,
            {"error": f"The tables do not open: {_redact(error, path)} Build the pack again.", "limit": False},
        )
        return
    statements: SimpleQueue[str] = SimpleQueue()
    threading.Thread(target=_read_requests, args=(statements,), daemon=True).start()
    _cap_address_space(limits.process_bytes)
    send(replies, {})
    while True:
        try:
            send(replies, _run(connection, statements.get(), limits, path))
        except SenseError as error:
            send(replies, {"error": str(error), "limit": isinstance(error, LimitError)})


def _read_requests(statements: SimpleQueue[str]) -> None:
    """Keep reading while a statement runs: on every system, the pipe closes when the parent dies."""
    try:
        while True:
            statements.put(receive(sys.stdin.buffer))
    finally:
        os._exit(0)


def _connect(path: Path, limits: WorkerLimits) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        path,
        read_only=True,
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "memory_limit": f"{limits.memory_mb}MiB",
            "threads": min(_MAX_THREADS, os.cpu_count() or 1),
            "temp_directory": "",
        },
    )
    # A fixed zone gives the same rows on every machine.
    for setting in ("TimeZone = 'UTC'", "enable_external_access = false", "lock_configuration = true"):
        connection.execute(f"SET GLOBAL {setting}")
    return connection


def _cap_address_space(size: int) -> None:
    # macOS accepts this limit without enforcing it, and Windows has none. There, the parent watches.
    if sys.platform == "linux":
        import resource

        statm = Path("/proc/self/statm")
        if statm.exists():
            cap = int(statm.read_text().split()[0]) * mmap.PAGESIZE + size
            inherited, hard = resource.getrlimit(resource.RLIMIT_AS)
            if inherited == resource.RLIM_INFINITY or cap < inherited:
                resource.setrlimit(resource.RLIMIT_AS, (cap, hard))


def _run(connection: duckdb.DuckDBPyConnection, sql: str, limits: WorkerLimits, path: Path) -> dict[str, Any]:
    try:
        with connection.cursor() as cursor:
            sql = without_terminator(sql)
            tables = validate(cursor, sql)
            return vars(fetch(cursor, sql, limits, tables))
    except (MemoryError, duckdb.OutOfMemoryException):
        raise limits.memory_error() from None
    except RecursionError:
        raise SenseError("The statement or its result is nested too deeply. Write a flatter one.") from None
    except duckdb.PermissionException:
        raise SenseError("Files and URLs cannot be read. Select from the tables that `describe` lists.") from None
    except (duckdb.CatalogException, duckdb.BinderException) as error:
        raise SenseError(f"{_redact(error, path)} Call `describe` for the tables and their columns.") from None
    except duckdb.Error as error:
        # An error met while rows stream out arrives under another class.
        if "Out of Memory Error" in str(error) or "bad_alloc" in str(error):
            raise limits.memory_error() from None
        raise SenseError(f"{_redact(error, path)} Correct the statement and send it again.") from None


def _redact(error: duckdb.Error, path: Path) -> str:
    """DuckDB's message on one line, without the echoed statement or the build's path."""
    message = str(error).split("\n\nLINE ")[0].replace(str(path.parent), "…")
    message = " ".join(message.split())[:_MAX_ERROR_CHARS]
    return message if message.endswith((".", "?", "!")) else message + "."
