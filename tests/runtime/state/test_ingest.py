import random
from functools import reduce

import pytest

from sense_runtime import SenseError

KILN = {"id": "kiln", "title": "Kiln log", "text": "The kiln fires stoneware glaze.", "metadata": {"shed": "north"}}


def documents(result):
    return [hit["document"] for hit in result.data["hits"]]


def everything_shown(engine):
    """The text of each tool that could show the kiln, by tool."""
    walk = engine.navigate("reader")
    results = {mode: engine.search("stoneware glaze", mode=mode) for mode in ("auto", "hybrid", "dense", "keyword")}
    results |= {tool.__name__: tool("stoneware glaze") for tool in (walk.look, walk.focus, walk.zoom)}
    results |= {
        "expand": walk.look("stoneware glaze", expand=True),
        "intersect": walk.intersect(["stoneware", "glaze"]),
        "path": walk.path("stoneware", "flour"),
        "scan": walk.scan("stoneware glaze", clusters=20),
        "whole scan": walk.scan(clusters=50, budget=9_000),
        "move": engine.navigate("mover").move("toward:stoneware glaze"),
        "ask": engine.ask("What fires stoneware glaze?"),
        "describe": engine.call("describe", {"source": "ingested"}),
    }
    return {name: result.text for name, result in results.items()}


@pytest.mark.parametrize("pack", ["atlas", "blank"])
def test_every_tool_finds_an_item_until_it_is_forgotten(request, pack):
    engine = request.getfixturevalue(pack)
    walk = engine.navigate()
    walk.ingest([KILN, *({"text": f"Spare note {number}"} for number in range(5))])
    assert [tool for tool, text in everything_shown(engine).items() if "Kiln log" not in text] == []
    read = engine.call("read", {"id": "kiln"}).data
    assert (read["text"], read["source"], read["metadata"]) == (KILN["text"], "ingested", {"shed": "north"})
    assert documents(walk.look("glaze", filter={"shed": "north"})) == ["kiln"]
    overview = engine.call("describe").data
    assert (overview["ingested"], "shed" in overview["filter_fields"]) == (6, True)

    assert walk.forget(["kiln", "film"]).data["ids"] == ["kiln"]
    assert [tool for tool, text in everything_shown(engine).items() if "kiln" in text.lower()] == []
    overview = engine.call("describe").data
    assert (overview["ingested"], "shed" in overview["filter_fields"]) == (5, False)
    with pytest.raises(SenseError, match="no hit or document 'kiln'"):
        engine.call("read", {"id": "kiln"})


def test_any_run_of_ingests_replacements_and_removals_leaves_the_latest_of_each(blank):
    chance, walk, expected = random.Random(0), blank.navigate(), {}
    for turn in range(40):
        ids = chance.sample([f"n{number}" for number in range(12)], chance.choice([1, 1, 1, 2, 9]))
        if chance.random() < 0.3:
            assert walk.forget(ids).data["ids"] == [id_ for id_ in ids if expected.pop(id_, None)]
        else:
            expected |= dict.fromkeys(ids, f"note of turn {turn}")
            walk.ingest([{"id": id_, "text": expected[id_], "metadata": {"turn": turn}} for id_ in ids])
            assert sorted(documents(blank.search("note", filter={"turn": turn}))) == sorted(ids)
        hits = blank.search("note", k=100).data["hits"]
        assert sorted((hit["id"], hit["text"]) for hit in hits) == sorted(expected.items())
        assert walk.status().data["counts"]["ingested"] == len(expected)


@pytest.mark.parametrize("pack", ["atlas", "blank"])
def test_an_items_keyword_score_does_not_depend_on_the_length_of_its_neighbours(request, pack):
    engine = request.getfixturevalue(pack)
    items = [{"id": "long", "text": "Stoneware " + "cools slowly " * 20}, {"id": "short", "text": "Stoneware cools"}]
    engine.navigate().ingest(items)
    scores = []
    for neighbour in ("tiny", "rather long " * 40):
        engine.navigate().ingest([{"id": "other", "text": neighbour}])
        scores.append([hit["score"] for hit in engine.search("stoneware", mode="keyword").data["hits"]])
    assert scores[0] == scores[1] and scores[0][0] > scores[0][1]


