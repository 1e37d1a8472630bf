"""The tools that return hits."""

import numpy as np
import pytest

from sense_runtime.engine.pack import leased_build

FILM = "Where was the actress and painter who directed the film Glass Meridian born?"


def documents(result):
    return [hit["document"] for hit in result.data["hits"]]


def subjects(result):
    return {document.rstrip("0123456789") for document in documents(result)}


def degrees_from(engine, query):
    """Each passage's angle to the query, from the embedder alone."""
    with leased_build(engine) as build:
        stores = build.stores
        passages = [stores.documents.passage(row) for row in range(len(stores.index))]
        direction, *vectors = stores.embedder.embed([query, *(passage.searched_text for passage in passages)])
    angles = np.degrees(np.arccos(np.clip(np.array(vectors) @ direction, -1, 1)))
    return dict(zip((passage.id for passage in passages), angles.tolist(), strict=True))


def test_from_the_origin_a_plain_cone_holds_the_passages_within_its_angle_nearest_first(atlas):
    angles = degrees_from(atlas, "flour oven")
    seen = atlas.navigate().look("flour oven", angle=65, rerank="none", k=100).data
    within = [id_ for id_, angle in angles.items() if angle <= 65]
    assert len(within) >= 3 and seen["angle"] == 65
    # Every passage is at distance 1, so its proximity is 0.5, and its importance is 0.5.
    expected = {id_: 0.7 * np.cos(np.radians(angles[id_])) + 0.1 * 0.5 + 0.2 * 0.5 for id_ in within}
    assert {hit["id"]: hit["score"] for hit in seen["hits"]} == pytest.approx(expected, abs=1e-3)
    assert [hit["score"] for hit in seen["hits"]] == sorted((hit["score"] for hit in seen["hits"]), reverse=True)


def test_a_cone_that_holds_too_few_is_widened_and_says_so(atlas):
    asked = int(sorted(degrees_from(atlas, "flour oven").values())[2]) - 5
    widened, kept = (atlas.navigate().look("flour oven", angle=asked, widen=widen) for widen in (True, False))
    assert f"{asked + 10}° cone, widened from {asked}°" in widened.text and len(widened.data["hits"]) >= 3
    assert kept.data["angle"] == asked and len(kept.data["hits"]) < 3


def test_with_no_angle_a_look_reports_the_cone_that_holds_its_hits(atlas):
    seen, angles = atlas.navigate().look("hive nectar swarm", k=5), degrees_from(atlas, "hive nectar swarm")
    assert subjects(seen) == {"bees"} and seen.text.startswith("From the origin; ")
    assert seen.data["angle"] == int(max(angles[hit["id"]] for hit in seen.data["hits"])) + 1


def test_depth_bounds_the_distance_from_the_position(atlas):
    assert documents(atlas.navigate().look("flour", depth=0.9)) == []
    assert documents(atlas.navigate().look("flour", depth=1.1)) != []


def test_after_a_move_a_look_follows_the_links_of_that_hit(atlas):
    walk = atlas.navigate()
    first = walk.look(FILM).data["hits"][0]
    walk.move(f"to_point:{first['id']}")
    seen = walk.look(FILM)
    assert (first["document"], seen.data["position"]) == ("film", "Glass Meridian")
    assert (documents(seen)[0], seen.data["hits"][0]["via"]) == ("director", [first["id"]])
    assert "film" not in documents(seen) and f"via [{first['id']}]" in seen.text


@pytest.mark.parametrize(("toward", "expected"), [("mast keel hull", "sailing"), ("hive wax comb", "bees")])
def test_a_position_decides_between_the_subjects_of_a_query(atlas, toward, expected):
    walk = atlas.navigate()
    walk.move(f"toward:{toward}", step=1)
    assert subjects(walk.look("rudder nectar", k=3)) == {expected}


def test_novelty_prefers_what_the_session_has_not_seen(atlas):
    walk = atlas.navigate()
    first = documents(walk.look("flour oven", k=3))
    assert documents(walk.look("flour oven", k=3)) == first
    assert set(documents(walk.look("flour oven", k=3, novelty=10))).isdisjoint(first)
    assert documents(atlas.navigate("another").look("flour oven", k=3, novelty=10)) == first


def test_mmr_passes_over_copies(blank):
    walk = blank.navigate()
    copies = [{"id": f"copy{number}", "text": "otter river fish", "importance": 0.6} for number in range(3)]
    others = ["otter river holt", "otter fish market", "otter", "badger sett", "stoat burrow"]
    walk.ingest([*copies, *({"text": text} for text in others)])
    assert subjects(walk.look("otter river", k=2)) == {"copy"}
    assert subjects(walk.look("otter river", k=2, rerank="mmr")) > {"copy"}


