import subprocess
import sys

import pytest

from sense_runtime.artifacts.catalog import Catalog, Column, ForeignKey, Table
from sense_runtime.errors import SenseError
from sense_runtime.pack.semantics import Semantics
from sense_runtime.sql.english.linking.table_ranking import rank_tables
from sense_runtime.sql.english.linking.vocabulary import Vocabulary
from sense_runtime.sql.schema import Schema
from sense_runtime.sql.schema_text import describe_table
from sense_runtime.sql.semantics.model import SemanticModel


def test_sql_returns_rows_under_the_query(nursery):
    result = nursery.call("sql", {"query": "SELECT name FROM shop.growers WHERE id = 4"})
    assert result.text == "SELECT name FROM shop.growers WHERE id = 4\nname\nCedar Hill"
    assert (result.data["columns"], result.data["rows"], result.data["truncated"]) == (
        ["name"],
        [["Cedar Hill"]],
        False,
    )


def test_sql_refuses_a_write(nursery):
    with pytest.raises(SenseError, match="Only a query that reads"):
        nursery.call("sql", {"query": "DELETE FROM shop.growers"})


def test_the_schema_holds_the_path_between_tables_and_the_stored_spelling(nursery):
    schema = nursery.call("nl2sql", {"question": "How many orders went to growers in PERU?"}).data["schema"]
    assert "orders.plant_id = plants.id" in schema
    assert "plants.grower_id = growers.id" in schema
    assert "growers.country = 'Peru'" in schema


def test_a_direct_call_adds_the_schema_and_ask_does_not(nursery):
    question = {"question": "How many growers are from Peru?"}
    table = "SELECT COUNT(*) AS count FROM growers WHERE country = 'Peru'\ncount\n2"
    direct, asked = nursery.call("nl2sql", question), nursery.call("ask", question)
    assert direct.text == f"{table}\n\n{direct.data['schema']}"
    assert table in asked.text
    assert "VARCHAR" not in asked.text
    assert asked.data["citations"] == [{"tool": "nl2sql", "id": "shop.growers", "location": table.split("\n")[0]}]


def test_a_name_that_two_sources_share_is_qualified(make_pack):
    engine = make_pack(
        {"a/items.csv": "colour\nred\nred\n", "b/items.csv": "shape\nround\n"},
        sources={name: {"type": "tables", "path": name} for name in "ab"},
    )
    data = engine.call("nl2sql", {"question": "How many items are red?"}).data
    assert ("FROM a.items" in data["sql"], data["rows"]) == (True, [[2]])
    assert engine.call("nl2sql", {"question": "How many items are there?"}).data["sql"] is None


def test_describes_a_table():
    key = Column(name="id", type="BIGINT", distinct=3, minimum="1", maximum="3")
    kind = Column(name="shed kind", type="VARCHAR", comment="As built", nulls=1, distinct=2, examples=("oak", "tin"))
    sheds = Table(source="farm", name="sheds", rows=3, columns=(key, kind), comment="Stores", primary_key=("id",))
    keys = (ForeignKey(columns=("id",), table="farm.sheds", references=("id",)),)
    locks = Table(source="farm", name="locks", rows=3, columns=(key,), foreign_keys=keys)
    assert describe_table(Catalog(tables=(sheds, locks)), sheds).splitlines() == [
        "sheds: 3 rows from 'farm' -- Stores",
        "- id BIGINT: 3 distinct; 1 to 3",
        "- \"shed kind\" VARCHAR: 2 distinct; 1 null; 'oak', 'tin' -- As built",
        "Primary key: id",
        "Joins: locks.id = sheds.id",
    ]


def test_importing_the_tools_loads_no_heavy_library():
    script = (
        "import sys, sense_runtime.tools.sql, sense_runtime.tools.nl2sql;"
        "print(sorted({'duckdb', 'numpy', 'pyarrow', 'sqlglot'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_a_synonym_is_found_by_embedding(demo):
    plain, other = (
        demo.call("nl2sql", {"question": f"How many {word} are there?"}).data for word in ("stores", "shops")
    )
    assert other["sql"] == plain["sql"] == "SELECT COUNT(*) AS count FROM stores"


def test_among_a_thousand_tables_those_named_and_the_one_between_them_rank_first():
    def table(source, name, *parents):
        columns = [
            Column(name=column, type="BIGINT") for column in ("id", "size", *(f"ref{n}" for n in range(len(parents))))
        ]
        keys = [
            ForeignKey(columns=(f"ref{n}",), table=f"{source}.{to}", references=("id",)) for n, to in enumerate(parents)
        ]
        return Table(source=source, name=name, rows=0, columns=tuple(columns), foreign_keys=tuple(keys))

    others = [table(f"site{n}", name) for n in range(500) for name in ("keepers", f"log{n}")]
    zoo = [table("zoo", "keepers"), table("zoo", "SeaOtters"), table("zoo", "rota", "keepers", "SeaOtters")]
    known = Vocabulary(SemanticModel(Schema(Catalog(tables=(*others, *zoo))), Semantics()))
    scores = rank_tables(known, {place: {stem: 1.0} for place, stem in enumerate(["keeper", "sea", "otter"])}, [])
    assert set(list(scores)[:3]) == {"zoo.keepers", "zoo.SeaOtters", "zoo.rota"}
