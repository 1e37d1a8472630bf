"""One pack of awkward table files, through a whole build."""

import json

import pytest

from sense_pipelines.cli.build import summary
from sense_pipelines.defs.assets import metadata
from sense_runtime import open_pack

FILES = {
    "people/1.json": json.dumps({"id": "a", "name": "Ada Fern", "orders": [{"productId": 1}, {"productId": 2}]}),
    "people/2.json": json.dumps({"id": "b", "name": "Bo Dock", "orders": [{"productId": 2}]}),
    "stock/products.csv": "Stock report,,\nid,name,maker\n1,Rake,Zorblat\n2,Fork,Quimby\nExported 2 rows\n",
    "stock/Order.csv": 'id,product id,select,select,"a ""b"""\n7,1,x,y,z\n',
    "notes.jsonl": '{"text": "The rake is blunt."}\n{"text": ""}\n',
    "facts.csv": "subject,relation,object\nRake,NEEDS,Oil\nRake,NEEDS,Oil\nFork,NEEDS,\nFork,COSTS,4\n",
}
SOURCES = {
    "customers": {"type": "tables", "path": "people"},
    "stock": {"type": "tables", "path": "stock", "exclude": ["products.maker"]},
    "notes": {"type": "records", "path": "notes.jsonl"},
    "facts": {"type": "triples", "path": "facts.csv", "exclude": ["COSTS"]},
}
ACCOUNTS = [
    "In all: 16 rows read, 11 loaded, 5 left out",
    "stock.products: 4 rows read, 2 loaded, 2 left out",
    "notes: 2 rows read, 1 loaded, 1 left out",
    "facts: 4 rows read, 2 loaded, 2 left out",
    "1 repeated triple",
]


@pytest.fixture(scope="module")
def built(write_pack):
    return write_pack(FILES, sources=SOURCES).build()


@pytest.fixture(scope="module")
def shop(built):
    with open_pack(built.manifest.pack.name) as engine:
        yield engine


def test_every_row_is_accounted_for_in_the_command_in_dagster_and_in_describe(built, shop):
    in_dagster = metadata.build(built.manifest)["load report"].value.replace("\\", "")
    for text in (summary(built), in_dagster, shop.call("describe").text):
        assert [line for line in ACCOUNTS if line not in text] == []


def test_a_source_and_a_table_say_where_their_rows_went(shop):
    assert shop.call("describe", {"source": "facts"}).data["rows"] == [
        {"part": "facts", "read": 4, "loaded": 2, "left_out": {"an excluded relation": 1, "an empty part": 1}}
    ]
    assert "2 left out (above the header: 1, a closing line: 1)" in shop.call("describe", {"table": "products"}).text


def test_a_nested_list_joins_its_parent_and_another_source(shop):
    found = shop.call("knowledge_graph", {"start": "Fork", "relations": ["ORDERS"]})
    assert sorted(found.data["answers"]) == ["Ada Fern", "Bo Dock"]


def test_awkward_names_are_reachable_from_sql_and_the_graph(shop):
    query = 'SELECT "select", select_2, "a ""b""" FROM "Order" WHERE "product id" = 1'
    assert shop.call("sql", {"query": query}).data["rows"] == [["x", "y", "z"]]
    assert shop.call("knowledge_graph", {"start": "Rake", "relations": ["~PRODUCT"]}).data["answers"] == ["Order 7"]


def test_an_excluded_value_is_in_no_file_of_the_build(built, sense_home):
    folder = sense_home / "packs" / built.manifest.pack.name / "builds" / built.manifest.id
    stored = b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file()).lower()
    assert (b"fork" in stored, b"zorblat" in stored) == (True, False)


def test_a_key_between_unlike_types_only_drops_its_edges(write_pack, run_steps):
    files = {"d/sheds.csv": "id,name\n1,North\n", "d/tools.csv": "id,name,bought\n1,Rake,2031-01-05\n"}
    keys = {"sheds": {"primaryKey": ["id"]}, "tools": {"primaryKey": ["id"], "foreignKeys": {"bought": "sheds.id"}}}
    pack = write_pack(files, sources={"s": {"type": "tables", "path": "d", "tables": keys}})
    [dropped] = run_steps(pack, "s", "tables", "chunks", "graph").output("graph").record.report.dropped_edges
    assert dropped.count == 1
