"""A made-up maker of machined parts, which sells, makes and buys them."""

from pathlib import Path
from typing import Any

from benchmarks.business.databases.generator import write_duckdb


def write(folder: Path) -> dict[str, Any]:
    write_duckdb("factory", folder)
    return {"factory": {"type": "duckdb", "path": "factory.duckdb"}}
