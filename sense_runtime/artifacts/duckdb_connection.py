"""Opens DuckDB so that no cast or printed value depends on the machine. Agents' SQL uses `sql.sandbox` instead."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb


def connect(file: Path | str = ":memory:", *, read_only: bool = False, **config: Any) -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(file, read_only, config)
    database.execute("SET TimeZone = 'UTC'")
    database.execute("SET enable_progress_bar = false")
    return database


@contextmanager
def connect_for_loading(file: Path | str = ":memory:", **config: Any) -> Iterator[duckdb.DuckDBPyConnection]:
    """It loads no extension, and spills into a temporary folder instead of the working directory."""
    off = ("autoinstall_known_extensions", "autoload_known_extensions", "python_enable_replacements")
    config |= dict.fromkeys(off, False)
    with TemporaryDirectory() as spill, connect(file, temp_directory=spill, **config) as database:
        yield database