def test_an_item_without_an_id_is_not_added_twice(blank):
    walk = blank.navigate()
    first, again = walk.ingest([{"text": "Rye"}, {"text": "Rye"}]), walk.ingest([{"text": "Rye"}, {"text": "Spelt"}])
    assert first.text.startswith("Added 1 item:") and first.data["ids"] == [again.data["ids"][0]] * 2
    assert walk.status().data["counts"]["ingested"] == 2


def test_a_long_item_is_cut_into_passages_and_read_whole(blank):
    text = "\n\n".join(f"Entry {number}. " + "The glaze ran. " * 30 for number in range(5)) + "The cobalt held."
    blank.navigate().ingest([{"id": "diary", "text": text}])
    [hit] = blank.search("cobalt", mode="keyword").data["hits"]
    assert hit["id"].startswith("diary#") and hit["text"].endswith("The cobalt held.") and len(hit["text"]) < 1_000
    assert blank.call("read", {"id": "diary"}).data["text"] == text


@pytest.mark.parametrize(
    ("item", "question", "first", "second"),
    [
        ("Amber Tide is a play staged by Odile Varnak.", "Where was the stager of Amber Tide born?", "new", "director"),
        (
            "Marrow Fen is a village in Norland.",
            "In which land is the birthplace of Bruno Keszt?",
            "other-director",
            "new",
        ),
    ],
    ids=["to the build", "from the build"],
)
def test_links_join_ingested_and_built_passages(atlas, item, question, first, second):
    atlas.navigate().ingest([{"id": "new", "title": item.partition(" is ")[0], "text": item}])
    hits = {hit["document"]: hit for hit in atlas.search(question, k=3).data["hits"]}
    assert hits[second]["via"] == [hits[first]["id"]]


def test_a_number_among_dates_does_not_stop_them_being_compared(blank):
    seen = {"feb": "2031-02-27", "apr": "2031-04-01", "odd": 7}
    blank.navigate().ingest([{"id": id_, "text": "seal", "metadata": {"seen": when}} for id_, when in seen.items()])
    assert documents(blank.search("seal", filter={"seen": {"gte": "2031-03"}})) == ["apr"]
    assert documents(blank.search("seal", filter={"seen": {"gte": 5}})) == ["odd"]


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ({"text": " \n"}, "Item 2 has no text"),
        ({"txet": "a"}, "Did you mean 'text'"),
        ({"text": "a", "importance": 2}, "importance"),
        ({"text": "other", "id": "kiln"}, "Two different items have the id 'kiln'"),
        ({"text": "a", "id": "film"}, "'film' is the id of one of the pack's own"),
        ({"text": "a", "metadata": {"a": [float("inf")]}}, "NaN or infinity"),
        ({"text": "a", "metadata": reduce(lambda inner, _: {"a": inner}, range(220), {})}, "nested more than 32"),
        ({"text": "a" * 1_000_001}, "SENSE_MAX_INGEST_BYTES"),
    ],
    ids=range(8),
)
def test_one_bad_item_refuses_the_whole_call(atlas, item, message):
    with pytest.raises(SenseError, match=message):
        atlas.navigate().ingest([KILN, item])
    assert atlas.navigate().status().data["counts"]["ingested"] == 0


@pytest.mark.parametrize(
    ("setting", "add"),
    [
        ("SENSE_MAX_INGESTED_ITEMS", lambda engine, name: engine.navigate().ingest([{"id": name, "text": "a"}])),
        ("SENSE_MAX_BOOKMARKS", lambda engine, name: engine.navigate().remember(name)),
        ("SENSE_MAX_SESSIONS", lambda engine, name: engine.navigate(name).move("origin")),
    ],
)
def test_past_a_limit_nothing_is_added_but_what_is_there_can_change(blank, monkeypatch, setting, add):
    add(blank, "first")
    add(blank, "second")
    monkeypatch.setenv(setting, "1")
    for _ in range(2):
        with pytest.raises(SenseError, match=setting):
            add(blank, "third")
    add(blank, "first")
