"""Opens DuckDB so that no cast or printed value depends on the machine. Agents' SQL uses `sql.sandbox` instead."""

from pathlib import Path
from typing import Any

import duckdb


def connect(file: Path | str = ":memory:", *, read_only: bool = False, **config: Any) -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(file, read_only, config)
    database.execute("SET TimeZone = 'UTC'")
    database.execute("SET enable_progress_bar = false")
    return database
