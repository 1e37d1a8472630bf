"""A pack that extends another holds nothing of what it leaves out."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import jsonschema
import pytest

from sense_runtime import SenseError, open_pack
from sense_runtime.engine.pack import leased_build
from sense_runtime.pack.loading import load_pack

ROOT = Path(__file__).parents[3]
# Every value that only finance may see has `zq` in it.
SHOP = """
CREATE TABLE staff (id INTEGER PRIMARY KEY, name TEXT, pay INTEGER, grade TEXT, band TEXT AS ('band ' || grade));
CREATE TABLE reviews (id INTEGER PRIMARY KEY, staff_id INTEGER REFERENCES staff (id), title TEXT);
CREATE TABLE desks (number INTEGER, review INTEGER);
CREATE VIEW grades AS SELECT grade AS level FROM staff;
CREATE VIEW bands AS SELECT band AS level FROM staff;
INSERT INTO staff (id, name, pay, grade) VALUES (1, 'Ana Reed', 4321, 'zqsenior'), (2, 'Bo Clay', 1234, 'zqjunior');
INSERT INTO reviews VALUES (1, 1, 'zqglowing');
INSERT INTO desks VALUES (7, 1);
"""
FILES = {
    "docs/kilns.md": "# Kilns\n\nAna Reed fires the kiln.",
    "docs/board/merger.md": "# zqmerger\n\nWe buy zqpennock.",
    "rows/sites.csv": "id,town\n1,Leeds\n",
    "rows/bonus.csv": "id,reason,amount\n1,zqloyalty,5\n",
    "ledger.csv": "id,memo\n1,zqbribe\n",
    "facts.tsv": "subject\trelation\tobject\nAna Reed\tFIRES\tKiln\nAna Reed\tOWES\tzqbank\n",
    "gold.json": json.dumps({"sets": {"gold": [{"question": "Whom do we buy?", "facts": ["zqpennock"]}]}}),
}
NOT_NULL = "expect_column_values_to_not_be_null"
FINANCE = {
    "sources": {
        "shop": {
            "type": "sqlite",
            "path": "shop.sqlite",
            "tables": {
                "staff": {"types": {"pay": "DOUBLE"}, "primaryKey": ["name", "grade"]},
                "reviews": {"comment": "zqappraisals"},
                "desks": {"foreignKeys": {"review": "reviews.id"}},
            },
        },
        "docs": {"type": "documents", "path": "docs"},
        "rows": {"type": "tables", "path": "rows", "tables": {"bonus": {"primaryKey": ["id"]}}},
        "ledger": {"type": "tables", "path": "ledger.csv"},
        "facts": {"type": "triples", "path": "facts.tsv"},
    },
    "graph": {"relationCues": {"OWES": ["zqindebted"], "FIRES": ["lights"]}},
    "gate": {"minEvidenceRecall": 0},
    "expectations": {
        "staff": [{"type": NOT_NULL, "kwargs": {"column": column}} for column in ("name", "pay", "band")],
        "bonus": [{"type": NOT_NULL, "kwargs": {"column": "id"}}],
    },
    "semantics": {
        "tables": {"staff": {"columns": {"pay": {"synonyms": ["zqwage"]}}}, "ledger": {"description": "zqbooks"}},
        "metrics": {
            "heads": {"table": "staff", "sql": "count(*)"},
            "payroll": {"table": "staff", "sql": "sum(pay)", "synonyms": ["zqcost"]},
            "per_head": {"formula": "payroll / heads"},
            "bonuses": {"table": "bonus", "sql": "sum(amount)", "where": "reason = 'zqloyalty'"},
        },
        "segments": {"top": {"table": "staff", "where": "band = 'band zqsenior'"}},
        "queries": [
            {"questions": ["What is in the books?"], "sql": "SELECT memo FROM ledger WHERE memo = 'zqbribe'"},
            {"questions": ["Who is here?"], "sql": "WITH s AS (SELECT name AS who FROM staff) SELECT who FROM s"},
        ],
    },
}
LESS = {
    "shop": {"exclude": ["staff.pay", "staff.grade", "reviews"]},
    "docs": {"exclude": ["board/"]},
    "rows": {"exclude": ["bonus.csv"]},
    "ledger": None,
    "facts": {"exclude": ["OWES"]},
}


def write_shop(folder):
    with closing(sqlite3.connect(folder / "shop.sqlite")) as database:
        database.executescript(SHOP)


@pytest.fixture
def extend(write_pack):
    def write(base, **keys):
        pack = write_pack()
        pack.json = {"name": pack.name, "extends": f"../{base.name}"}
        return pack.write(**keys)

    return write


def secrets_in(pack):
    """In the bytes of every file of the live build, and in its tables, which are compressed."""
    with open_pack(pack.name) as engine, leased_build(engine) as build:
        texts = [file.read_bytes() for file in build.folder.rglob("*") if file.is_file()]
        with duckdb.connect(next(build.folder.rglob("*.duckdb")), read_only=True) as database:
            tables = [table.id for table in build.stores.catalog.tables]
            texts += [repr(database.execute(f"FROM {table}").fetchall()).encode() for table in tables]
    return set(
        re.findall(
            rb"zq(?:senior|glowing|apprais|merger|pennock|loyalty|bribe|bank|indebted|wage|books|cost)",
            b" ".join(texts),
        )
    )


def test_nothing_that_is_left_out_is_in_the_build(write_pack, extend):
    finance = write_pack(FILES, **FINANCE)
    write_shop(finance.folder)
    finance.release()
    built = (everyone := extend(finance, sources=LESS)).build()
    assert len(secrets_in(finance)) == 12 and secrets_in(everyone) == set()
    assert built.embedded == 0 and built.manifest.pack.graph.relation_cues == {"FIRES": ["lights"]}
    with open_pack(everyone.name) as engine, open_pack(finance.name) as wide:
        assert engine.call("sql", {"query": "FROM staff"}).data["rows"] == [[1, "Ana Reed"], [2, "Bo Clay"]]
        assert engine.call("metrics", {"metrics": ["heads"]}).data["rows"] == [[2]]
        listed = engine.call("metrics").text
        assert "Who is here?" in listed and "per_head" not in listed
        assert wide.call("metrics", {"metrics": ["payroll"]}).data["rows"] == [[5555]]

    everyone.write(semantics={"metrics": {"own": {"table": "staff", "sql": "sum(wages)"}}})
    with pytest.raises(SenseError, match=r"semantics\.metrics\.own"):
        everyone.release()


def test_keys_are_merged_down_a_chain_and_paths_start_where_they_are_written(write_pack, extend):
    sources = {name: {"type": "tables", "path": "data", "exclude": ["a"], "include": ["x"]} for name in ("one", "two")}
    first = write_pack(sources=sources, schedule="0 2 * * *", embedder={"provider": "hash", "queryPrefix": "q"})
    second = extend(first, sources={"one": {"exclude": ["b"], "include": ["y"]}, "two": {"path": "data"}})
    last = extend(second, sources={"one": {"exclude": ["c"]}}, schedule=None, embedder={"provider": "hash"}).load()
    assert (last.pack.sources["one"].exclude, last.pack.sources["one"].include) == (["a", "b", "c"], ["y"])
    assert (last.pack.schedule, last.pack.embedder.query_prefix) == (None, None)
    folders = [last.path_of("data", "sources", name, "path").parent for name in sources]
    assert folders == [first.folder, second.folder]


def test_a_mistake_in_extending_is_named(write_pack, extend):
    base = write_pack(sources={"shop": {"type": "tables", "path": "data"}})
    for keys, cause in [
        ({"sources": {"shopp": {"exclude": ["pay"]}}}, "has no source 'shopp'. Did you mean 'shop'"),
        ({"sources": {"shop": {"exclude": "pay"}}}, "sources.shop.exclude"),
        ({"sources": []}, "sources"),
        ({"name": base.name.upper()}, "a name of its own"),
        ({"extends": "../nowhere"}, "where there is no pack"),
        ({"extends": "."}, "cannot extend itself"),
    ]:
        with pytest.raises(SenseError, match=cause):
            extend(base, **keys).load()


def test_the_guides_packs_load_and_fit_the_schema(tmp_path):
    validator = jsonschema.Draft202012Validator(json.loads((ROOT / "docs/pack.schema.json").read_bytes()))
    for text in re.findall(r"```json\n(.*?)```", (ROOT / "docs/guides/audiences.md").read_text("utf-8"), re.DOTALL):
        validator.validate(written := json.loads(text))
        (folder := tmp_path / written["name"]).mkdir()
        (folder / "pack.json").write_text(text)
    assert list(load_pack(tmp_path / "everyone/pack.json").pack.sources) == ["shop", "docs"]
    assert not validator.is_valid({"name": "alone", "sources": {"shop": {"exclude": []}}})
