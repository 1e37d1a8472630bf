"""The whole loop, against a scripted model on the loopback address that refuses what the real APIs refuse."""

import json
import re

import pytest
from click.testing import CliRunner

from benchmarks.__main__ import main
from benchmarks.agent import comparison
from benchmarks.agent.episode import play
from benchmarks.agent.model import Model
from benchmarks.agent.toolbox import served, top_k_alone
from benchmarks.harness import Run
from benchmarks.navigation.corpus import Item, LinkedCorpus, Subject
from benchmarks.navigation.tasks import Task
from sense_pipelines.progress import LoggedProgress
from sense_runtime.engine.pack import leased_build
from sense_runtime.errors import SenseError
from tests.loopback import serving

KEY = "key-of-the-test"
TEXTS = {
    "Amber Kiln": "The Amber Kiln fires porcelain. It was built by Osric Vane.",
    "Osric Vane": "Osric Vane grew up in Tarnwick.",
    **{f"Field {letter}": f"Barley grows on plot {letter * 4}." for letter in "abcdefghijkl"},
}
CORPUS = LinkedCorpus({title: Item(title, text, (Subject("all", title),)) for title, text in TEXTS.items()}, [])
QUESTION = "Who built the kiln that fires porcelain?"
TASKS = [Task(name, "multi-hop", QUESTION, ("Amber Kiln", "Osric Vane"), ("Osric Vane",), ()) for name in "xyz"]


class Anthropic:
    name, path = "anthropic", "/v1/messages"

    def read(self, request):
        """The tools' schemas by name, and everything that the model was told, in order."""
        assert (request.headers["x-api-key"], request.headers["anthropic-version"]) == (KEY, "2023-06-01")
        assert "Authorization" not in request.headers
        assert request.json["max_tokens"] > 0
        told, waiting = [request.json["system"]], []
        for message in request.json["messages"]:
            blocks = message["content"]
            assert blocks
            assert all(block["text"].strip() for block in blocks if block["type"] == "text")
            assert [block["tool_use_id"] for block in blocks[: len(waiting)]] == waiting
            uses = [block for block in blocks if block["type"] == "tool_use"]
            assert all(isinstance(use["input"], dict) for use in uses)
            assert not uses or blocks[0] == {"type": "thinking", "thinking": "Hm.", "signature": "abc"}
            waiting = [use["id"] for use in uses]
            if message["role"] == "user":
                told += [b.get("text") or "Error: " * b["is_error"] + b["content"] for b in blocks]
        assert message["role"] == "user"
        return {tool["name"]: tool["input_schema"] for tool in request.json["tools"]}, told

    def write(self, calls):
        uses = [{"type": "tool_use", "id": id_, "name": tool, "input": given} for id_, tool, given in calls]
        thinking = [{"type": "thinking", "thinking": "Hm.", "signature": "abc"}] * bool(uses)
        usage = {"input_tokens": 70, "cache_read_input_tokens": 30, "cache_creation_input_tokens": None}
        return {"content": [*thinking, {"type": "text", "text": ""}, *uses], "usage": usage | {"output_tokens": 7}}


class OpenAi:
    name, path = "openai", "/v1/chat/completions"

    def read(self, request):
        assert request.headers["Authorization"] == f"Bearer {KEY}"
        told, waiting = [], []
        for message in request.json["messages"]:
            assert message.get("tool_call_id") == (waiting.pop(0) if waiting else None)
            assert message.get("tool_calls") or isinstance(message["content"], str)
            assert message.get("tool_calls") != []
            for call in message.get("tool_calls", []):
                assert isinstance(json.loads(call["function"]["arguments"]), dict)
                waiting.append(call["id"])
            told += [message["content"]] * (message["role"] != "assistant")
        assert not waiting
        assert {tool["type"] for tool in request.json["tools"]} == {"function"}
        return {tool["function"]["name"]: tool["function"]["parameters"] for tool in request.json["tools"]}, told

    def write(self, calls):
        written = [
            {"id": id_, "type": "function", "function": {"name": tool, "arguments": json.dumps(given)}}
            if isinstance(given, dict)
            else {"type": "function", "function": {"name": tool, "arguments": given}}
            for id_, tool, given in calls
        ]
        message = {"role": "assistant", "content": None, "tool_calls": written}
        return {"choices": [{"message": message}], "usage": {"prompt_tokens": 100, "completion_tokens": 7}}


