import hashlib
import shutil
import subprocess
import sys
from contextlib import closing

import duckdb
import pytest

from sense_runtime.errors import SenseError

SHOP = """
CREATE TABLE Customer (Code INT PRIMARY KEY, name TEXT, email TEXT, loud AS (upper(email)));
COMMENT ON TABLE customer IS 'Who''s buying'; COMMENT ON COLUMN customer.name IS 'As printed';
INSERT INTO customer VALUES (1, 'Ada', 'ada@example.org');
CREATE TABLE orders (number INT, buyer INT, FOREIGN KEY (BUYER) REFERENCES customer (code));
INSERT INTO orders VALUES (7, 1), (8, 1);
CREATE SCHEMA archive; CREATE TABLE archive.orders AS SELECT 3 AS number;
CREATE VIEW contacts AS SELECT email AS address FROM shop.main.customer;
CREATE VIEW callers AS FROM contacts;
CREATE MACRO lookup() AS (SELECT max(email) FROM customer); CREATE VIEW looked_up AS SELECT lookup() AS found;
CREATE VIEW numbers AS SELECT number FROM orders;
"""
VALUES = [
    "170141183460469231731687303715884105727::HUGEINT",
    "18446744073709551615::UBIGINT",
    "12345678901234567890.0123456789::DECIMAL(30,10)",
    "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::UUID",
    "'infinity'::DATE",
    "'2031-04-03 09:30:00.123456789'::TIMESTAMP_NS",
    "'09:30:00+02'::TIMETZ",
    "INTERVAL '14 months 3 days'",
    "'0101'::BIT",
    "true",
    "'{\"a\":  1}'::JSON",
    "[[1, 2], [NULL]]",
    "[1.5, 2]::FLOAT[2]",
    "{'a': 1, 'b': [true]}",
    "MAP {'k': 1}",
]


def write(path, script):
    with closing(duckdb.connect(path)) as database:
        database.execute(script)
    return {"type": "duckdb", "path": str(path)}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return write(tmp_path_factory.mktemp("it's") / "shop.duckdb", SHOP)


def test_tables_and_views_come_with_their_keys_and_comments(shop, load, snapshot):
    loaded = load(**shop)
    views = {"contacts": 1, "callers": 1, "looked_up": 1, "numbers": 2}
    assert {one.name: one.rows for one in loaded.catalog.tables} == {
        "Customer": 1,
        "orders": 2,
        "archive_orders": 1,
    } | views
    customer = loaded.catalog.table("customer")
    assert (customer.primary_key, customer.comment, customer.columns[1].comment) == (
        ("Code",),
        "Who's buying",
        "As printed",
    )
    assert loaded.references("orders") == [(("buyer",), "db.Customer", ("Code",), False)]
    assert loaded.report.notes == []
    assert snapshot(**shop)[0] == loaded.snapshot


def test_an_excluded_column_shows_through_nothing(shop, load):
    loaded = load(**shop, exclude=["customer.email", "archive.*"], include=["c*", "l*", "main.orders"])
    assert loaded.columns() == {"Customer": ["Code", "name"], "orders": ["number", "buyer"]}
    assert [note.split()[0] for note in loaded.report.notes] == [
        "db.Customer.loud",
        "db.callers",
        "db.contacts",
        "db.looked_up",
    ]
    with pytest.raises(SenseError, match=r"Source 'db': the exclude pattern 'customer\.emial' matches nothing"):
        load(**shop, exclude=["customer.emial"])


def test_values_and_types_arrive_unchanged(tmp_path, load, write_pack):
    row = f"SELECT {', '.join(f'{value} AS c{at}' for at, value in enumerate(VALUES))}"
    source = write(tmp_path / "a.db", f"CREATE TABLE one AS {row}; CREATE TABLE vacant AS FROM one LIMIT 0")
    loaded = load(**source)
    shown = "SELECT typeof(COLUMNS(*)), COLUMNS(*)::VARCHAR FROM"
    assert loaded.rows(f"{shown} one") == loaded.rows(f"{shown} ({row})")
    assert loaded.columns()["vacant"] == loaded.columns()["one"]
    assert write_pack(sources={"db": source}).build().manifest.counts.rows == 1


def test_a_view_of_other_files_or_of_a_missing_table_is_left_out(tmp_path, load):
    (tmp_path / "beside.csv").write_text("n\n1\n")
    script = f"""
        CREATE TABLE kept AS SELECT 'b'::ENUM('a', 'b') AS kind;
        CREATE VIEW outside AS FROM '{tmp_path / "beside.csv"}';
        CREATE TABLE gone (n INT); CREATE VIEW broken AS FROM gone; DROP TABLE gone
    """
    loaded = load(**write(tmp_path / "main.duckdb", script))
    assert (loaded.columns(), loaded.rows("FROM kept")) == ({"kept": ["kind"]}, [("b",)])
    assert "db.broken is left out: DuckDB cannot run it here" in loaded.report.notes[0]
    assert loaded.report.notes[1] == "db.outside is left out: DuckDB cannot run it here (it reads other files)."


def test_a_view_that_fails_on_a_row_is_named(tmp_path, load):
    script = "CREATE VIEW bad AS SELECT (CASE WHEN n < 99999 THEN '1' ELSE 'x' END)::INT AS n FROM range(100000) t(n)"
    with pytest.raises(SenseError, match=r"db\.bad cannot be read: .*'x'"):
        load(**write(tmp_path / "a.duckdb", script))


def test_several_files_keep_their_tables_apart_and_a_pinned_one_is_read(tmp_path, load):
    for name in ("north", "south"):
        write(tmp_path / f"{name}.duckdb", "CREATE TABLE stock AS SELECT 1 AS n")
    assert list(load(type="duckdb", path=str(tmp_path)).columns()) == ["north_stock", "south_stock"]
    file = tmp_path / "north.duckdb"
    pinned = load(type="duckdb", url=file.as_uri(), sha256=hashlib.sha256(file.read_bytes()).hexdigest())
    assert pinned.rows("FROM stock") == [(1,)]


def test_a_writer_is_not_copied_under_and_the_log_that_it_leaves_is_read(tmp_path, load, snapshot):
    source = write(tmp_path / "a.duckdb", "CREATE TABLE stock AS SELECT 1 AS n")
    script = "import duckdb, sys; d = duckdb.connect(sys.argv[1]); d.execute('INSERT INTO stock VALUES (2)'); "
    script += "print(); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", script, source["path"]], **pipes) as writer:
        try:
            writer.stdout.readline()
            with pytest.raises(SenseError, match="build again when no program has it open for writing"):
                load(**source)
        finally:
            writer.kill()
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    loaded = load(**source)
    assert loaded.rows("FROM stock") == [(1,), (2,)]
    assert snapshot(**source)[0] == loaded.snapshot
    assert (len(before), {file: file.read_bytes() for file in tmp_path.iterdir()}) == (2, before)


@pytest.mark.parametrize(("size", "message"), [(0, "is not a DuckDB database"), (5000, "cannot be copied")])
def test_a_file_that_is_cut_short_is_named(shop, tmp_path, load, size, message):
    with shutil.copy(shop["path"], tmp_path / "cut.duckdb").open("r+b") as file:
        file.truncate(size)
    with pytest.raises(SenseError, match=rf"cut\.duckdb {message}"):
        load(type="duckdb", path=str(tmp_path / "cut.duckdb"))