def test_an_expanded_look_covers_each_part_of_the_query(atlas):
    assert subjects(atlas.navigate().look("rudder and nectar and comet", k=6, expand=True)) >= {
        "sailing",
        "bees",
        "stars",
    }


def test_importance_decides_between_equal_matches(blank):
    weights = {"low": 0.1, "high": 0.9, "middle": 0.5}
    blank.navigate().ingest([{"id": id_, "text": "otter", "importance": weight} for id_, weight in weights.items()])
    assert documents(blank.navigate().look("otter")) == ["high", "middle", "low"]


def test_focus_keeps_only_close_matches_and_may_find_none(atlas):
    walk, angles = atlas.navigate(), degrees_from(atlas, "comet nebula orbit")
    close = walk.focus("comet nebula orbit", min_alignment=0.5, k=50)
    assert {hit["id"] for hit in close.data["hits"]} == {id_ for id_, angle in angles.items() if angle <= 60} != set()
    assert subjects(walk.focus("comet nebula orbit", k=5)) == {"stars"}
    nothing = walk.focus("quarterly payroll taxes")
    assert nothing.data["hits"] == [] and "Nothing is in view" in nothing.text


def test_zoom_narrows_through_its_stages(atlas):
    walk = atlas.navigate()
    usual, chosen = walk.zoom("telescope", k=4), walk.zoom("telescope", stages=[80, 60, 1])
    assert subjects(usual) == {"stars"} and [stage["items"] >= 4 for stage in usual.data["stages"]] == [True] * 3
    assert [stage["angle"] for stage in chosen.data["stages"]] == [80, 60, 1]
    assert chosen.data["stages"][0]["items"] == sum(a <= 80 for a in degrees_from(atlas, "telescope").values())
    # The last stage is empty, so the hits are those of the one before.
    assert chosen.data["stages"][2]["items"] == 0 and subjects(chosen) == {"stars"}


def test_an_intersection_puts_first_what_concerns_every_concept(atlas):
    walk, concepts = atlas.navigate(), ["flour dough knead", "hive honey pollen"]
    soft, strict = (walk.intersect(concepts, mode=mode) for mode in ("soft", "strict"))
    assert documents(soft)[0] == documents(strict)[0] == "honey-loaf"
    assert soft.data["hits"][0]["reason"] == "in 2 of 2 cones" and soft.data["hits"][-1]["reason"] == "in 1 of 2 cones"
    assert {hit["reason"] for hit in strict.data["hits"]} == {"in 2 of 2 cones"}


def test_a_strict_intersection_with_an_angle_is_that_of_the_cones(atlas):
    first, second = (degrees_from(atlas, concept) for concept in ("flour", "oven"))
    seen = atlas.navigate().intersect(["flour", "oven"], mode="strict", angle=72, k=100)
    assert {hit["id"] for hit in seen.data["hits"]} == {i for i in first if max(first[i], second[i]) <= 72} != set()


@pytest.mark.parametrize("by_id", [False, True])
def test_a_path_holds_the_passage_that_joins_its_ends(atlas, by_id):
    ends = ["Glass Meridian", "Tessaly Cove"]
    ids = [atlas.search(name, k=1).data["hits"][0]["id"] for name in ends]
    steps = atlas.navigate().path(*(ids if by_id else ends), steps=1, k=1).data["steps"]
    found = [(step["step"], [hit["document"] for hit in step["hits"]]) for step in steps]
    assert found == [("start", ["film"]), ("step 1", ["director"]), ("end", ["town"])]
    assert steps[1]["hits"][0]["via"] == ids


def test_a_path_runs_from_the_side_of_its_start_to_that_of_its_end(atlas):
    steps = atlas.navigate().path("flour dough", "hive honey", steps=3, k=4).data["steps"]
    found = [[hit["document"] for hit in step["hits"]] for step in steps]
    assert [len(step) for step in found] == [1, 4, 4, 4, 1]
    assert any(name.startswith("bread") for name in found[1]) and any(name.startswith("bees") for name in found[3])


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("look", {"query": "flour"}),
        ("look", {"query": "flour", "expand": True}),
        ("look", {"query": "flour", "rerank": "none"}),
        ("focus", {"query": "flour", "min_alignment": -1}),
        ("zoom", {"query": "flour"}),
        ("intersect", {"concepts": ["flour", "oven"]}),
    ],
)
def test_a_filter_applies_before_ranking(atlas, tool, arguments):
    def found(conditions):
        return set(documents(atlas.call(f"sense_{tool}", arguments | {"filter": conditions})))

    assert set() < found({"subject": "bread", "n": {"gte": 9}}) <= {"bread9", "bread10", "bread11"}
    assert found({"subject": "none such"}) == set()
