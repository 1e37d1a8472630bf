"""A made-up distributor of catering supplies: an ERP's tables in DuckDB, with declared keys. Held out."""

from pathlib import Path
from typing import Any

from benchmarks.business.databases.generator import write_duckdb


def write(folder: Path) -> dict[str, Any]:
    write_duckdb("wholesale", folder)
    return {"erp": {"type": "duckdb", "path": "wholesale.duckdb"}}
