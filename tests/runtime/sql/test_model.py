import json
from contextlib import ExitStack

import pytest

from tests.loopback import serving

UNSURE = "Which growers in peru are the most venerable?"
OLDEST = "SELECT name FROM growers ORDER BY founded LIMIT 1"


@pytest.fixture
def model(monkeypatch):
    """Configures a model that gives these replies in turn. A number is an HTTP status."""
    with ExitStack() as servers:

        def configure(*replies):
            waiting = list(replies)

            def answer(request):
                if isinstance(reply := waiting.pop(0), int):
                    return request.reply(b"{}", reply)
                return request.reply(json.dumps({"choices": [{"message": {"content": reply}}]}).encode())

            server = servers.enter_context(serving(answer))
            monkeypatch.setenv("SENSE_LLM_URL", f"{server.url}/v1")
            monkeypatch.setenv("SENSE_LLM_MODEL", "scribe")
            return server

        yield configure


def written(sql):
    return json.dumps({"sql": sql})


def prompts(server):
    return [request.json["messages"][-1]["content"] for request in server.requests]


@pytest.mark.parametrize("reply", [written(OLDEST), f"```json\n{written(OLDEST)}\n```", f"```sql\n{OLDEST}\n```"])
def test_the_model_takes_an_unsure_question_and_is_named(nursery, model, reply):
    server = model(reply)
    result = nursery.call("nl2sql", {"question": UNSURE})
    assert (result.data["sql"], result.data["rows"], result.data["model"]) == (OLDEST, [["Alder Farm"]], "scribe")
    assert result.text.startswith("The language model 'scribe' wrote this query")
    assert result.data["notes"] == ["The language model 'scribe' wrote this query"]
    assert "growers.country = 'Peru'" in prompts(server)[0]


def test_the_model_is_spared_sure_questions_and_those_for_documents(nursery, model):
    server = model()
    assert nursery.call("nl2sql", {"question": "How many growers are there?"}).data["model"] is None
    nursery.call("ask", {"question": "How do I water the Moon Fern?"})
    assert not server.requests


def test_an_error_goes_back_for_one_repair(nursery, model):
    server = model(written("SELECT nickname FROM growers"), written(OLDEST))
    assert nursery.call("nl2sql", {"question": UNSURE}).data["rows"] == [["Alder Farm"]]
    assert "SELECT nickname FROM growers" in prompts(server)[1]
    assert "not found" in prompts(server)[1]


@pytest.mark.parametrize(
    ("replies", "reason"),
    [
        ([written("DELETE FROM growers")] * 2, "Only a query that reads"),
        ([written("")], "wrote no query"),
        ([401], "'scribe'"),
    ],
)
def test_a_failing_model_leaves_the_schema(nursery, model, replies, reason):
    server = model(*replies)
    result = nursery.call("nl2sql", {"question": UNSURE})
    assert (result.data["sql"], result.data["model"], len(server.requests)) == (None, None, len(replies))
    assert reason in result.data["reason"]
    assert "growers(id" in result.text
    assert nursery.call("sql", {"query": "SELECT count(*) FROM growers"}).data["rows"] == [[4]]
