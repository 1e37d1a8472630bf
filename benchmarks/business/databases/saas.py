"""A made-up software company, as an application's own database. Only keys that names do not give are declared."""

from pathlib import Path
from typing import Any

from benchmarks.business.databases.generator import write_duckdb

_KEYS = {
    "accounts": {"owner_id": "team_members.id", "referred_by": "accounts.id"},
    "support_tickets": {"assignee_id": "team_members.id"},
}


def write(folder: Path) -> dict[str, Any]:
    write_duckdb("saas", folder)
    tables = {table: {"foreignKeys": keys} for table, keys in _KEYS.items()}
    return {"saas": {"type": "duckdb", "path": "saas.duckdb", "tables": tables}}
