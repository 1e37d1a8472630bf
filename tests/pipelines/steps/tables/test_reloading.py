"""A second run loads only what changed, and gives what a first run would."""

import sqlite3
from contextlib import closing

import duckdb
import pytest

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import map_arrow
from sense_runtime.artifacts.catalog import Catalog
from sense_runtime.errors import SenseError

TABLES = {
    "staff": "SELECT * FROM (VALUES (1, 'Oslo', 50, 'hunter2'), (2, 'Bern', 60, 'sesame1')) t(id, city, pay, password)",
    "sheds": "SELECT * FROM (VALUES (1, 'Oslo'), (2, 'Erasable Quince')) t(id, city)",
    "tools": "SELECT * FROM (VALUES (1, 2, 2, 'Oslo')) t(id, shed_id, staff_id, city)",
}
NEW_SHEDS = "SELECT * FROM (VALUES (1, 'Oslo'), (3, 'Bern')) t(id, city)"


def write(pack, kind, tables):
    (data := pack.folder / "data").mkdir(exist_ok=True)
    with duckdb.connect(data / "shop.duckdb" if kind == "duckdb" else ":memory:") as database:
        for name, query in tables.items():
            if kind == "duckdb":
                database.execute(f"CREATE OR REPLACE TABLE {name} AS {query}; COMMENT ON COLUMN {name}.id IS 'Its id'")
            elif kind == "sqlite":
                with closing(sqlite3.connect(data / "shop.sqlite")) as file:
                    database.sql(query).df().to_sql(name, file, if_exists="replace", index=False)
            else:
                database.sql(query).write_csv(str(data / f"{name}.csv"))


def contents(result):
    catalog = Catalog.model_validate_json((result.folder / layout.CATALOG_FILE).read_bytes())
    with duckdb.connect(result.folder / layout.DATABASE_FILE, read_only=True) as database:
        rows = {table.id: database.sql(f"FROM {table.name}").fetchall() for table in catalog.tables}
        columns = database.sql("SELECT table_name, column_name, data_type, comment FROM duckdb_columns()").fetchall()
    return catalog, rows, sorted(columns, key=str), map_arrow(result.folder / layout.VALUES_FILE), result.record.report


@pytest.fixture
def shop(write_pack):
    def make(kind, tables):
        pack = write_pack(sources={"shop": {"type": kind, "path": "data", "exclude": ["staff.pay"]}})
        write(pack, kind, tables)
        return pack

    return make


@pytest.mark.parametrize("kind", ["tables", "duckdb", "sqlite"])
def test_only_the_changed_table_is_loaded_again(shop, run_steps, kind):
    pack = shop(kind, TABLES)
    first = run_steps(pack, "shop", "tables").output("tables")
    assert [key.table for key in contents(first)[0].table("tools").foreign_keys] == ["shop.sheds", "shop.staff"]

    write(pack, kind, {"sheds": NEW_SHEDS})
    again = run_steps(pack, "shop", "tables").output("tables")
    assert again.record.metadata["copied"] == ["shop.staff", "shop.tools"]
    clean = run_steps(shop(kind, TABLES | {"sheds": NEW_SHEDS}), "shop", "tables").output("tables")
    assert contents(again) == contents(clean)
    assert [key.table for key in contents(again)[0].table("tools").foreign_keys] == ["shop.staff"]
    assert not any(b"Erasable" in file.read_bytes() for file in again.folder.parent.rglob("*.*"))

    write(pack, kind, {"staff": "SELECT 1 AS id, 50 AS salary"})
    with pytest.raises(SenseError, match=r"'staff\.pay' matches nothing"):
        run_steps(pack, "shop", "tables")


def test_nothing_is_copied_under_other_settings_or_from_damaged_files(shop, run_steps):
    pack = shop("tables", TABLES)
    run_steps(pack, "shop", "tables")
    pack.json["sources"]["shop"]["exclude"].append("*.city")
    narrowed = run_steps(pack.write(), "shop", "tables").output("tables")
    assert (narrowed.record.metadata["copied"], len(contents(narrowed)[3])) == ([], 0)

    pack.json["sources"]["more"] = {"type": "tables", "path": "bins.csv"}
    widened = run_steps(pack.write({"bins.csv": "bin\n1\n"}), "shop", "more", "tables").output("tables")
    assert len(widened.record.metadata["copied"]) == 3

    for result in (narrowed, widened):
        (result.folder / layout.DATABASE_FILE).write_bytes(b"damaged")
    repaired = run_steps(pack, "shop", "more", "tables").output("tables")
    assert (repaired.record.metadata["copied"], contents(repaired)[1]["shop.sheds"]) == ([], [(1,), (2,)])
