"""What `knowledge_graph` says of a result that a limit cuts, or that a table left out of the graph could add to."""

import random
from collections import Counter

import pytest

from sense_runtime import open_pack
from sense_runtime.engine.pack import leased_build
from sense_runtime.routing.router import ANSWER_STRENGTH
from sense_runtime.tools.knowledge_graph import KnowledgeGraph

TRIPLES = {"f": {"type": "triples", "path": "f.csv"}}
SHOP = {
    "t/towns.csv": "id,name\n1,Ely\n2,Rye\n",
    "t/buyers.csv": "id,name,town_id\n" + "".join(f"{n},Buyer {n},{1 + (n > 30)}\n" for n in range(1, 41)),
    "t/kites.csv": "id,name\n1,Delta\n2,Sled\n3,Box\n",
    "t/wishes.csv": "buyer_id,kite_id\n1,3\n",
    "t/sales.csv": "id,buyer_id,kite_id\n" + "".join(f"{n},{1 + n % 40},{1 + n % 2}\n" for n in range(60)),
}
KEYS = {"buyer_id": "buyers.id", "kite_id": "kites.id"}
TABLES = {
    "towns": {"primaryKey": ["id"]},
    "buyers": {"primaryKey": ["id"], "foreignKeys": {"town_id": "towns.id"}},
    "kites": {"primaryKey": ["id"]},
    "wishes": {"foreignKeys": KEYS},
    "sales": {"primaryKey": ["id"], "foreignKeys": KEYS},
}


def triples(make_pack, edges):
    header = ("subject", "relation", "object", "subject_type", "object_type")[: len(edges[0])]
    return make_pack({"f.csv": "\n".join(map(",".join, [header, *edges]))}, sources=TRIPLES)


def call(engine, **arguments):
    return engine.call("knowledge_graph", arguments)


@pytest.fixture(scope="module")
def town(make_pack):
    """The last of 2,500 people keeps the most pets, and all but the first keep a dog."""
    people = [f"P{n:04}" for n in range(2_500)]
    edges = [(name, "LIVES_IN", "Oslo") for name in people] + [(name, "KEEPS", "Dog") for name in people[1:]]
    return triples(make_pack, [*edges, (people[0], "KEEPS", "Ant"), (people[-1], "KEEPS", "Yak")])


@pytest.fixture(scope="module")
def shop(write_pack):
    pack = write_pack(SHOP, sources={"shop": {"type": "tables", "path": "t", "tables": TABLES}})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SENSE_MAX_GRAPH_TABLE_ROWS", "50")
        pack.release()
    with open_pack(pack.folder) as engine:
        yield engine


@pytest.mark.parametrize("limit", [20, 2_200])
@pytest.mark.parametrize(
    "arguments", [{"question": "Who lives in Oslo?"}, {"start": "Oslo", "relations": ["~LIVES_IN"]}]
)
def test_a_cut_list_gives_the_true_total_and_how_many_are_shown(town, monkeypatch, arguments, limit):
    monkeypatch.setenv("SENSE_MAX_GRAPH_PATHS", str(limit))
    result = call(town, **arguments, budget=20_000)
    assert result.text.startswith("2,500 answers")
    assert (len(result.data["answers"]), result.data["total"], result.data["truncated"]) == (limit, 2_500, True)
    assert [path[0]["subject"] for path in result.data["paths"]] == result.data["answers"]
    assert f"{limit:,} of 2,500 answers shown, the rest left out." in result.data["notes"]


def test_answers_past_the_cut_paths_are_still_found_and_ranked(town, monkeypatch):
    monkeypatch.setenv("SENSE_MAX_GRAPH_PATHS", "20")
    data = call(town, start="Oslo", relations=["~LIVES_IN", "KEEPS"]).data
    assert data["answers"] == ["Dog", "Ant", "Yak"]
    assert "20 of 2,501 paths shown, the rest left out." in data["notes"]


def test_the_most_is_found_among_all_paths(make_pack, monkeypatch):
    edges = [("Fleet", "OWNS", f"Van{van}", "firm", "van") for van in range(9)]
    edges += [
        (f"Van{van}", "CARRIES", f"Box{van}{box}", "van", "box") for van in range(9) for box in range(3 + (van == 8))
    ]
    engine = triples(make_pack, edges)
    monkeypatch.setenv("SENSE_MAX_GRAPH_PATHS", "10")
    data = call(engine, question="Which van owned by Fleet carries the most boxes?").data
    assert (data["answers"], data["count"]) == (["Van8"], 4)


def test_totals_and_order_match_a_count_of_every_path(make_pack, monkeypatch):
    chance = random.Random(1)
    edges = {(f"n{chance.randrange(30)}", "TO", f"n{chance.randrange(30)}") for _ in range(150)}
    engine = triples(make_pack, sorted(edges))
    for start, limit in zip(sorted({edge[0] for edge in edges}), [1, 2, 7, 40, 1_000] * 3, strict=False):
        ends = [start]
        for _ in range(3):
            ends = [target for end in ends for origin, _, target in edges if origin == end]
        counts = Counter(end for end in ends if end != start)
        monkeypatch.setenv("SENSE_MAX_GRAPH_PATHS", str(limit))
        data = call(engine, start=start, relations=["TO"] * 3, budget=50_000).data
        assert data["total"] == len(counts)
        assert data["answers"] == sorted(counts, key=lambda name: (-counts[name], name))[:limit]
        assert data["truncated"] == (counts.total() > limit)


def test_cut_routes_are_all_counted(make_pack):
    engine = triples(make_pack, [(end, "KNOWS", f"Friend{n}") for end in ("Ada", "Bram") for n in range(250)])
    result = call(engine, question="How is Ada connected to Bram?", budget=20_000)
    assert result.text.startswith("250 shortest routes")
    assert result.data["notes"] == ["200 of 250 routes shown, the rest left out."]


def test_ask_puts_whole_rows_before_a_cut_graph_answer(shop, monkeypatch):
    monkeypatch.setenv("SENSE_MAX_GRAPH_PATHS", "5")
    result = shop.ask("Which buyers are in Ely?")
    assert result.data["route"][0] == "nl2sql"
    assert all(f"Buyer {n}\n" in result.text + "\n" for n in range(1, 31))


@pytest.mark.parametrize(
    "arguments",
    [
        {"question": "Which kites does Buyer 1 have?"},
        {"question": "How is Buyer 1 connected to Buyer 2?"},
        {"question": "Which buyer has the most sales?"},
        {"start": "Buyer 1"},
    ],
)
def test_a_result_names_the_table_that_the_graph_leaves_out(shop, arguments):
    notes = call(shop, **arguments).data["notes"]
    assert "Not searched: sales, which the graph is built without. Use `nl2sql` or `sql`." in notes


def test_a_table_left_out_is_not_named_where_it_could_add_nothing(shop):
    assert call(shop, start="Rye").data["notes"] == ["Neighbourhood of Rye, not an answer"]


def test_an_answer_that_a_table_left_out_could_add_to_does_not_end_the_search(shop):
    tool = KnowledgeGraph({})
    with leased_build(shop) as build:
        finding = tool.run(build.stores, tool.to_params("Which kites does Buyer 1 have?"))
    assert tool.curate(finding.found, 200).data["answers"] == ["Box"]
    assert (finding.strength < ANSWER_STRENGTH, finding.whole) == (True, False)
