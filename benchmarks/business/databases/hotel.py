"""A made-up hotel chain: CSV exports of a web application's tables, as of 15 December 2026. Held out."""

from pathlib import Path
from typing import Any

from benchmarks.business.databases.generator import write_csv


def write(folder: Path) -> dict[str, Any]:
    write_csv("hotel", folder)
    tables = {"guests": {"foreignKeys": {"referred_by_id": "hotel.guests.id"}}}
    return {"hotel": {"type": "tables", "path": "*.csv", "tables": tables}}
