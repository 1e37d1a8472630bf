"""A made-up medical practice, whose keys all follow from their names."""

from pathlib import Path
from typing import Any

from benchmarks.business.databases.generator import write_duckdb


def write(folder: Path) -> dict[str, Any]:
    write_duckdb("clinic", folder)
    return {"clinic": {"type": "duckdb", "path": "clinic.duckdb"}}
