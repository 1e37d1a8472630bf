import json
import re

import numpy as np
import pytest
from mcp import Client

from sense_runtime.errors import SenseError
from sense_runtime.models.embedding.base import open_embedder, prepare_embedder
from sense_runtime.pack.embedder import EmbedderSpec
from sense_runtime.server.protocol import create_server
from tests.loopback import embeddings, serving, vector_of


@pytest.fixture
def server():
    with serving(embeddings("first")) as server:
        yield server


@pytest.fixture(params=["ollama", "openai"])
def prepare(request, server, tmp_path, monkeypatch):
    monkeypatch.setenv("SENSE_HOME", str(tmp_path))
    defaults = {"provider": request.param, "model": "first", "baseUrl": server.url}
    return lambda **spec: prepare_embedder(EmbedderSpec(**defaults | spec), tmp_path)


def unit(texts):
    vectors = np.array([vector_of(text, "first") for text in texts])
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_the_dimension_is_probed_and_texts_go_in_batches(prepare, server):
    embedder, texts = prepare(), [f"text {number}" for number in range(130)]
    assert embedder.identity.dimension == 32
    server.requests.clear()
    np.testing.assert_allclose(embedder.embed(texts), unit(texts), atol=1e-6)
    assert [len(request.json["input"]) for request in server.requests] == [64, 64, 2]


@pytest.mark.parametrize(("status", "most", "sizes"), [(413, 32, [32, 32, 6]), (400, 10, [8] * 8 + [6])])
def test_the_size_of_a_batch_is_learnt_from_the_refusal(prepare, server, status, most, sizes):
    embedder, texts = prepare(), [f"text {number}" for number in range(70)]
    server.answer = lambda sent: sent.reply(status=status) if sent.json["input"][most:] else embeddings("first")(sent)
    np.testing.assert_allclose(embedder.embed(texts), unit(texts), atol=1e-6)
    server.requests.clear()
    embedder.embed(texts)
    assert [len(request.json["input"]) for request in server.requests] == sizes


def test_a_text_that_is_refused_alone_ends_the_halving(prepare, server):
    embedder = prepare()
    server.answer = lambda sent: (
        sent.reply(b"Too long", 400) if "x" in sent.json["input"] else embeddings("first")(sent)
    )
    with pytest.raises(SenseError, match="answered 400: Too long"):
        embedder.embed(["a", "b", "x", "c"])


@pytest.mark.parametrize("indexes", [[{"index": 2}, {}, {"index": 1}], [{}, {}, {}]], ids=["no 0", "none"])
def test_embeddings_with_no_index_keep_their_place(prepare, server, indexes):
    embedder, texts = prepare(provider="openai"), ["a", "b", "c"]
    order = "cab" if any(indexes) else "abc"
    data = [index | {"embedding": vector_of(text, "first")} for index, text in zip(indexes, order, strict=True)]
    server.answer = lambda request: request.reply(json.dumps({"data": data}).encode())
    np.testing.assert_allclose(embedder.embed(texts), unit(texts), atol=1e-6)


def test_a_query_gets_its_prefix_after_reopening(prepare):
    embedder = open_embedder(prepare(queryPrefix="query: ").identity)
    np.testing.assert_allclose(embedder.embed_queries(["pump"]), unit(["query: pump"]), atol=1e-6)


def test_a_busy_server_is_asked_again(prepare, server):
    server.answer = lambda request: embeddings("first")(request) if server.requests[1:] else request.reply(status=429)
    assert prepare().identity.dimension == 32


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (404, b'{"error": "pull the model first"}', "answered 404.*pull the model first"),
        (200, b"<html>", "did not answer with JSON"),
        (200, b"[]", "did not answer with embeddings"),
        (200, b'{"embeddings": [[]], "data": [{"index": 0, "embedding": []}]}', "did not answer with embeddings"),
        (200, b'{"embeddings": [null], "data": [{"index": 0, "embedding": null}]}', "did not answer with embeddings"),
    ],
)
def test_a_useless_answer_is_explained(prepare, server, status, body, message):
    server.answer = lambda request: request.reply(body, status)
    with pytest.raises(SenseError, match=message):
        prepare()


@pytest.mark.parametrize("key", ["hunter2", " hunter2\n"])
def test_the_key_is_sent_but_never_kept_or_shown(prepare, server, tmp_path, monkeypatch, key):
    with pytest.raises(SenseError, match="set the environment variable FARM_KEY"):
        prepare(apiKeyEnv="FARM_KEY")
    monkeypatch.setenv("FARM_KEY", key)
    kept = prepare(apiKeyEnv="FARM_KEY").identity.model_dump_json()
    assert {request.headers["Authorization"] for request in server.requests} == {"Bearer hunter2"}
    assert "hunter2" not in kept + "".join(file.read_text() for file in tmp_path.rglob("*") if file.is_file())
    server.answer = lambda request: request.reply(b"Wrong key: hunter2", 401)
    with pytest.raises(SenseError, match=r"Wrong key: \*\*\*"):
        prepare(apiKeyEnv="FARM_KEY")


def test_openais_own_key_is_not_sent_to_another_server(prepare, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "hunter2")
    prepare()
    assert {request.headers["Authorization"] for request in server.requests} == {None}


def test_a_password_in_the_address_must_come_from_the_environment(prepare, server, monkeypatch):
    for url in (server.url.replace("//", "//ann:hunter2@"), f"{server.url}?key=hunter2"):
        with pytest.raises(SenseError, match="cannot hold a password"):
            prepare(baseUrl=url)
    monkeypatch.setenv("PASSWORD", "hunter2")
    assert "hunter2" not in prepare(baseUrl=server.url.replace("//", "//ann:${PASSWORD}@")).identity.model_dump_json()
    assert server.requests[0].headers["Authorization"] == "Basic YW5uOmh1bnRlcjI="


def test_another_model_of_the_same_dimension_is_refused_naming_both(prepare, server):
    identity = prepare().identity
    assert prepare().identity == identity
    server.answer = embeddings("second")
    with pytest.raises(SenseError, match=r"embedded with \w+ 'first'.*served as 'second'"):
        open_embedder(identity)
    assert prepare().identity.digest != identity.digest


@pytest.fixture
def embedded_by_first(make_pack, server):
    return make_pack(
        {"kiln.md": "The kiln cools overnight."},
        sources={"docs": {"type": "documents", "path": "kiln.md"}},
        embedder={"provider": "ollama", "model": "first", "baseUrl": server.url},
    )


@pytest.mark.anyio
async def test_a_client_of_a_build_served_with_another_model_gets_that_refusal(embedded_by_first, server):
    server.answer = embeddings("second")
    async with Client(create_server([embedded_by_first])) as client:
        for tool, argument in (("vector_search", "query"), ("sense_look", "query"), ("ask", "question")):
            refusal = await client.call_tool(tool, {argument: "When does the kiln cool?"})
            assert refusal.is_error
            assert re.search(r"embedded with ollama 'first'.*served as 'second'", refusal.content[0].text)
        server.answer = embeddings("first")
        answer = await client.call_tool("vector_search", {"query": "When does the kiln cool?"})
    assert not answer.is_error and "cools overnight" in answer.content[0].text
