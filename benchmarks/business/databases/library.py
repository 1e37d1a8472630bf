"""A made-up public library. Each key has the name of the column that it refers to."""

from pathlib import Path
from typing import Any

from benchmarks.business.databases.generator import write_duckdb


def write(folder: Path) -> dict[str, Any]:
    write_duckdb("library", folder)
    return {"library": {"type": "duckdb", "path": "library.duckdb"}}
