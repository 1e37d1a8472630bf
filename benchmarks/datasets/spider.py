"""Spider's databases and questions, with the reference results that SQLite gives."""

import json
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks import data
from benchmarks.metrics.execution import Reference, is_ordered
from sense_runtime.artifacts.catalog import quote

CREDIT = "Spider, Yu et al. 2018, from the copy of Gan et al. 2021 (CC BY-SA 4.0)."


@dataclass(frozen=True)
class Question:
    id: str
    database: str
    text: str
    sql: str


@dataclass(frozen=True)
class Database:
    name: str
    path: Path
    tables: frozenset[str]
    """In lower case."""
    rows: int
    questions: tuple[Question, ...]

    def reference(self, question: Question) -> Reference | None:
        """None where SQLite cannot run the reference query."""
        with closing(connect(self.path)) as connection:
            try:
                cursor = connection.execute(question.sql)
                return Reference(cursor.fetchall(), len(cursor.description), is_ordered(question.sql))
            except sqlite3.Error:
                return None


@cache
def databases() -> tuple[Database, ...]:
    """By name. Questions whose database is not pinned are left out."""
    questions: dict[str, list[Question]] = {}
    for number, case in enumerate(json.loads(data.file("spider/train_spider.json").read_bytes())):
        name = case["db_id"]
        questions.setdefault(name, []).append(Question(f"{name}-{number}", name, case["SpiderQuestion"], case["query"]))
    paths = {file.removesuffix(".sqlite"): path for file, path in data.files("spider/database/").items()}
    return tuple(_database(name, path, questions.get(name, [])) for name, path in sorted(paths.items()))


def pack_parts(chosen: Iterable[Database]) -> tuple[dict[str, str | Path], dict[str, Any]]:
    """A pack's files and sources, with a source for each database."""
    paths = {database.name: database.path for database in chosen}
    return (
        {f"{name}.sqlite": path for name, path in paths.items()},
        {name: {"type": "sqlite", "path": f"{name}.sqlite"} for name in paths},
    )


def _database(name: str, path: Path, questions: list[Question]) -> Database:
    with closing(connect(path)) as connection:
        listed = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'")
        tables = [table for (table,) in listed]
        rows = sum(connection.execute(f"SELECT count(*) FROM {quote(table)}").fetchone()[0] for table in tables)
    return Database(name, path, frozenset(map(str.lower, tables)), rows, tuple(questions))


def connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)
    # A few databases hold text that is not UTF-8.
    connection.text_factory = lambda raw: raw.decode(errors="replace")
    return connection
