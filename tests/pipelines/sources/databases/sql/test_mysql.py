import json
import os
import re
import sqlite3
from contextlib import closing, contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import pytest

from scripts import mysql_server
from sense_pipelines.progress import LoggedProgress
from sense_pipelines.sources.fetch.snapshot import take_snapshot
from sense_runtime import SenseError, open_pack
from sense_runtime.artifacts.layout import DATABASE_FILE
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.engine.pack import leased_build
from sense_runtime.pack.loading import load_pack

# The declared type, two values as SQL, and then the type and the two values in the build.
VALUES = [
    ("tinyint unsigned", "255", "0", "SMALLINT", 255, 0),
    ("tinyint(1)", "1", "-2", "TINYINT", 1, -2),
    ("int(6) unsigned zerofill", "4294967295", "42", "BIGINT", 4294967295, 42),
    ("bigint", "-9223372036854775808", "NULL", "BIGINT", -(2**63), None),
    ("bigint unsigned", "18446744073709551615", "1", "UBIGINT", 2**64 - 1, 1),
    ("decimal(10,2)", "-12345678.90", "0.01", "DECIMAL(10,2)", Decimal("-12345678.90"), Decimal("0.01")),
    ("decimal(65,30)", "123456789012345678.25", "0", "DECIMAL(38,2)", Decimal("123456789012345678.25"), 0),
    ("decimal(50,0)", "1" * 50, "2", "VARCHAR", "1" * 50, "2"),
    ("float", "16777215", "0.5", "FLOAT", 16777215.0, 0.5),
    ("double", "0.1234567890123456", "1e300", "DOUBLE", 0.1234567890123456, 1e300),
    ("bit(10)", "b'1000000001'", "0", "BIGINT", 513, 0),
    ("year", "2024", "NULL", "SMALLINT", 2024, None),
    ("date", "'2024-02-29'", "'0000-00-00'", "DATE", date(2024, 2, 29), None),
    ("date", "'2024-02-00'", "'2024-02-01'", "VARCHAR", "2024-02-00", "2024-02-01"),
    ("datetime(6)", "'9999-12-31 23:59:59.999999'", "'0000-00-00'", "TIMESTAMP", datetime.max, None),
    ("time(3)", "'23:59:59.5'", "'00:00'", "TIME", time(23, 59, 59, 500000), time()),
    ("time", "'-838:59:59'", "'25:00'", "INTERVAL", -timedelta(hours=838, seconds=3599), timedelta(hours=25)),
    ("enum('small','it''s 2')", "'it''s 2'", "1", "VARCHAR", "it's 2", "small"),
    ("set('a','b')", "'b,a'", "''", "VARCHAR", "a,b", ""),
    ("json", """'{"a": [1, "é😀"]}'""", "'null'", "VARCHAR", '{"a": [1, "é😀"]}', "null"),
    ("varchar(9) character set latin1", "'café'", "'007'", "VARCHAR", "café", "007"),
    ("varchar(9) collate utf8mb4_bin", "'😀'", "''", "VARCHAR", "😀", ""),
    ("varbinary(9)", "x'00ff'", "'ab'", "BLOB", b"\0\xff", b"ab"),
    ("blob", "NULL", "NULL", "BLOB", None, None),
    ("point", "POINT(1, 2.5)", "NULL", "VARCHAR", "POINT(1 2.5)", None),
]
STAFF = """
CREATE TABLE team (region char(2), number int, name text, PRIMARY KEY (number, region)) COMMENT 'Who works together';
CREATE TABLE staff (id int PRIMARY KEY, region char(2), team int, pay int COMMENT 'In euros', `100% a:b` int,
    yearly int AS (pay * 12), CONSTRAINT in_team FOREIGN KEY (team, region) REFERENCES team (number, region));
INSERT INTO team VALUES ('EU', 1, 'Kilns');
INSERT INTO staff (id, region, team, pay) VALUES (1, 'EU', 1, 4321), (2, 'EU', 1, 1234);
CREATE VIEW costs AS SELECT sum(pay) AS cost FROM staff;
CREATE VIEW heads AS SELECT count(id) AS heads FROM staff
"""


