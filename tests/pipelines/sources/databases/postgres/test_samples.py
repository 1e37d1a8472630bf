"""Chinook and Northwind through a role that may only SELECT, and the demo that loads one of them."""

import json
import os
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest
from click.testing import CliRunner

from scripts.demo_postgres import NORTHWIND, loaded_apart, pinned_script
from sense_pipelines.sources.fetch.pinned import Pin
from sense_runtime import open_pack
from sense_runtime.cli import main
from sense_runtime.errors import SenseError
from sense_runtime.pack.dsn import parse_dsn

CHINOOK = Pin(
    "https://raw.githubusercontent.com/lerocha/chinook-database/7f67772503d71ba90f19283c38e93923addb43fa/"
    "ChinookDatabase/DataSources/Chinook_PostgreSql.sql",
    "e3fde5c1a5b51a2a91429a702c9ca6e69ba56e6c7f5e112724d70c3d03db695e",
    {},
)
OWN_TABLES = (
    "SELECT table_schema || '.' || table_name AS name FROM information_schema.tables WHERE table_schema !~ '^pg_|^inf'"
)

real_packs = pytest.mark.skipif(
    not os.environ.get("SENSE_TEST_REAL_PACKS"), reason="downloads public data; set SENSE_TEST_REAL_PACKS=1"
)


@pytest.fixture(autouse=True)
def mirror(monkeypatch):
    monkeypatch.setenv("SENSE_MIRROR", os.environ.get("SENSE_TEST_MIRROR", ""))


def comparable(rows):
    """PostgreSQL's JSON and Sense's differ in the spelling of numbers, of the time of day and of no bytes."""

    def cell(value):
        if isinstance(value, str):
            return "" if value == "\\x" else value.replace("T00:00:00", " 00:00:00")
        return Decimal(repr(value)).normalize() if isinstance(value, int | float) else value

    return sorted(([cell(value) for value in row] for row in rows), key=repr)


@real_packs
@pytest.mark.parametrize(
    ("name", "pin", "counts", "question", "answer"),
    [
        ("chinook_pg", CHINOOK, (11, 15_607), "How many customers are from Brazil?", "5"),
        ("northwind_pg", NORTHWIND, (14, 3_362), "How many orders have the ship country France?", "77"),
    ],
    ids=["chinook", "northwind"],
)
def test_a_sample_arrives_whole_and_answers(create_database, tmp_path, name, pin, counts, question, answer):
    # Chinook's script begins by making a database of its own, and has psql change to it.
    database = create_database(pinned_script(pin).rpartition("\\c chinook;")[2])

    def sense(*arguments):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    sense("init", database.dsn, "--name", name, "--out", str(tmp_path))
    sense("build", str(tmp_path))
    assert sense("ask", name, question).splitlines()[2] == answer
    sizes = []
    with database.as_owner() as server, open_pack(name) as engine:
        for table in (row["name"].removeprefix("public.") for row in server.rows(OWN_TABLES)):
            stored = [json.loads(row["json"]) for row in server.rows(f"SELECT to_json(t)::text AS json FROM {table} t")]
            built = engine.call("sql", {"query": f"SELECT * FROM {table}", "budget": 100_000}).data
            assert comparable(built["rows"]) == comparable([row[key] for key in built["columns"]] for row in stored)
            assert all(list(row) == built["columns"] for row in stored)
            sizes.append(len(stored))
    assert (len(sizes), sum(sizes)) == counts


def test_the_demo_leaves_a_given_database_as_it_was(create_database):
    database = create_database("CREATE TABLE orders AS SELECT 7 AS mine")
    settings, script = parse_dsn(database.owner_url), "DROP TABLE IF EXISTS orders; CREATE TABLE orders (id int)"
    with database.as_owner() as server:
        with pytest.raises(InterruptedError), loaded_apart(settings, script) as schema:
            assert {row["name"] for row in server.rows(OWN_TABLES)} == {"public.orders", f"{schema}.orders"}
            raise InterruptedError
        reader = settings | {"user": "reader", "password": database.password}
        with pytest.raises(SenseError, match="must be able to create a schema"), loaded_apart(reader, script):
            pass
        assert server.rows(OWN_TABLES) == [{"name": "public.orders"}]
        assert server.rows("SELECT * FROM orders") == [{"mine": 7}]


@real_packs
def test_the_demo_answers_from_its_own_schema_of_a_given_database(create_database):
    database = create_database("CREATE TABLE customers AS SELECT 'Germany' AS country")
    command = [sys.executable, "-m", "scripts.demo_postgres"]
    environment = os.environ | {"POSTGRES_URL": database.owner_url}
    done = subprocess.run(command, cwd=Path(__file__).parents[5], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for shown in ("14 tables (3,362 rows)", "count\n11\n", "Rostbratwurst", "Longlife Tofu", "Anne Dodsworth"):
        assert shown in done.stdout
    assert parse_dsn(database.owner_url)["password"] not in done.stdout + done.stderr
