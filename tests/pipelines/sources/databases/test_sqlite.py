import sqlite3
from contextlib import closing
from datetime import date, datetime

import pytest

from sense_pipelines.sources.databases.sqlite import READER
from sense_runtime.errors import SenseError


@pytest.fixture
def tables(read_files, tmp_path):
    def run(script, **options):
        with closing(sqlite3.connect(tmp_path / "live.db")) as database:
            database.executescript(script)
        return read_files("sqlite", {"live.db": (tmp_path / "live.db").read_bytes()}, **options)

    return run


@pytest.mark.parametrize(
    ("declared", "stored", "values"),
    [
        ("NUMERIC(10,2)", "(1), (2)", [1.0, 2.0]),
        ("NUMERIC", "(1), (0.99)", [1.0, 0.99]),
        ("INTEGER", "(1), (''), (NULL)", [1, None, None]),
        ("INTEGER", "(1), ('one')", ["1", "one"]),
        ("TEXT", "('12'), ('')", ["12", ""]),
        ("TEXT", "(CAST(x'53e46765' AS TEXT))", ["Säge"]),
        ("TEXT", "('2031-04-03')", [date(2031, 4, 3)]),
        ("DATETIME", "('25/04/2031 09:30')", [datetime(2031, 4, 25, 9, 30)]),
        ("BLOB", "(x'00ff'), ('a')", [b"\0\xff", b"a"]),
        ("", "(9100000000000000007), (1)", [9100000000000000007, 1]),
    ],
)
def test_a_column_gets_the_type_that_holds_its_values(tables, declared, stored, values):
    found = [row["v"] for row in tables(f"CREATE TABLE t (v {declared}); INSERT INTO t VALUES {stored}")["t"]]
    assert [(value, type(value)) for value in found] == [(value, type(value)) for value in values]


def test_every_kind_of_table_appears_once(tables, report):
    assert tables("""
        CREATE TABLE empty (id INTEGER PRIMARY KEY AUTOINCREMENT);
        CREATE TABLE "a""b" (k TEXT PRIMARY KEY, twice AS (k || k)) WITHOUT ROWID; INSERT INTO "a""b" VALUES ('x');
        CREATE VIEW seen AS SELECT k FROM "a""b";
        CREATE VIEW broken AS SELECT * FROM gone;
        CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('valve');
        CREATE VIRTUAL TABLE search USING fts5(k, content='seen');
    """) == {"empty": [], 'a"b': [{"k": "x", "twice": "xx"}], "seen": [{"k": "x"}], "notes": [{"body": "valve"}]}
    assert "shop.broken is left out" in report.notes[0]


def test_nothing_derived_from_an_excluded_column_is_loaded(tables):
    script = """
        CREATE TABLE customer (id, email, loud AS (upper(email))); INSERT INTO customer VALUES (1, 'a@x.org');
        CREATE VIEW contacts AS SELECT email AS address FROM customer;
        CREATE VIEW nested AS SELECT * FROM contacts;
        CREATE VIEW ids AS SELECT id FROM customer;
    """
    assert tables(script, exclude=["customer.EMAIL"]) == {"customer": [{"id": 1}], "ids": [{"id": 1}]}


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"id,name\n", "not a SQLite database"), (b"SQLite format 3\0" + b"x" * 200, "cannot be read")],
)
def test_another_kind_of_file_is_refused(read_files, content, message):
    with pytest.raises(SenseError, match=message):
        read_files("sqlite", {"a.db": content})


def test_a_live_database_is_copied_whole_and_repeatably(read_files, tmp_path):
    with closing(sqlite3.connect(tmp_path / "live #1.db")) as live:
        live.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (v); INSERT INTO t VALUES (1)")
        READER.copy(tmp_path / "live #1.db", tmp_path / "first")
    READER.copy(tmp_path / "live #1.db", tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    assert read_files("sqlite", {"a.db": (tmp_path / "first").read_bytes()}) == {"t": [{"v": 1}]}