def test_every_type_arrives_exactly(create_shop, load):
    declared = ", ".join(f"c{at} {one[0]}" for at, one in enumerate(VALUES))
    first, second = (", ".join(one[side] for one in VALUES) for side in (1, 2))
    shop = create_shop(
        f"SET sql_mode = ''; CREATE TABLE t (id int PRIMARY KEY, {declared}, at timestamp(3) NULL);"
        f"INSERT INTO t VALUES (1, {first}, '2024-06-01 12:00:00.25'), (2, {second}, '0000-00-00')"
    )
    loaded = load(**shop.source)
    types = [column.type for column in loaded.catalog.table("t").columns]
    found = zip(types[1:-1], *loaded.rows('SELECT * EXCLUDE (id, "at") FROM t ORDER BY id'), strict=True)
    assert list(found) == [one[3:] for one in VALUES]
    assert loaded.rows('SELECT "at"::VARCHAR FROM t ORDER BY id') == [("2024-06-01 06:30:00.25+00",), (None,)]
    assert sum("has NULL for 1 zero date." in note for note in loaded.report.notes) == 3
    assert sum("stays text" in note for note in loaded.report.notes) == 2


def test_keys_comments_and_views_need_only_select(create_shop, load):
    loaded = load(**create_shop(STAFF).source)
    assert loaded.catalog.table("team").primary_key == ("number", "region")
    assert loaded.catalog.table("team").comment == "Who works together"
    assert loaded.references("staff") == [(("team", "region"), "db.team", ("number", "region"), False)]
    assert [column.comment for column in loaded.catalog.table("staff").columns] == ["", "", "", "In euros", "", ""]
    assert loaded.rows("FROM costs") == [(5555,)] and loaded.report.notes == []


def test_a_view_stays_out_unless_it_is_seen_not_to_read_what_is_excluded(create_shop, load):
    shop = create_shop(STAFF)
    kept = {"staff": ["id", "region", "team", "100% a:b"], "team": ["region", "number", "name"]}
    assert load(**shop.source, exclude=["staff.pay"]).columns() == kept
    shop.run("GRANT SHOW VIEW ON * TO reader")
    assert load(**shop.source, exclude=["staff.pay"]).columns() == kept | {"heads": ["heads"]}


def test_a_broken_view_is_left_out_by_name(create_shop, load):
    shop = create_shop(f"{STAFF}; ALTER TABLE staff DROP yearly, DROP pay")
    assert load(**shop.source).report.notes == ["db.costs is left out: it is a view that the server cannot run."]


def test_a_grant_on_some_columns_gives_those(create_shop, load):
    shop = create_shop(STAFF, "GRANT SELECT (id, team) ON staff TO reader")
    assert load(**shop.source).columns() == {"staff": ["id", "team"]}


def test_all_tables_are_of_one_moment_and_the_same_rows_give_the_same_files(create_shop, load):
    shop = create_shop(
        "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (n int, j json); CREATE TABLE c (n int) ENGINE MyISAM;"
        "INSERT INTO a VALUES (1); INSERT INTO b VALUES (10, '1'), (9, '2')"
    )

    class Writing(LoggedProgress):
        @contextmanager
        def task(self, *arguments):
            yield lambda rows: shop.run("DELETE FROM b")

    loaded = load(Writing(print), **shop.source)
    assert loaded.rows("SELECT n FROM b") == [(9,), (10,)]
    assert [note.partition(",")[0] for note in loaded.report.notes] == ["db.c is stored by MyISAM"]
    shop.run("INSERT INTO b VALUES (9, '2'), (10, '1')")
    assert load(**shop.source).snapshot == loaded.snapshot


def test_a_querys_columns_have_types_even_with_no_rows(create_shop, load):
    select = (
        "SELECT id, pay / 4 AS part, DATE '2024-01-02' AS day, '5% :a' AS text, x'ff' AS raw FROM staff WHERE id = "
    )
    loaded = load(**create_shop(STAFF).source, queries={"one": f"{select} 1;", "none": f"{select} 0"})
    assert loaded.rows("FROM one") == [(1, Decimal("1080.25"), date(2024, 1, 2), "5% :a", b"\xff")]
    assert [one.type[:7] for one in loaded.catalog.table("none").columns][:4] == [
        "BIGINT",
        "DECIMAL",
        "DATE",
        "VARCHAR",
    ]


