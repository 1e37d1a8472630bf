"""BEAVER: the schemas of real warehouses, with no rows, and the tables that each question needs."""

import json
import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import data
from benchmarks.business.cases import files_in
from sense_runtime.artifacts.catalog import quote

CREDIT = "BEAVER, Chen et al. 2024."
DATABASES = ("dw", "csail_stata_nova", "csail_stata_neutron", "keystone", "csail_stata_glance", "csail_stata_cinder")

_SEPARATOR = "#sep#"
# Oracle's and MySQL's own types, which SQLite does not know.
_TYPES = {"varchar2": "varchar", "number": "numeric", "enum": "varchar", "mediumtext": "text"}


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    tables: frozenset[str]
    """In lower case."""


def load(name: str, folder: Path) -> tuple[dict[str, Path], dict[str, Any], list[Question]]:
    tables = [table for table in _json("tables").values() if table["db_id"] == name]
    with closing(sqlite3.connect(folder / f"{name}.sqlite")) as connection:
        connection.executescript(f"BEGIN; {' '.join(map(_create_table, tables))} COMMIT;")
    questions = [
        Question(f"{name}-{number}", entry["question"], frozenset(_bare(one).lower() for one in entry["gold_tables"]))
        for number, entry in enumerate(_json("dw") + _json("nw"))
        if entry["db_id"] == name
    ]
    return files_in(folder), {name: {"type": "sqlite", "path": f"{name}.sqlite"}}, questions


def _create_table(table: dict[str, Any]) -> str:
    kinds = [re.split(r"\W", kind.lower())[0] for kind in table["column_types"]]
    columns = zip(table["column_names_original"], kinds, strict=True)
    parts = [f"{quote(column)} {_TYPES.get(kind, kind)}" for column, kind in columns]
    if primary := table.get("primary_key"):
        parts.append(f"PRIMARY KEY ({', '.join(map(quote, primary))})")
    parts += [
        f"FOREIGN KEY ({quote(key['column_name'])}) "
        f"REFERENCES {quote(_bare(key['referenced_table_name']))} ({quote(key['referenced_column_name'])})"
        for key in table.get("foreign_key", [])
    ]
    return f"CREATE TABLE {quote(table['table_name_original'])} ({', '.join(parts)});"


def _bare(name: str) -> str:
    return name.rpartition(_SEPARATOR)[2]


def _json(part: str) -> Any:
    return json.loads(data.file(f"beaver/dev_{part}.json").read_bytes())
