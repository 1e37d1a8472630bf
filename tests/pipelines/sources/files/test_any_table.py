"""Whatever is in a file of rows, it is loaded whole or refused in words."""

import io
import json
import zipfile
from datetime import date

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from sense_pipelines.sources.base import Fetched, SourceFile
from sense_pipelines.sources.loading import read
from sense_pipelines.steps.tables.loading import load_table
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.pack.sources import TableSpec, TablesSource
from tests.properties import TEXTS, json_values, mangled, seeded, unless_refused

VALUES = [
    *("1", "007", "-0", "2.5", "1,5", "1.234,50", "1,234", "1e5", "1e400", "9" * 19, "9" * 40, "0." + "1" * 40),
    *("$5", "(3)", "5%", "2031-02-30", "2031-03-04", "0000-01-01", "25/04/2031", "3/4/31", "2031-03-04T25:00"),
    *("2031-03-04 10:00:00+02:00", "9999-12-31T23:59:59-12:00", "10:30", "true", "n/a", "id", "ID", "Total"),
]
CELLS = st.sampled_from(VALUES) | TEXTS
NAMES = st.sampled_from(["id", "ID", "a", "a.b", "a_b", "t_id", "rowid"]) | TEXTS
ROWS = [{"id": 1, "shed": "north", "on": date(2031, 3, 4), "kg": 2.5}, {"id": 2, "shed": "east", "on": None, "kg": 4}]


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("any") / "cached"
    with duckdb.connect(config={"threads": 1}) as database:

        def load(name, content, **declared):
            path.write_bytes(content)
            spec = TablesSource(type="tables", path=".", tables={"t": declared} if declared else {})
            database.execute("DROP SCHEMA IF EXISTS shop CASCADE; CREATE SCHEMA shop")
            with unless_refused():
                for table in read(Fetched("shop", spec, (SourceFile(name, "", path),), (), ()), report := LoadReport()):
                    loaded = load_table(database, "shop", table, spec.tables.get(table.name, TableSpec()))
                    assert loaded.rows == table.rows_read
                    loaded.model_dump_json()
                report.model_dump_json()

        yield load


@st.composite
def delimited_files(draw):
    separator, width = draw(st.sampled_from(",;\t|")), draw(st.integers(1, 3))
    whole = st.lists(CELLS, min_size=width, max_size=width)
    lines = [draw(st.lists(NAMES, min_size=width, max_size=width))]
    lines += draw(st.lists(st.one_of(whole, whole, whole, st.lists(CELLS, max_size=4)), max_size=4))
    quote = draw(st.sampled_from([str, lambda cell: '"' + cell.replace('"', '""') + '"']))
    text = draw(st.sampled_from(["\n", "\r\n", "\r"])).join(separator.join(map(quote, line)) for line in lines)
    return text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])), "surrogatepass")


DECLARED = st.sampled_from([{}, {}]) | st.fixed_dictionaries(
    {},
    optional={
        "types": st.fixed_dictionaries(
            {"id": st.sampled_from(["INTEGER", "DATE", "DECIMAL(4,2)", "INT[]", "NULL", ""])}
        ),
        "dateFormat": st.sampled_from(["%d/%m/%Y", "%Y-%m-%d %H:%M:%S%z", "%Q", "%", "%Y%Y", "'", ""]),
    },
)


@seeded(30)
@given(delimited_files(), DECLARED)
def test_any_delimited_file(load, content, declared):
    load("t.csv", content, **declared)


@seeded(15)
@given(st.lists(st.dictionaries(NAMES, json_values(CELLS), max_size=3), max_size=3), st.sampled_from(["json", "jsonl"]))
def test_any_json_file(load, records, suffix):
    load(f"t.{suffix}", (json.dumps(records) if suffix == "json" else "\n".join(map(json.dumps, records))).encode())


def parquet_file():
    pq.write_table(pa.Table.from_pylist(ROWS), file := io.BytesIO(), compression="none", store_schema=False)
    return file.getvalue()


def workbook_parts():
    book = Workbook()
    for row in [list(ROWS[0]), *(list(row.values()) for row in ROWS)]:
        book.active.append(row)
    book.save(file := io.BytesIO())
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist() if "docProps" not in name}


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


PARTS = workbook_parts()
DAMAGED = st.one_of(
    st.tuples(st.just("t.parquet"), mangled([parquet_file()])),
    st.tuples(st.just("t.xlsx"), mangled([zipped(PARTS)])),
    st.tuples(st.just("t.json"), mangled([json.dumps({"rows": ROWS}, default=str).encode()])),
    st.tuples(st.just("t.csv"), mangled(['id;art\n1;"Säge"\n'.encode(name) for name in ("cp1252", "utf-16")])),
    *(
        st.tuples(st.just("t.xlsx"), mangled([PARTS[name]]).map(lambda part, name=name: zipped(PARTS | {name: part})))
        for name in ("xl/worksheets/sheet1.xml", "xl/workbook.xml")
    ),
)


@seeded(40)
@given(DAMAGED)
def test_any_damaged_file(load, file):
    load(*file)
