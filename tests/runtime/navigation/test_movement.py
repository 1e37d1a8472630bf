"""Scanning, moving, advice, and what a session remembers."""

import pytest

from sense_runtime import SenseError


def subject(brief):
    return brief["document"].rstrip("0123456789")


def test_a_scan_divides_all_passages_into_labelled_clusters(atlas):
    walk = atlas.navigate()
    for count in (None, 8):
        clusters = walk.scan(clusters=count).data["clusters"]
        sizes = [cluster["size"] for cluster in clusters]
        assert sum(sizes) == walk.status().data["counts"]["passages"] and sizes == sorted(sizes, reverse=True)
    assert len(clusters) == 8
    assert {subject(cluster["samples"][0]) for cluster in clusters} >= {"bread", "sailing", "bees", "stars"}
    bees = next(cluster for cluster in clusters if subject(cluster["samples"][0]) == "bees")
    assert set(bees["label"].split(", ")) <= {"hive", "nectar", "pollen", "swarm", "comb", "drone", "wax", "honey"}


def test_a_scan_around_a_query_gives_clusters_that_can_be_moved_to(atlas):
    walk = atlas.navigate()
    [cluster] = walk.scan("mast keel rudder jib", clusters=1).data["clusters"]
    for target in (f"to_point:{cluster['id']}", cluster["id"]):
        moved = walk.move(target).data
        assert {subject(near) for near in moved["near"]} == {"sailing"}
        assert moved["position"].startswith("the cluster of ")


def test_a_move_goes_its_share_of_the_way(atlas):
    walk = atlas.navigate()
    moves = [
        ("toward:comet", None, "50% 'comet'"),
        ("toward:comet", None, "75% 'comet'"),
        ("to_point:film", 0.2, "60% 'comet' + 20% Glass Meridian"),
        ("origin", 0.5, "30% 'comet' + 10% Glass Meridian"),
        ("to_point:r:town", None, "Tessaly Cove"),
        ("origin", None, "the origin"),
    ]
    assert [walk.move(target, step=step).data["position"] for target, step, _ in moves] == [at for *_, at in moves]


def test_sessions_have_their_own_positions_and_share_bookmarks(atlas):
    first, second = atlas.navigate("first"), atlas.navigate("second")
    first.move("to_point:film")
    first.remember("cinema", notes="Start here")
    assert (second.status().data["position"], second.history().data["trail"]) == ("the origin", [])
    [bookmark] = second.history().data["bookmarks"]
    assert (bookmark["name"], bookmark["notes"], bookmark["position"]) == ("cinema", "Start here", "Glass Meridian")
    assert second.move("to_bookmark:cinema").data["near"][0]["document"] == "film"
    assert atlas.call("sense_status").data["session"] == "default"


def test_a_bookmark_is_replaced_by_name_and_can_be_forgotten(atlas):
    walk = atlas.navigate()
    walk.remember("here")
    walk.move("to_point:town")
    walk.remember("here")
    assert [bookmark["position"] for bookmark in walk.history().data["bookmarks"]] == ["Tessaly Cove"]
    removed = walk.forget(bookmarks=["here", "there"]).data
    assert (removed["bookmarks"], removed["not_found"], walk.history().data["bookmarks"]) == (["here"], ["there"], [])


def test_the_trail_keeps_the_latest_visits_and_status_counts_what_was_shown(atlas):
    walk = atlas.navigate()
    shown = {hit["id"] for query in ("flour", "flour oven") for hit in walk.look(query, k=4).data["hits"]}
    status = walk.status().data
    assert (status["counts"]["explored"], status["counts"]["documents"], status["dimension"]) == (len(shown), 64, 64)
    for number in range(55):
        walk.remember(f"mark {number}")
    assert [visit["detail"] for visit in walk.history().data["trail"]] == [f"mark {number}" for number in range(5, 55)]


