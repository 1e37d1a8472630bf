import io
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sense_runtime.errors import SenseError

FILES = {"customer.csv": "id,Email,email,city\n1,a@x.org,b@x.org,Oslo\n", "audit.csv": "broken,file\n1,2,3\n"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.json", '[{"a": 1}, {"a": 2.5, "b": "12"}]'),
        ("t.json", '{\n"count": 2,\n"items": [{"a": 1}, {"a": 2.5, "b": "12"}]}'),
        ("t.jsonl", '{"a": 1}\n\n{"a": 25e-1, "b": "12"}\n'),
        ("t.json", '{"a": 1}\n{\n"a": "2.5", "b": "12"}\n'),
        ("t", '[{"a": 1}, {"a": 2.5, "b": "12"}]'),
    ],
)
def test_json_in_any_shape(read_files, name, content):
    assert read_files("tables", {name: content}) == {"t": [{"a": 1, "b": None}, {"a": 2.5, "b": "12"}]}


def test_one_object_is_one_row(read_files):
    content = r'{"id": 7, "sizes": [1, "Öl"], "since": "2031-04-03", "ok": true, "note": "\ud800"}'
    assert read_files("tables", {"t.json": content})["t"] == [
        {"id": 7, "sizes": '[1, "Öl"]', "since": date(2031, 4, 3), "ok": True, "note": "\ufffd"}
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.jsonl", '{"a": 1}\n{"a": }\n', "t.jsonl, line 2, column 7: not valid JSON"),
        ("t.json", "[1, 2]", "record 1: a record must be an object"),
        ("t.parquet", "PAR1 cut short", "t.parquet cannot be read"),
    ],
)
def test_a_broken_file_is_refused(read_files, name, content, message):
    with pytest.raises(SenseError, match=message):
        read_files("tables", {name: content})


def test_parquet_keeps_its_own_types(read_files):
    rows = [{"zip": "12", "price": Decimal("1.10"), "tags": ["a"], "none": None}]
    pq.write_table(pa.Table.from_pylist(rows), file := io.BytesIO())
    assert read_files("tables", {"t.parquet": file.getvalue()}) == {"t": rows}


def test_files_with_one_stem_get_distinct_names(read_files):
    files = dict.fromkeys(["2030/sales.csv", "2031/Sales.csv", "x/shed.csv", "a.csv", "a.tsv"], "k\nv\n")
    assert list(read_files("tables", files)) == ["2030_sales", "2031_Sales", "shed", "a_csv", "a_tsv"]


def test_an_empty_file_among_others_is_skipped(read_files, report):
    assert list(read_files("tables", {"a.csv": "k\nv\n", "b.json": "[]"})) == ["a"]
    assert [file.file for file in report.skipped] == ["b.json"]


@pytest.mark.parametrize("patterns", [{"exclude": ["AUDIT", "*.email"]}, {"include": ["customer.id", "customer.c?ty"]}])
def test_patterns_select_tables_and_columns(read_files, patterns):
    assert read_files("tables", FILES, **patterns) == {"customer": [{"id": 1, "city": "Oslo"}]}


def test_a_pattern_that_matches_nothing_is_an_error(read_files):
    with pytest.raises(SenseError, match=r"'customer.citty' matches nothing. Did you mean 'customer.city'"):
        read_files("tables", FILES, exclude=["audit", "customer.citty"])
