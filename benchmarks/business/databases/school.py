"""A made-up college, with CamelCase names. Only keys that names do not give are declared."""

from pathlib import Path
from typing import Any

from benchmarks.business.databases.generator import write_duckdb

_KEYS = {
    "Teachers": {
        "MentorID": "Teachers.TeacherID",
    },
}


def write(folder: Path) -> dict[str, Any]:
    write_duckdb("school", folder)
    tables = {table: {"foreignKeys": keys} for table, keys in _KEYS.items()}
    return {"school": {"type": "duckdb", "path": "school.duckdb", "tables": tables}}
