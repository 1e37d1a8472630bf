import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import Path

import duckdb
import pytest
from pydantic import TypeAdapter

from sense_pipelines.sources.base import Fetched, SourceFile
from sense_pipelines.steps.tables import build as step
from sense_pipelines.steps.tables.build import build_tables
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.catalog import Catalog
from sense_runtime.artifacts.phrases import PhraseIndex
from sense_runtime.artifacts.report import LoadReport, TableLoad
from sense_runtime.errors import SenseError
from sense_runtime.pack.sources import AnySource

CUSTOMERS = "id,first_name,last_name,city,manager_id\n1,Ada,Fern,Oslo,\n2,Bo,Dock,Bern,1\n3,Cy,Moss,Oslo,1\n"
ORDERS = "OrderId,BillingCustomerId,buyer,qty,day\n10,1,2,1,03/04/2031\n11,1,3,2,05/06/2031\n"


@dataclass
class Built:
    out: Path
    report: LoadReport

    @property
    def catalog(self):
        return Catalog.model_validate_json((self.out / layout.CATALOG_FILE).read_bytes())

    def sql(self, query):
        with duckdb.connect(self.out / layout.DATABASE_FILE, read_only=True) as database:
            return database.execute(query).fetchall()

    def links(self, table):
        return {
            (*key.columns, key.table, *key.references, key.inferred) for key in self.catalog.table(table).foreign_keys
        }


@pytest.fixture
def source(tmp_path):
    """A source of CSV files, or of the SQLite database that a script makes."""

    def make(name, content, **options):
        is_sqlite = isinstance(content, str)
        files = []
        for table, text in ({"db": content} if is_sqlite else content).items():
            path = tmp_path / f"{name}{len(files)}"
            if is_sqlite:
                with closing(sqlite3.connect(path)) as database:
                    database.executescript(text)
            else:
                path.write_bytes(text.encode())
            files.append(SourceFile(f"{table}.csv", "", path))
        written = {"type": "sqlite" if is_sqlite else "tables", "path": ".", **options}
        spec = TypeAdapter(AnySource).validate_python(written)
        return Fetched(name, spec, tuple(files), tuple(spec.include), tuple(spec.exclude))

    return make


@pytest.fixture
def build(tmp_path):
    def run(*sources):
        built = Built(tmp_path / "out", LoadReport())
        built.out.mkdir()
        build_tables(sources, built.out, built.report)
        return built

    return run


def test_no_sources_still_make_all_three_files(build):
    built = build()
    assert {file.name for file in built.out.iterdir()} == {
        layout.DATABASE_FILE,
        layout.CATALOG_FILE,
        layout.VALUES_FILE,
    }
    assert (built.catalog.tables, len(PhraseIndex(built.out / layout.VALUES_FILE))) == ((), 0)


def test_columns_are_profiled_and_values_indexed(build, source):
    built = build(source("shop", {"customers": CUSTOMERS}))
    key, *_, city, manager = built.catalog.table("customers").columns
    assert (key.type, key.minimum, key.maximum, key.distinct, manager.nulls) == ("BIGINT", "1", "3", 3, 1)
    assert city.examples == ("Oslo", "Bern")
    values = PhraseIndex(built.out / layout.VALUES_FILE)
    assert values.lookup("oslo") == [{"value": "Oslo", "table": "shop.customers", "column": "city", "count": 2}]
    assert built.report.tables == [TableLoad(table="shop.customers", rows_read=3, rows_loaded=3)]


def test_rows_of_many_batches_keep_their_order(build, source):
    built = build(source("shop", {"t": "n\n" + "".join(f"{n}\n" for n in range(70_000)), "none": "a,b\n"}))
    assert built.sql("SELECT count(*) FROM shop.t WHERE n = rowid") == [(70_000,)]
    assert built.sql("SELECT a, b FROM none") == []


def test_a_build_that_runs_out_of_memory_is_tried_again_with_more(build, source, monkeypatch):
    monkeypatch.setitem(step._LOW_MEMORY, "memory_limit", "2MB")
    rows = "".join(f"{n},shed {n}\n" for n in range(20_000))
    built = build(source("shop", {"t": "Sheds\nn,name\n" + rows}))
    assert built.sql("SELECT count(DISTINCT name) FROM t") == [(20_000,)]
    assert (
        str(built.report.row_counts()["shop.t"]) == "20,001 rows read, 20,000 loaded, 1 left out (above the header: 1)"
    )


def test_a_bare_name_works_while_it_is_unique(build, source):
    built = build(
        source("main", {"own": "a\nx\n", "twin": "a\ny\n"}), source("b-2", {"Twin": "a\nz\n", "far": "a\nw\n"})
    )
    assert built.sql('SELECT * FROM own, main.twin, "b-2".twin, far') == [("x", "y", "z", "w")]
    assert built.sql("SELECT view_name FROM duckdb_views() WHERE NOT internal") == [("far",)]


