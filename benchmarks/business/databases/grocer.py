"""A made-up grocery chain's spreadsheets: one wide sheet of sales, with spaces in its headers."""

from pathlib import Path
from typing import Any

from benchmarks.business.databases.generator import write_csv

_KEYS = {"sales": {"Store": "stores.Store"}, "budget": {"Store": "stores.Store"}}


def write(folder: Path) -> dict[str, Any]:
    write_csv("grocer", folder)
    tables = {table: {"foreignKeys": keys} for table, keys in _KEYS.items()}
    return {"grocer": {"type": "tables", "path": "*.csv", "tables": tables}}
