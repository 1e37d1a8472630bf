import pytest

from sense_runtime import SenseError


def test_the_overview_lists_what_the_pack_holds(plant):
    result = plant.call("describe")
    assert result.text.startswith(f"{plant.name}: A pumping station\nBuild {result.data['build']}")
    assert "parts (3 rows): id, name, colour, price" in result.text
    documents = {source["name"]: source["documents"] for source in result.data["sources"]}
    assert documents == {"stock": 0, "docs": 5, "notes": 4, "facts": 0}
    assert result.data["filter_fields"] == ["document", "hours", "seen", "site", "source"]
    assert not result.data["truncated"]


def test_a_tight_overview_shows_something_of_each_list_and_counts_the_rest(demo):
    result = demo.call("describe", {"budget": 300})
    assert all(result.data[name] for name in ("sources", "tables", "metrics", "segments", "relations", "filter_fields"))
    assert result.data["truncated"] and result.data["notes"][0] in result.text
    assert f"{5 - len(result.data['tables'])} of 5 tables" in result.data["notes"][0]


@pytest.mark.parametrize("name", ["parts", "stock.parts", "PARTS"])
def test_a_table_is_described_by_its_columns(plant, name):
    price = plant.call("describe", {"table": name}).data["table"]["columns"][3]
    assert (price["name"], price["minimum"], price["maximum"]) == ("price", "4", "90")


def test_a_relation_is_described_with_examples(plant):
    data = plant.call("describe", {"relation": "supplies"}).data
    assert data["relation"]["count"] == 2
    assert sorted(data["examples"]) == [["Acme", "SUPPLIES", "Flange"], ["Acme", "SUPPLIES", "Gasket"]]


def test_a_source_lists_its_own_documents_and_tables(plant):
    notes, stock = (plant.call("describe", {"source": name}).data for name in ("notes", "stock"))
    assert ([row["id"] for row in notes["documents"]], notes["tables"]) == (["n1", "n2", "n3", "safety.md"], [])
    assert ([table["name"] for table in stock["tables"]], stock["documents"]) == (["parts"], [])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"table": "part"}, "Did you mean"),
        ({"relation": "SUPPLY"}, "Did you mean 'SUPPLIES'"),
        ({"source": "note"}, "Did you mean 'notes'"),
        ({"table": "parts", "source": "stock"}, "only one"),
    ],
)
def test_a_mistaken_name_gets_the_nearest(plant, arguments, message):
    with pytest.raises(SenseError, match=message):
        plant.call("describe", arguments)


def test_a_pack_with_no_sources_says_that_it_holds_nothing(make_pack):
    empty = make_pack({})
    assert "holds nothing" in empty.call("describe").text
    assert empty.ask("anything").text.startswith("Nothing relevant")
    assert "has no documents" in empty.call("vector_search", {"query": "anything"}).text