@pytest.fixture(params=[Anthropic(), OpenAi()], ids=lambda api: api.name)
def api(request, monkeypatch):
    monkeypatch.setenv("SENSE_LLM_KEY", KEY)
    return request.param


def acting(api, policy):
    """`policy` takes the tools and what the model was told, and gives its calls, or None for a refusal."""

    def answer(request):
        assert (request.path, request.json["model"]) == (api.path, "scripted")
        request.tools, request.told = api.read(request)
        if (calls := policy(request.tools, request.told)) is None:
            return request.reply(f"No credit left for {KEY}".encode(), 402)
        turn = len(request.json["messages"])
        return request.reply(json.dumps(api.write([(f"c{turn}_{n}", *call) for n, call in enumerate(calls)])).encode())

    return serving(answer)


def hit_ids(text):
    return re.findall(r"^\[(\w+)\]", text, re.MULTILINE)


def navigating(tools, told):
    """With Sense: look, move to the hit, look again. Without: one search."""
    if "sense_look" not in tools:
        return [("submit", {"ids": hit_ids(told[2])})] if told[2:] else [("vector_search", {"query": told[1], "k": 1})]
    if len(told) == 2:
        return [("sense_look", {"query": told[1], "k": 1})]
    if len(told) == 3:
        look = ("sense_look", {"query": "Osric Vane grew up in Tarnwick", "k": 1})
        return [("sense_move", {"target": f"to_point:{hit_ids(told[2])[0]}"}), look]
    return [("submit", {"ids": hit_ids(told[2]) + hit_ids(told[4])})]


@pytest.fixture(scope="module")
def build():
    pack_json = {"sources": {"i": {"type": "records", "path": "i.jsonl"}}, "embedder": {"provider": "hash"}}
    with (
        Run(LoggedProgress(print)).pack("kilns", {"i.jsonl": CORPUS.records()}, **pack_json) as engine,
        leased_build(engine) as held,
    ):
        yield held


@pytest.fixture(scope="module")
def ids(build):
    return {passage["document"]: passage["id"] for passage in build.stores.documents.passages.to_pylist()}


@pytest.fixture
def script(api, build, ids):
    """Plays one episode in which the model makes the given calls in each turn, and gives it with the last request."""

    def run(*turns, toolbox=lambda sense: sense):
        replies = iter(turns)
        with acting(api, lambda tools, told: next(replies)) as server, served(build.folder) as sense:
            model, documents = Model(api.name, server.url, "scripted"), {id_: title for title, id_ in ids.items()}
            return play(model, toolbox(sense), QUESTION, len(turns), documents), server.requests[-1]

    return run


@pytest.fixture
def command(api, monkeypatch):
    monkeypatch.setitem(comparison.CORPORA, "synthetic", (lambda: (CORPUS, TASKS), {"embedder": {"provider": "hash"}}))

    def run(policy, *options):
        with acting(api, policy) as server:
            chosen = ["--api", api.name, "--llm-url", server.url + api.path, "--llm-model", "scripted"]
            return CliRunner().invoke(main, ["agent", "synthetic", *chosen, *options]), server.requests

    return run


def table_of(output):
    rows = (re.split(r"\s{2,}", line) for line in output.splitlines())
    return {row[0]: row[1:] for row in rows if len(row) == 3}


def test_both_systems_are_scored_with_their_calls_and_tokens(command, sense_home):
    result, requests = command(navigating, "--tasks", "2")
    assert result.exit_code == 0, result.output
    assert table_of(result.output) == {
        "": ["sense", "top-k"],
        "multi-hop P@5": ["0.400", "0.200"],
        "multi-hop P@10": ["0.200", "0.100"],
        "multi-hop bridges": ["1.000", "0.000"],
        "overall P@5": ["0.400", "0.200"],
        "overall bridges": ["1.000", "0.000"],
        "documents submitted": ["2.000", "1.000"],
        "turns": ["3.000", "2.000"],
        "tool calls": ["3.000", "1.000"],
        "failed calls": ["0.000", "0.000"],
        "input tokens": ["300.000", "200.000"],
        "output tokens": ["21.000", "14.000"],
    }
    with_sense, alone = requests[0], requests[3]
    assert {"sense_scan", "sense_path", "ask", "read", "submit"} <= with_sense.tools.keys()
    assert "`sense_move` to a hit" in with_sense.told[0]
    assert list(alone.tools) == ["vector_search", "submit"]
    assert list(alone.tools["vector_search"]["properties"]) == ["query", "k", "budget"]
    assert with_sense.told[0].partition("\n")[0] == alone.told[0].partition("\n")[0]
    assert requests[6].told[2].startswith("From the origin"), "The first task's move reached the second."
    folder = sense_home / result.output.rpartition(": ")[2].strip()
    episodes = [json.loads(line) for line in (folder / "episodes.jsonl").read_text().splitlines()]
    assert [episode["documents"] for episode in episodes] == [["Amber Kiln", "Osric Vane"], ["Amber Kiln"]] * 2
    assert [file.name for file in sorted(folder.iterdir())] == ["agent-synthetic.parquet", "episodes.jsonl"]


