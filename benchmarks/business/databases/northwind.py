"""Northwind, a trading company: Microsoft, in Pascal Thomet's port to PostgreSQL (Ms-PL)."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks import data
from benchmarks.business.postgres_dump import create_tables

# Orders then run from July 2024 to May 2026, and keep their weekdays.
YEARS_SHIFTED = 28


def write(folder: Path) -> dict[str, Any]:
    script = data.file("northwind/northwind.sql").read_text(encoding="utf-8")
    rows = "\n".join(re.findall(r"^INSERT .+", script, re.MULTILINE)).replace(r"'\x'", "NULL")
    rows = re.sub(r"'(\d{4})(-\d\d-\d\d)'", lambda date: f"'{int(date[1]) + YEARS_SHIFTED}{date[2]}'", rows)
    # The dump spells out four-byte floats: a discount of 0.1 is written 0.100000001.
    rows = re.sub(r"(?<=, )\d+\.\d{3,}(?=[,)])", lambda number: f"{float(number[0]):.2f}", rows)
    with closing(sqlite3.connect(folder / "northwind.sqlite")) as connection:
        connection.executescript(f"BEGIN; {create_tables(script)} {rows} COMMIT;")
    return {"northwind": {"type": "sqlite", "path": "northwind.sqlite"}}
