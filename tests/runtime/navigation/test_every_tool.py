"""What holds for all the navigation tools."""

import json

import pytest

from sense_runtime.engine.arguments import parse_arguments
from sense_runtime.engine.pack import leased_build
from sense_runtime.errors import LimitError
from sense_runtime.tools.navigation import NAVIGATION_TOOLS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

CALLS = [
    ("sense_scan", {}),
    ("sense_scan", {"query": "flour"}),
    ("sense_look", {"query": "flour"}),
    ("sense_look", {"query": "flour and oven", "expand": True}),
    ("sense_look", {"query": "flour", "rerank": "mmr", "novelty": 1}),
    ("sense_focus", {"query": "flour"}),
    ("sense_zoom", {"query": "flour"}),
    ("sense_intersect", {"concepts": ["flour", "honey"]}),
    ("sense_path", {"start": "flour", "end": "honey"}),
    ("sense_suggest", {"query": "flour"}),
    ("sense_move", {"target": "toward:밀가루 flour"}),
    ("sense_remember", {"name": "here"}),
    ("sense_history", {}),
    ("sense_status", {}),
    ("sense_forget", {"ids": ["a", "b"]}),
    ("sense_ingest", {"items": [{"text": "Rye"}, {"text": "Spelt"}]}),
]
TAKING_K = {tool.name for tool in NAVIGATION_TOOLS if "k" in tool.params.model_fields}


def hits_of(data):
    return [hit for step in data.get("steps", [data]) for hit in step.get("hits", [])]


def test_the_calls_cover_every_tool():
    assert {name for name, _ in CALLS} == {tool.name for tool in NAVIGATION_TOOLS}


@pytest.mark.parametrize(("name", "arguments"), CALLS)
def test_the_text_keeps_to_the_budget_even_before_the_engine_clips(atlas, name, arguments):
    walk = atlas.navigate()
    walk.move("toward:밀가루 반죽 dough")
    walk.remember("start", notes="노트 " * 200)
    with leased_build(atlas) as build:
        tool = build.tool(name)
        for budget in (1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144, 233, 2_000):
            shown = tool.execute(build.stores, parse_arguments(tool, arguments)[0])(budget)
            assert 0 < len(shown.text.encode()) <= 4 * budget
            hits = hits_of(shown.data)
            assert all(hit["text"] in shown.text for hit in hits)
            assert budget < 21 or all(hit["text"] for hit in hits) or "left out]" in shown.text


@pytest.mark.parametrize(("name", "arguments"), [call for call in CALLS if call[0] in TAKING_K])
def test_a_default_k_gives_way_to_the_limit_and_a_given_one_is_refused(atlas, monkeypatch, name, arguments):
    def most_hits(**more):
        data = atlas.call(name, arguments | more).data
        return max(len(step["hits"]) for step in data.get("steps", [data]))

    assert most_hits() > 2
    monkeypatch.setenv("SENSE_MAX_HITS", "2")
    assert most_hits() == most_hits(k=2) == 2
    with pytest.raises(LimitError, match=r"k = 3 .* SENSE_MAX_HITS"):
        most_hits(k=3)


def test_an_empty_pack_says_how_to_fill_it(blank):
    for name, arguments in CALLS:
        result = blank.call(name, arguments)
        assert hits_of(result.data) == []
        assert "sense_ingest" in result.text or not {"query", "concepts", "start"} & set(arguments)


@pytest.mark.parametrize("target", ["origin", "to_point:only"])
def test_a_pack_of_one_passage_gives_that_one_or_none(blank, target):
    blank.navigate().ingest([{"id": "only", "text": "Flour and honey."}])
    blank.navigate().move(target)
    for name, arguments in CALLS:
        data = blank.call(name, arguments).data
        json.dumps(data, allow_nan=False)
        assert data["session"] == "default" and data["position"] and data["build"]
        found = {hit["id"] for hit in hits_of(data)}
        assert found == {"only"} if target == "origin" and {"hits", "steps"} & set(data) else found <= {"only"}


@pytest.mark.parametrize("query", ["???", "the", "밸브", "x " * 1_500])
def test_a_query_with_nothing_to_match_is_still_answered(atlas, query):
    walk = atlas.navigate()
    walk.move("to_point:film")
    for result in (
        *(tool(query) for tool in (walk.look, walk.focus, walk.zoom, walk.scan, walk.suggest)),
        walk.look(query, expand=True),
        walk.intersect([query, query]),
        walk.path(query, query),
    ):
        assert result.text and json.dumps(result.data, allow_nan=False)