def test_history_gives_the_trail_what_the_bookmarks_leave(atlas):
    walk = atlas.navigate()
    for _ in range(10):
        walk.move("origin")
    whole = walk.history().text
    assert walk.history(budget=len(whole) // 4 + 2).text == whole


@pytest.mark.parametrize(
    ("query", "strategy", "tool"),
    [
        ("Where was the director of Glass Meridian born?", "direct", "vector_search"),
        ("What do flour and honey have in common?", "intersection", "sense_intersect"),
        ("What is the path from Glass Meridian to Tessaly Cove?", "path", "sense_path"),
        ("Give me an overview of sailing", "exploration", "sense_look"),
        ("telescope orbit", "zoom", "sense_zoom"),
    ],
)
def test_advice_names_a_strategy_and_a_call_that_works(atlas, query, strategy, tool):
    advice = atlas.navigate().suggest(query).data
    [call] = advice["calls"]
    assert (advice["strategy"], call["tool"]) == (strategy, tool)
    found = atlas.call(tool, call["arguments"]).data
    assert found.get("hits") or found["steps"]


def test_where_a_long_document_leaves_part_of_a_question_open_an_intersection_is_advised(atlas):
    walk = atlas.navigate()
    walk.ingest([{"title": "Skerry Island", "text": "\n\n".join(["The cliffs are steep. " * 30] * 4)}])
    advice = walk.suggest("Which nectar comes from Skerry Island?").data
    assert advice["strategy"] == "intersection" and advice["calls"][-1]["arguments"]["concepts"][0] == "Skerry Island"
    assert walk.suggest("Are the cliffs of Skerry Island steep?").data["strategy"] != "intersection"


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("look", {"query": "a", "angel": 30}, "Did you mean 'angle'"),
        ("look", {"query": "a", "angle": 0}, "angle"),
        ("look", {"query": "a", "angle": float("nan")}, "angle"),
        ("look", {"query": "a", "rerank": "best"}, "'mmr' or 'none'"),
        ("look", {"query": "a", "k": 201}, "SENSE_MAX_HITS"),
        ("look", {"query": "a", "filter": {"subjet": "bees"}}, "Did you mean 'subject'"),
        ("look", {"query": "a", "session": " "}, "session"),
        ("focus", {"query": " "}, "must not be empty"),
        ("zoom", {"query": "a", "stages": []}, "stages"),
        ("intersect", {"concepts": ["a"]}, "at least 2"),
        ("intersect", {"concepts": list("abcdef")}, "at most 5"),
        ("path", {"start": "a"}, "end: is required"),
        ("path", {"start": "a", "end": "cluster:gone"}, "sense_scan again"),
        ("scan", {"clusters": 0}, "clusters"),
        ("move", {"target": "flour"}, "toward:<concept>"),
        ("move", {"target": "toward:"}, "toward:<concept>"),
        ("move", {"target": "to_point:flim"}, "Did you mean 'film'"),
        ("move", {"target": "to_bookmark:home"}, "no bookmark 'home'"),
        ("move", {"target": "origin", "step": 2}, "step"),
        ("remember", {"name": "two\nlines"}, "printable"),
        ("forget", {}, "give the ids"),
    ],
)
def test_a_mistake_says_what_to_try_and_leaves_no_trace(atlas, tool, arguments, message):
    with pytest.raises(SenseError, match=message):
        atlas.call(f"sense_{tool}", arguments)
    assert atlas.navigate().history().data["trail"] == []


def test_a_bookmark_with_notes_past_the_limit_is_not_kept(atlas, monkeypatch):
    monkeypatch.setenv("SENSE_MAX_NOTE_CHARS", "5000")
    walk = atlas.navigate()
    walk.remember("full", notes="é" * 5_000)
    with pytest.raises(SenseError, match=r"5,001 characters .* SENSE_MAX_NOTE_CHARS"):
        walk.remember("over", notes="é" * 5_001)
    assert [bookmark["name"] for bookmark in walk.history().data["bookmarks"]] == ["full"]
