"""The path that every other SQLAlchemy dialect takes, run on SQLite, and on values as other drivers give them."""

import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import UUID

import duckdb
import pyarrow as pa
import pytest

from sense_pipelines.sources.databases.conversion import conversion
from sense_pipelines.sources.databases.sql.values import ColumnEncoder
from sense_runtime import SenseError

SHOP = """
CREATE TABLE Maker (id INTEGER PRIMARY KEY, name TEXT, since DATE, active BOOLEAN);
CREATE TABLE part (code TEXT, maker INTEGER REFERENCES maker (id), price NUMERIC(10, 2), weight INTEGER, odd);
CREATE VIEW cheap AS SELECT code FROM part WHERE price < 5;
CREATE VIEW codes AS SELECT code FROM part;
INSERT INTO Maker VALUES (1, 'Pennock', '2020-01-02', 1);
INSERT INTO part VALUES ('007', 1, 2.5, 1, 'a'), ('008', 1, 10, 1.5, 2);
"""


@pytest.fixture
def dsn(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop@home.db")) as database:
        database.executescript(SHOP)
    return f"sqlite:///{tmp_path}/shop@home.db"


def test_tables_arrive_with_their_keys_and_with_types_that_fit(load, dsn):
    loaded = load(type="sql", dsn=dsn)
    assert loaded.rows("FROM Maker") == [(1, "Pennock", date(2020, 1, 2), True)]
    assert loaded.rows("FROM part") == [("007", 1, Decimal("2.50"), 1, "a"), ("008", 1, 10, 1.5, "2")]
    assert loaded.references("part") == [(("maker",), "db.Maker", ("id",), False)]
    assert load(type="sql", dsn=dsn, exclude=["part.price"]).columns().keys() == {"Maker", "part", "codes"}


def test_a_relative_file_is_found_from_the_pack_and_a_missing_one_is_not_made(make_pack, write_pack, dsn, tmp_path):
    source = {"db": {"type": "sql", "dsn": "sqlite:///shop.db"}}
    engine = make_pack({"shop.db": (tmp_path / "shop@home.db").read_bytes()}, sources=source)
    assert engine.call("sql", {"query": "SELECT count(*) FROM part"}).data["rows"] == [[2]]
    with pytest.raises(SenseError, match="There is no file"):
        (pack := write_pack(sources=source)).release()
    assert not (pack.folder / "shop.db").exists()


def test_a_postgresql_url_needs_no_other_driver(load, create_database):
    database = create_database("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (7)")
    assert load(type="sql", dsn=database.dsn.replace("://", "+psycopg2://")).rows("FROM t") == [(7,)]


@pytest.mark.parametrize(
    ("dsn", "cause"),
    [
        ("mysql://ana:hunter2@127.0.0.1/shop", "holds a password"),
        ("mysql://127.0.0.1/shop?user=ana&password=hunter2", "holds a password"),
        ("mssql+pyodbc:///?odbc_connect=DSN%3Dshop%3BPWD%3Dhunter2", "holds a password"),
        ("host=127.0.0.1 password=hunter2", "must be a SQLAlchemy URL"),
        ("duckdb:///shop.duckdb", 'write "type": "duckdb"'),
        ("nosuchbase://127.0.0.1/shop", "Install its SQLAlchemy dialect"),
    ],
)
def test_a_dsn_that_cannot_work_is_refused(snapshot, dsn, cause):
    with pytest.raises(SenseError, match=cause) as raised:
        snapshot(type="sql", dsn=dsn)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("declared", "values", "kind", "printed"),
    [
        ("", [None, True, False], "BOOLEAN", [None, "true", "false"]),
        ("BOOLEAN", [1, 2], "BIGINT", ["1", "2"]),
        ("", [1, 0.25, 1e300], "DOUBLE", ["1.0", "0.25", "1e+300"]),
        ("BIGINT", [Decimal("1E+30"), 1], "DECIMAL(38,0)", [str(10**30), "1"]),
        ("DECIMAL(4,1)", [Decimal("0.25")], "DECIMAL(38,2)", ["0.25"]),
        ("DATE", [datetime(2024, 1, 2, 3, 4)], "TIMESTAMP", ["2024-01-02 03:04:00"]),
        ("TIMESTAMP", [datetime(2024, 1, 2, tzinfo=UTC)], "TIMESTAMP WITH TIME ZONE", ["2024-01-02 00:00:00+00"]),
        ("TIMESTAMP", ["2024-01-02 03:04:05.123456789"], "VARCHAR", ["2024-01-02 03:04:05.123456789"]),
        ("", [-timedelta(days=2, microseconds=5)], "INTERVAL", ["-48:00:00.000005"]),
        ("", [UUID(int=1)], "UUID", [str(UUID(int=1))]),
        ("", [{"a": [Decimal(1), "é"]}], "VARCHAR", ['{"a": ["1", "é"]}']),
    ],
)
def test_a_drivers_values_get_a_type_that_loses_nothing(declared, values, kind, printed):
    text = (encoder := ColumnEncoder(declared)).encode(values).cast(pa.large_string())
    with duckdb.connect() as database:
        database.execute("SET TimeZone = 'UTC'")
        rows = database.from_arrow(pa.table({"c": text}))
        typed = rows.project(f"{conversion(rows, 'c', encoder.types).expression} AS c")
        assert (str(typed.types[0]), [cell for (cell,) in typed.project("c::VARCHAR").fetchall()]) == (kind, printed)
