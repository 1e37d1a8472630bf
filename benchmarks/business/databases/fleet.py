"""A made-up car dealer, with small look-up tables and test scores stored as one row per criterion."""

from pathlib import Path
from typing import Any

from benchmarks.business.databases.generator import write_duckdb

_KEYS = {
    "vehicle": {
        "exterior_colour_id": "colour.id",
        "interior_colour_id": "colour.id",
        "roof_colour_id": "colour.id",
    },
}


def write(folder: Path) -> dict[str, Any]:
    write_duckdb("fleet", folder)
    tables = {table: {"foreignKeys": keys} for table, keys in _KEYS.items()}
    return {"fleet": {"type": "duckdb", "path": "fleet.duckdb", "tables": tables}}
