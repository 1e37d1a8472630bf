"""PostgreSQL Exercises: a club's bookings, and the exercises that read them."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import sqlglot

from benchmarks import data
from benchmarks.business.cases import Case, QuestionSet, files_in
from benchmarks.business.postgres_dump import create_tables
from benchmarks.business.references import connect, run_reference

CREDIT = "PostgreSQL Exercises, Alisdair Owens."
# DuckDB has no to_char for numbers, and cannot select a column that only depends on the grouped key.
UNRUNNABLE = ("fachours3.ex", "rankmembers.ex", "payback.ex", "utilisationpermonth.ex")


def load(folder: Path) -> QuestionSet:
    _write(folder / "club.sqlite")
    cases = []
    with connect(folder) as connection:
        connection.execute("SET integer_division = true")
        for name, path in data.files("pgexercises/questions/").items():
            _, *parts = re.split(r"^\|([A-Z]+)\|\s*$", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
            exercise = dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))
            if "cd." in exercise["QUERY"] and not name.endswith(UNRUNNABLE):
                query = sqlglot.parse_one(exercise["QUERY"].replace("cd.", ""), dialect="postgres")
                ordered = exercise["SORTED"] == "1" and query.args.get("order") is not None
                reference = run_reference(connection, sql := query.sql("duckdb"), ordered)
                text = " ".join(re.sub(r"</?\w+>", "", exercise["QUESTION"]).split())
                cases.append(Case(f"pgexercises-{name.removesuffix('.ex')}", text, (sql,), (reference,)))
    return QuestionSet(files_in(folder), {"club": {"type": "sqlite", "path": "club.sqlite"}}, cases)


def _write(path: Path) -> None:
    dump = data.file("pgexercises/database/clubdata.sql").read_text(encoding="utf-8")
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript(create_tables(dump))
        for table, lines in re.findall(r"^COPY (\w+) [^\n]+\n(.+?)\n\\\.", dump, re.MULTILINE | re.DOTALL):
            rows = [[None if cell == r"\N" else cell for cell in line.split("\t")] for line in lines.split("\n")]
            connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
