"""Language models that think before they answer, and servers that refuse an option."""

import json

import pytest

from sense_runtime.errors import SenseError
from sense_runtime.models.llm.client import Llm
from sense_runtime.models.llm.generation import generate_answer
from tests.loopback import serving

CITATIONS = ({"id": "a", "location": "a.md:1"},)
ANSWER = '{"sources": [1], "answer": "At nine."}'


@pytest.fixture
def ask(request):
    """What is learnt about a model lasts for the process, so each test has a model of its own."""
    return lambda url: generate_answer(Llm(url, request.node.name), "When?", "It opens at nine.", CITATIONS).text


def reply(request, content, ending="stop"):
    choice = {"message": {"content": content}, "finish_reason": ending}
    body = (
        {"message": choice["message"], "done_reason": ending} if request.path == "/api/chat" else {"choices": [choice]}
    )
    request.reply(json.dumps(body).encode())


def cap_of(request):
    sent = request.json
    return sent.get("max_tokens") or sent.get("max_completion_tokens") or sent["options"]["num_predict"]


@pytest.mark.parametrize("path", ["", "/v1"])
@pytest.mark.parametrize(
    ("cut", "whole"),
    [
        (None, ANSWER),
        ('{"sources": [1], "answer": "At n', ANSWER),
        ("<think>" + "Hm. " * 600, '<think>Is it {"answer": "At ten."}?</think>\n' + ANSWER),
        ("", 'Is it {"answer": "At ten."}?</think>\n' + ANSWER),
    ],
    ids=["hidden", "hidden, and the answer begun", "in the text", "with no opening tag"],
)
def test_a_model_that_thinks_is_given_room_from_then_on(ask, path, cut, whole):
    with serving(lambda sent: reply(sent, whole) if cap_of(sent) > 5000 else reply(sent, cut, "length")) as server:
        assert [ask(server.url + path) for _ in range(2)] == ["At nine."] * 2
    assert len(server.requests) == 3


def test_thinking_that_never_ends_is_named(ask):
    with serving(lambda sent: reply(sent, "", "length")) as server, pytest.raises(SenseError, match="still thinking"):
        ask(f"{server.url}/v1")


def test_thinking_that_the_server_reports_counts_though_much_of_the_answer_came(ask):
    choice = {"message": {"content": '{"answer": "' + "At nine. " * 100}, "finish_reason": "length"}
    cut = json.dumps({"choices": [choice], "usage": {"completion_tokens_details": {"reasoning_tokens": 256}}}).encode()
    with serving(lambda sent: reply(sent, ANSWER) if cap_of(sent) > 5000 else sent.reply(cut)) as server:
        assert ask(f"{server.url}/v1") == "At nine."


@pytest.mark.parametrize("filler", ["nine and ", "9", " "])
def test_a_reply_that_runs_on_is_marked_as_cut_and_never_taken_for_whole(ask, filler):
    with serving(lambda sent: reply(sent, '{"answer": "At' + filler * 510, "length")) as server:
        assert ask(server.url).endswith("[The answer was cut off here.]") and len(server.requests) == 1
        with pytest.raises(SenseError, match="did not finish"):
            Llm(server.url, "m").complete("Write SQL.", "How many?", {})


@pytest.mark.parametrize("is_named", [True, False])
@pytest.mark.parametrize(
    ("refused", "kept"),
    [
        (["max_tokens", "temperature"], {"max_completion_tokens", "response_format"}),
        (["response_format"], {"max_tokens", "temperature"}),
    ],
)
def test_only_the_refused_options_are_given_up_and_only_once(ask, refused, kept, is_named):
    def answer(request):
        if faults := [name for name in refused if name in request.json]:
            request.reply(f"Unsupported parameter: '{faults[0]}'".encode() if is_named else b"No.", 400)
        else:
            reply(request, ANSWER)

    with serving(answer) as server:
        ask(f"{server.url}/v1")
        assert not is_named or len(server.requests) == len(refused) + 1
        server.requests.clear()
        assert ask(f"{server.url}/v1") == "At nine."
    assert [request.json.keys() - {"model", "messages"} for request in server.requests] == [kept]


def test_a_refusal_with_another_cause_is_shown_and_costs_no_option(ask):
    with serving(lambda request: request.reply(b"The prompt is too long", 400)) as server:
        with pytest.raises(SenseError, match="answered 400: The prompt is too long"):
            ask(f"{server.url}/v1")
        server.answer = lambda request: reply(request, ANSWER)
        ask(f"{server.url}/v1")
    assert {"max_tokens", "temperature", "response_format"} < server.requests[-1].json.keys()