def test_any_name_or_comment_stays_text(build, source):
    name, comment = "O'Neil\"; --.x", "It's; DROP TABLE x --"
    files = {name: 'select,a b,A B,"q""; --",value\n1,x,y,z,w\n'}
    built = build(source("shop", files, tables={name: {"comment": comment, "types": {'q"; --': "text"}}}))
    assert built.sql('SELECT "select", "a b", "A B_2", "q""; --" FROM "O\'Neil""; --.x"') == [(1, "x", "y", "z")]
    assert built.sql("SELECT comment FROM duckdb_tables()") == [(comment,)]


def test_the_build_holds_no_excluded_value_and_no_path(build, source, tmp_path):
    built = build(source("shop", {"customers": CUSTOMERS + "Moss left in May\n"}, exclude=["customers.last_name"]))
    stored = b"".join(file.read_bytes() for file in built.out.iterdir()) + built.report.model_dump_json().encode()
    assert b"Bern" in stored
    assert b"Moss" not in stored
    assert str(tmp_path).encode() not in stored


def test_keys_are_inferred_from_names_and_values(build, source):
    strays = "id,customer_id\n1,7\n2,8\n"
    built = build(source("shop", {"customers": CUSTOMERS, "orders": ORDERS, "strays": strays}))
    assert [table.primary_key for table in built.catalog.tables] == [("id",), ("OrderId",), ("id",)]
    assert built.links("orders") == {("BillingCustomerId", "shop.customers", "id", True)}
    assert built.links("customers") == {("manager_id", "shop.customers", "id", True)}
    assert built.links("strays") == set()


def test_a_key_that_was_exported_with_a_point_is_still_a_key(build, source):
    built = build(source("shop", {"customers": CUSTOMERS, "calls": "id,customer_id\n1,2.0\n2,\n3,3.0\n"}))
    assert built.links("calls") == {("customer_id", "shop.customers", "id", True)}


def test_labels(build, source):
    files = {"customers": CUSTOMERS, "orders": ORDERS, "sheds": "id,city,ShedName\n1,Oslo,North\n"}
    labels = [table.label for table in build(source("shop", files)).catalog.tables]
    assert labels == [("first_name", "last_name"), (), ("ShedName",)]


def test_declarations_are_honoured(build, source):
    spec = {"primaryKey": ["buyer"], "foreignKeys": {"BUYER": "crm.customers.ID"}, "dateFormat": "%d/%m/%Y"}
    types = {"zip": "VARCHAR", "n": "integer", "price": "DECIMAL(9,3)", "code": "INT"}
    files = {"orders": ORDERS, "t": "zip;n;price;code\n1.50;1.234;1,234;007\nn/a;n/a;n/a;n/a\n"}
    built = build(
        source("shop", files, tables={"Orders": spec, "t": {"types": types}}), source("crm", {"customers": CUSTOMERS})
    )
    assert built.catalog.table("orders").primary_key == ("buyer",)
    assert ("buyer", "crm.customers", "id", False) in built.links("orders")
    assert built.sql("SELECT min(day) FROM orders") == [(date(2031, 4, 3),)]
    assert built.sql("FROM t") == [("1.50", 1234, Decimal("1.234"), 7), ("n/a", None, None, None)]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"order": {}}, "Did you mean 'orders'"),
        ({"orders": {"primaryKey": ["buyr"]}}, "Did you mean 'buyer'"),
        ({"orders": {"primaryKey": ["BillingCustomerId"]}}, "not unique: '1' is in 2 rows"),
        ({"customers": {"primaryKey": ["manager_id"]}}, "is empty in 1 row"),
        ({"orders": {"foreignKeys": {"buyer": "customer.id"}}}, "Did you mean 'customers.id'"),
        ({"orders": {"types": {"qty": "INTEGR"}}}, "Did you mean 'INTEGER'"),
        ({"orders": {"types": {"qty": "INT) AS a, (SELECT 1"}}}, "is not a DuckDB type"),
        ({"orders": {"types": {"day": "DATE"}}}, "'03/04/2031'.*dateFormat"),
        ({"customers": {"types": {"city": "INT"}}}, "cannot hold its value 'Oslo'"),
        ({"weights": {"types": {"kg": "INT"}}}, "cannot hold its value '2.6'"),
    ],
)
def test_a_wrong_declaration_is_explained(build, source, tables, message):
    with pytest.raises(SenseError, match=message):
        build(source("shop", {"customers": CUSTOMERS, "orders": ORDERS, "weights": "kg\n2.6\n"}, tables=tables))


def test_sqlite_keys_are_resolved_to_what_was_loaded(build, source):
    script = """
        CREATE TABLE Shed (Row INT, Bay INT, PRIMARY KEY (Bay, Row));
        CREATE TABLE Maker (Id INTEGER PRIMARY KEY);
        CREATE TABLE tool (r, b, m REFERENCES MAKER (ID), lost REFERENCES gone (id),
                           FOREIGN KEY (B, R) REFERENCES shed);
    """
    built = build(source("shop", script))
    assert built.links("tool") == {("m", "shop.Maker", "Id", False), ("b", "r", "shop.Shed", "Bay", "Row", False)}
    assert "dropped the foreign key on lost" in built.report.notes[0]
