"""A made-up freight forwarder, in CamelCase, whose shipments have two keys to their depots."""

from pathlib import Path
from typing import Any

from benchmarks.business.databases.generator import write_duckdb

_KEYS = {
    "Shipment": {"OriginDepotID": "Depot.DepotID", "DestinationDepotID": "Depot.DepotID"},
    "Driver": {"HomeDepotID": "Depot.DepotID"},
}


def write(folder: Path) -> dict[str, Any]:
    write_duckdb("freight", folder)
    tables = {table: {"foreignKeys": keys} for table, keys in _KEYS.items()}
    return {"freight": {"type": "duckdb", "path": "freight.duckdb", "tables": tables}}
