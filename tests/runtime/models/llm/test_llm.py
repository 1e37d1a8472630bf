import json
import socket
import threading

import pytest
from click.testing import CliRunner

from sense_runtime.cli import main
from sense_runtime.errors import SenseError
from sense_runtime.evaluation.runner import score
from sense_runtime.evaluation.systems import RetrievedContext
from sense_runtime.evaluation.targets import Target
from sense_runtime.limits import Limit
from sense_runtime.models.llm.client import Llm
from sense_runtime.models.llm.generation import generate_answer
from tests.loopback import serving

EVIDENCE = "The shop opens at nine."
CITATIONS = ({"id": "a", "location": "a.md:1"}, {"id": "b", "location": "b.md:1"})
KEY = "sk-not-to-be-seen"


def saying(content):
    message = {"message": {"content": content}}

    def answer(request):
        request.reply(json.dumps(message if request.path == "/api/chat" else {"choices": [message]}).encode())

    return answer


@pytest.fixture(scope="module")
def ask(write_pack):
    pack = write_pack({"docs/hours.txt": EVIDENCE}, sources={"d": {"type": "documents", "path": "docs"}})
    pack.release()

    def ask(url, *flags, question="When does the shop open?", env=None):
        arguments = ["ask", pack.name, question, "--answer", "--llm-url", url, "--llm-model", "m", *flags]
        return CliRunner().invoke(main, arguments, env=env)

    return ask


@pytest.mark.parametrize(
    ("ending", "path"),
    [
        ("", "/api/chat"),
        ("/api/chat", "/api/chat"),
        ("/v1/", "/v1/chat/completions"),
        ("/v1/chat/completions", "/v1/chat/completions"),
    ],
)
def test_the_answer_comes_with_its_sources_and_the_evidence(ask, ending, path):
    with serving(saying('{"sources": [1], "answer": "At nine."}')) as server:
        result = ask(server.url + ending, env={"SENSE_LLM_KEY": KEY})
    assert result.stdout.startswith("At nine.\n\nSources:\n- hours.txt:1\n\nEvidence:")
    (request,) = server.requests
    assert (request.path, request.headers["Authorization"]) == (path, f"Bearer {KEY}")
    assert EVIDENCE in request.json["messages"][1]["content"]


@pytest.mark.parametrize(
    ("reply", "text", "cited"),
    [
        ('```json\n{"sources": [2, 2, 9], "answer": "Nine"}\n```', "Nine", ["b"]),
        ('{"sources": [1], "answer": "Cut of', "Cut of", ["a"]),
        ("Nine [2].", "Nine [2].", ["b"]),
        ('{"sources": [], "answer": null}', "", []),
    ],
)
def test_untidy_replies_are_read_and_cannot_invent_a_source(reply, text, cited):
    with serving(saying(reply)) as server:
        answer = generate_answer(Llm(server.url, "m"), "When?", EVIDENCE, CITATIONS)
    assert (answer.text, [citation["id"] for citation in answer.citations]) == (text, cited)


def test_a_server_that_refuses_a_schema_is_asked_without_one():
    def answer(request):
        return request.reply(b"no", 400) if "response_format" in request.json else saying("Nine")(request)

    with serving(answer) as server:
        assert generate_answer(Llm(f"{server.url}/v1", "m"), "When?", EVIDENCE, CITATIONS).text == "Nine"


def test_an_unreachable_model_still_leaves_the_evidence(ask):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = ask(f"http://127.0.0.1:{closed.getsockname()[1]}", "--json")
    data = json.loads(result.stdout)
    assert (result.exit_code, data["answer"]) == (1, None)
    assert EVIDENCE in data["context"]
    assert "cannot be reached" in data["answer_error"]
    assert "cannot be reached" in result.stderr


def test_a_slow_model_is_asked_once_and_still_leaves_the_evidence(ask):
    done = threading.Event()
    with serving(lambda request: done.wait()) as server:
        result = ask(server.url, env={Limit.LLM_SECONDS.setting: "1"})
        done.set()
    assert (result.exit_code, len(server.requests)) == (1, 1)
    assert EVIDENCE in result.stdout
    assert f"did not answer within 1 s. Raise {Limit.LLM_SECONDS.setting}" in result.stderr


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (saying(" "), "empty answer"),
        (lambda request: request.reply(b"<html>"), "did not answer with JSON"),
        (lambda request: request.reply(b"[]"), "did not answer with a chat reply"),
    ],
)
def test_a_useless_reply_is_explained(ask, answer, message):
    with serving(answer) as server:
        result = ask(server.url)
    assert message in result.stderr
    assert EVIDENCE in result.stdout


@pytest.mark.parametrize(
    ("url", "key", "message"),
    [
        ("http://{host}/v1", f"{KEY}\n", "answered 401"),
        ("http://{host}/v1", f"{KEY}\u200b", "Copy it again"),
        (f"http://me:{KEY}@{{host}}/v1", "", "answered 401"),
        (f"http://{{host}}/v1?key={KEY}", "", "cannot hold a query"),
    ],
)
def test_a_key_is_never_shown(ask, url, key, message):
    with serving(lambda request: request.reply(f"Bad: {request.headers['Authorization']}.".encode(), 401)) as server:
        result = ask(url.format(host=server.url.removeprefix("http://")), "--json", env={"SENSE_LLM_KEY": key})
    assert message in result.stderr
    assert KEY not in result.output


def test_the_model_is_not_asked_without_evidence(ask):
    with serving(saying("Made up")) as server:
        result = ask(server.url, question="xylophone quasar")
    assert (result.exit_code, server.requests) == (0, [])
    assert "Nothing relevant" in result.stdout


def found(question, budget):
    return RetrievedContext(EVIDENCE, EVIDENCE, citations=CITATIONS)


def test_a_system_that_fails_scores_0_for_its_answer():
    def failing(question, budget):
        raise SenseError("It broke.")

    with serving(saying("At nine")) as server:
        scores = score([Target("When?", ("nine", "ten"))], {"a": found, "b": failing}, 100, Llm(server.url, "m"))
    assert [(row.answer_recall, row.problem) for row in scores.rows] == [(0.5, ""), (0, "It broke.")]


@pytest.mark.parametrize(
    ("second", "recalls", "failed"), [(saying(""), [1, 0], False), (lambda r: r.reply(b"", 403), [None, None], True)]
)
def test_an_empty_answer_scores_0_and_a_failed_model_scores_nothing(second, recalls, failed):
    answers = iter([saying("nine"), second])
    with serving(lambda request: next(answers)(request)) as server:
        scores = score([Target("When?", ("nine",))] * 2, {"a": found}, 100, Llm(server.url, "m"))
    assert [row.answer_recall for row in scores.rows] == recalls
    assert [row.recall for row in scores.rows] == [1, 1]
    assert bool(scores.llm_error) == failed