def test_errors_name_their_cause_and_never_the_password(create_shop, snapshot, monkeypatch):
    shop = create_shop(STAFF)
    for dsn, keys, cause in [
        (f"mysql://reader:wr@ng/hunter2@{shop.place}", {}, "Cannot connect: Access denied for user 'reader'"),
        (f"mysql://reader:hunter2@{shop.place}?ssl-mode=on", {}, "ssl-mode"),
        (shop.owner_url.rpartition("/")[0], {}, "names no database"),
        (shop.owner_url, {"schemas": ["shopp"]}, "no schema 'shopp'"),
        (shop.owner_url, {"queries": {"q": "SELECT wage FROM staff"}}, "The query 'q' cannot be run: Unknown column"),
    ]:
        monkeypatch.setenv("URL", dsn)
        with pytest.raises(SenseError, match=cause) as raised:
            snapshot(type="sql", dsn="${URL}", **keys)
        assert "hunter2" not in str(raised.value)


@pytest.mark.skipif(
    not os.environ.get("SENSE_TEST_REAL_PACKS"), reason="downloads public data; set SENSE_TEST_REAL_PACKS=1"
)
@pytest.mark.parametrize("create_shop", ["mariadb"], indirect=True)
def test_chinook_arrives_with_every_cell_and_key(create_shop, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("SENSE_MIRROR", os.environ.get("SENSE_TEST_MIRROR", ""))
    pack = load_pack(Path(__file__).parents[5] / "packs/chinook/pack.json")
    (file,) = take_snapshot("store", pack, LoadReport(), LoggedProgress(print)).fetched("store", None).files
    with closing(sqlite3.connect(f"{file.path.as_uri()}?immutable=1", uri=True)) as original:
        created = dict(original.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'"))
        rows = {name: sorted(original.execute(f"SELECT * FROM {name}")) for name in created}
        keys = 'SELECT name, "from", "table", "to" FROM sqlite_master, pragma_foreign_key_list(name)'
        foreign = set(original.execute(keys))
        keys = "SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk"
        primary = {table: tuple(name for (name,) in original.execute(keys, (table,))) for table in created}
    shop = create_shop("SET foreign_key_checks = 0;" + re.sub(r"[][]", "`", ";".join(created.values())))
    with mysql_server.connect(shop.owner_url) as connection, connection.cursor() as cursor:
        cursor.execute("SET foreign_key_checks = 0")
        for name, values in rows.items():
            cursor.executemany(f"INSERT INTO {name} VALUES ({', '.join(['%s'] * len(values[0]))})", values)

    url = shop.source["dsn"].replace("${MYSQL_READER}", os.environ["MYSQL_READER"].replace("%", "%25"))
    written = cli("init", url, "--name", name := f"chinook_{shop.kind}", "--out", tmp_path, "--json")
    text = (tmp_path / "pack.json").read_text()
    assert "hunter2" not in text
    monkeypatch.setenv(*written["variables"], os.environ["MYSQL_READER"])
    quick = {"embedder": {"provider": "hash"}, "expectations": {}}
    (tmp_path / "pack.json").write_text(json.dumps(json.loads(text) | quick))
    cli("build", tmp_path)

    with open_pack(name) as engine, leased_build(engine) as build:
        assert engine.call("nl2sql", {"question": "How many customers are from Brazil?"}).data["rows"] == [[5]]
        tables = build.stores.catalog.tables
        with duckdb.connect(build.folder / "tables" / DATABASE_FILE, read_only=True) as database:
            arrived = {table.name: sorted(database.execute(f"FROM {table.name}").fetchall()) for table in tables}
    as_sqlite = {Decimal: float, datetime: str}
    for table, found in arrived.items():
        assert [tuple(as_sqlite.get(type(cell), lambda same: same)(cell) for cell in row) for row in found] == rows[
            table
        ]
    assert (len(arrived), sum(map(len, arrived.values())), len(foreign)) == (11, 15_607, 11)
    assert {table.name: table.primary_key for table in tables} == primary
    declared = [(table, key) for table in tables for key in table.foreign_keys if not key.inferred]
    assert {
        (table.name, *key.columns, key.table.partition(".")[2], *key.references) for table, key in declared
    } == foreign
