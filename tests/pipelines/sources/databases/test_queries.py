"""A source's `queries` mean the same for every type of database."""

import sqlite3
from contextlib import closing

import duckdb
import pytest

from sense_runtime import SenseError

SHOP = """
CREATE TABLE team (id INTEGER PRIMARY KEY, title TEXT);
CREATE TABLE staff (id INTEGER PRIMARY KEY, name TEXT, team_id INTEGER REFERENCES team (id), pay INT, password TEXT);
CREATE TABLE desk (number INTEGER PRIMARY KEY, staff_id INTEGER REFERENCES staff (id));
CREATE VIEW wages AS SELECT id, pay AS wage FROM staff;
INSERT INTO team VALUES (1, 'Kilns'), (2, 'Glazes');
INSERT INTO staff VALUES (1, 'Ana', 1, 4321, 'swordfish'), (2, 'Bo', 2, 1234, 'hunter2');
INSERT INTO desk VALUES (5, 1)
"""
JOINED = "SELECT s.name, t.title, s.id, t.id FROM staff s JOIN team t ON t.id = s.team_id WHERE t.title LIKE 'K%'; -- ;"


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgres", "sql"])
def source(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "shop.db"
    if request.param == "postgres":
        return {"type": "postgres", "dsn": request.getfixturevalue("create_database")(SHOP).dsn}
    with closing((duckdb if request.param == "duckdb" else sqlite3).connect(path)) as database:
        (database.execute if request.param == "duckdb" else database.executescript)(SHOP)
    return {"type": request.param} | ({"dsn": f"sqlite:///{path}"} if request.param == "sql" else {"path": str(path)})


def test_only_the_queries_and_what_is_included_are_loaded(load, source):
    loaded = load(**source, queries={"crew": JOINED})
    assert loaded.columns().keys() == {"crew"} and loaded.rows("FROM crew") == [("Ana", "Kilns", 1, 1)]
    part = {"Staff": "SELECT * FROM staff WHERE team_id = 1"}
    loaded = load(**source, queries=part, include=["desk", "staff"], tables={"staff": {"primaryKey": ["id"]}})
    assert loaded.columns() == {"desk": ["number", "staff_id"], "Staff": ["id", "name", "team_id", "pay"]}
    assert loaded.rows("SELECT name FROM staff") == [("Ana",)]
    assert loaded.references("desk") == [(("staff_id",), "db.Staff", ("id",), False)]


def test_nothing_that_is_excluded_or_a_credential_comes_through_a_query(load, source):
    leaking = {
        "renamed": "SELECT pay AS reward FROM staff",
        "filtered": "SELECT name FROM staff WHERE pay > 2000",
        "ranked": "SELECT name, pay FROM staff ORDER BY 2 DESC LIMIT 1",
        "twice": "SELECT *, PAY FROM staff",
        "joined": "SELECT * FROM staff a, staff b",
        "nested": "WITH s AS (SELECT * FROM staff) SELECT max(pay) AS top FROM s",
        "viewed": "SELECT wage FROM wages",
        "counted": "SELECT count(*) AS desks FROM desk",
        "login": "SELECT name, password AS word FROM staff",
    }
    if source["type"] in ("postgres", "duckdb"):
        leaking["packed"] = "SELECT to_json(s) AS everything FROM staff s"
        leaking["relabelled"] = "SELECT d FROM staff AS s (a, b, c, d, e)"
    harmless = {"whole": "SELECT * FROM staff WHERE id > 0", "some": "SELECT name, PAY FROM staff", "crew": JOINED}
    loaded = load(**source, queries=leaking | harmless, exclude=["staff.pay", "desk", "crew.title"])
    columns = loaded.columns()
    assert columns.pop("crew")[:2] == ["name", "id"]
    assert columns == {"whole": ["id", "name", "team_id"], "some": ["name"]}
    assert all(any(f"db.{name} is left out" in line for line in loaded.report.remarks()) for name in leaking)


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT wage FROM staff", "wage"),
        ("DELETE FROM desk", "single SELECT"),
        ("SELECT 1; SELECT 2", "single SELECT"),
    ],
)
def test_a_bad_query_stops_the_build_by_name(load, source, sql, cause):
    with pytest.raises(SenseError, match=f"The query 'bad' cannot be run: .*{cause}"):
        load(**source, queries={"bad": sql})