def test_a_refusal_keeps_the_tasks_that_both_systems_finished_and_hides_the_key(command):
    replies = iter(range(100))
    result, _ = command(lambda tools, told: navigating(tools, told) if next(replies) < 8 else None)
    assert result.exit_code == 1
    assert table_of(result.output)["overall P@5"] == ["0.400", "0.200"]
    assert "scripted on 1 task," in result.output
    assert "answered 402: No credit left for ***." in result.output


def test_malformed_calls_are_explained_and_the_episode_goes_on(script, ids):
    mistakes = [("sense_lok", {}), ("sense_look", '{"query": "kil'), ("sense_look", {"k": 1}), ("submit", {"ids": "a"})]
    episode, last = script(mistakes, [], [("submit", {"ids": [f"[{ids['Osric Vane']}]"]})])
    assert last.told[2:4] == [
        "Error: There is no tool 'sense_lok'. Did you mean 'sense_look'?",
        "Error: The arguments must be a JSON object.",
    ]
    assert last.told[4].startswith("Error: The arguments of sense_look are not valid: query")
    assert last.told[5].startswith("Error: submit takes")
    assert last.told[6].startswith("Call a tool")
    assert episode.documents == ["Osric Vane"]
    assert episode.costs() == {"turns": 3, "tool calls": 3, "failed calls": 4, "input tokens": 300, "output tokens": 21}


def test_a_model_that_runs_out_of_turns_is_warned_and_submits_nothing(script):
    search = ("vector_search", {"query": "barley", "k": 1})
    episode, last = script([search] * 6, [search])
    assert [len(hit_ids(text)) for text in last.told[2:7]] == [1] * 5
    assert last.told[7:] == ["Error: Only 5 calls are run in a turn.", "This is your last turn. Call `submit` now."]
    assert (episode.documents, episode.turns) == ([], 2)


def test_only_ids_count_and_only_ten_documents(script, ids):
    fields = [title for title in TEXTS if title.startswith("Field")]
    submit = ("submit", {"ids": ["Osric Vane", ids[fields[0]], *(ids[title] for title in fields)]})
    episode, last = script([submit], [])
    assert last.told[2] == "Error: These are not passage ids: Osric Vane. Submit again."
    assert episode.documents == fields[:10]


def test_top_k_cannot_reach_the_other_tools_or_follow_links(script, build, ids):
    calls = [("sense_look", {"query": QUESTION}), ("vector_search", {"query": QUESTION, "mode": "auto"})]
    calls.append(("vector_search", {"query": "porcelain", "k": 5}))
    _, last = script(calls, [], toolbox=lambda sense: top_k_alone(sense, "keyword"))
    assert last.told[2].startswith("Error: There is no tool 'sense_look'.")
    assert last.told[3].startswith("Error: vector_search has no argument 'mode'.")
    assert hit_ids(last.told[4]) == [ids["Amber Kiln"]]


def test_an_overloaded_server_is_asked_again_and_a_wrong_one_is_named(api):
    replies = iter([(b"overloaded", 529), (json.dumps(api.write([])).encode(), 200), (b'{"data": []}', 200)])
    with serving(lambda request: request.reply(*next(replies))) as server:
        chat = Model(api.name, f"{server.url}/v1/", "scripted").chat("Be brief.", [])
        assert chat.send([], "Hello").output_tokens == 7
        with pytest.raises(SenseError, match="did not answer with a chat reply"):
            chat.send([], "Again")
    assert [request.path for request in server.requests] == [api.path] * 3
