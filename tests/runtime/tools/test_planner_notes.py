"""The planners put their caveats in both forms of a result, and keep the evidence before what supports it."""

import json

import pytest

from sense_runtime.engine.pack import call_as
from sense_runtime.server.structured import structured_content
from sense_runtime.text.budget import count_tokens
from sense_runtime.tools.navigation.base import Caller

FILES = {
    "boats.csv": "id,name,colour,length\n" + "".join(f"{n},Boat {n},red,{min(n, 58)}\n" for n in range(60)),
    "f.csv": "subject,relation,object\nAda,SAILS,Tern\nBram,SAILS,Tern\nCleo,SAILS,Auk\nDov,SAILS,Auk\n"
    + "".join(f"Ada,BUILT,Hull {n}\n" for n in range(60)),
}


@pytest.fixture(scope="module")
def port(make_pack):
    sources = {"port": {"type": "tables", "path": "boats.csv"}, "f": {"type": "triples", "path": "f.csv"}}
    return make_pack(FILES, sources=sources)


def both_forms(engine, tool, question, budget):
    with call_as(engine, Caller(), tool, {"question": question, "budget": budget}) as reply:
        return reply.result(), structured_content(reply)


@pytest.mark.parametrize(
    ("tool", "question", "caveat"),
    [
        ("knowledge_graph", "Who built Hull 7 lately?", "Not accounted for: lately"),
        ("knowledge_graph", "Why does Ada sail?", "not an answer"),
        ("knowledge_graph", "Who sails the most?", "4 tie for the most"),
        ("knowledge_graph", "What do Ada and Cleo both sail?", "No answers"),
        ("knowledge_graph", "Who sails the Zephyr?", "names no entity"),
        ("nl2sql", "Which boats feel lonely?", "no table, column or stored value explains"),
        ("nl2sql", "Which boat has the greatest length?", "Other rows tie"),
        ("ask", "Who sails the most?", "4 tie for the most"),
        ("ask", "Which red boats feel lonely?", "The question got no query"),
    ],
)
def test_each_form_has_the_caveat_at_every_budget(port, tool, question, caveat):
    for budget in (100, 130, 200, 450, 2_000, 8_000):
        result, content = both_forms(port, tool, question, budget)
        assert caveat in result.text
        assert caveat in " ".join(result.data["notes"])
        assert caveat in " ".join(content["notes"])
        assert max(count_tokens(result.text), count_tokens(json.dumps(content, ensure_ascii=False))) <= budget


def test_the_caption_of_a_lead_is_a_note(port):
    assert "Not an answer, as it ignores 'feel', 'lonely'" in port.ask("Which red boats feel lonely?").data["notes"]


def test_a_finding_that_does_not_fit_leaves_its_room_to_a_weaker_one(port):
    data = port.ask("Who built Hull 7 lately?", budget=100).data
    assert data["route"] == ["knowledge_graph"]
    assert "Not accounted for: lately." in data["notes"]


def test_both_forms_of_ask_have_the_guess_of_a_weaker_finding(demo):
    guessed = 0
    for budget in range(150, 450, 15):
        result, content = both_forms(demo, "ask", "Who designed the Heron City brochure?", budget)
        guessed += (in_text := "Meaning guessed: brochure" in result.text)
        assert in_text == ("Meaning guessed: brochure." in content["notes"])
    assert guessed > 10


def test_answers_outlast_paths_in_the_json(port):
    result, content = both_forms(port, "knowledge_graph", "What has Ada built?", 200)
    assert len(result.data["paths"]) == len(result.data["answers"]) == 60
    assert len(content["answers"]) > 40
    assert content["paths"] == result.data["paths"][:1]


def test_rows_outlast_the_schema_in_the_json(port):
    result, content = both_forms(port, "nl2sql", "Which boats are red?", 200)
    assert "boats(" in result.data["schema"]
    assert (len(content["rows"]) > 30, content["schema"]) == (True, "")
