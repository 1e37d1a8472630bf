"""What each released format stored still opens whole. The archives are never made again: mend the code, or migrate."""

import json
import tarfile
from pathlib import Path

import pytest
from click.testing import CliRunner
from redis import Redis

from scripts.redis_server import MISSING, redis_program, redis_server
from sense_runtime import open_pack
from sense_runtime.artifacts.manifest import BUILD_FORMAT, read_manifest
from sense_runtime.artifacts.phrases import hash_keys
from sense_runtime.cli import main
from sense_runtime.engine.pack import leased_build
from sense_runtime.evaluation.gold import load_cases
from sense_runtime.models.embedding.model_store import hash_model
from sense_runtime.pack.loading import load_pack
from sense_runtime.server.http.tokens import Tokens
from sense_runtime.text.words import terms

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))
BATTERIES = "workshop/battery-care.md"


def unpack(archive, folder):
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    return folder


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name)
def stored(request, tmp_path, monkeypatch):
    monkeypatch.setenv("SENSE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("SENSE_MAX_SESSION_IDLE_HOURS", "400000")
    return unpack(request.param, tmp_path)


@pytest.fixture
def engine(stored):
    with open_pack("demo") as engine:
        yield engine


def sense(*arguments):
    done = CliRunner().invoke(main, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def documents(result):
    return [hit["document"] for hit in result.data["hits"]]


def test_the_present_format_is_among_them(tmp_path):
    builds = [next(unpack(one, tmp_path / one.name).glob("home/packs/demo/builds/*")) for one in ARCHIVES]
    assert BUILD_FORMAT in [read_manifest(build).format for build in builds], "Run `python -m tests.formats.freeze`."


def test_a_stored_model_keeps_the_hash_by_which_builds_name_it(tmp_path):
    (tmp_path / "file").write_bytes(b"weights")
    assert hash_model({"onnx/model.onnx": tmp_path / "file"}).startswith("2ee958d696d2d750")


def test_a_pack_its_cases_and_a_token_are_read(stored):
    assert list(load_pack(stored / "pack/pack.json").pack.sources) == ["shop", "handbook", "tickets", "facts"]
    assert load_cases(stored / "pack", "gold")[0].question == "How many orders were cancelled?"
    grant = Tokens(stored / "tokens.json").grant((stored / "token").read_text())
    assert (grant.caller.name, grant.caller.may_ingest, grant.packs) == ("ana", True, {"demo"})


def test_a_remote_gives_the_build(stored, monkeypatch):
    [built] = sense("verify", "demo")["builds"]
    monkeypatch.setenv("SENSE_HOME", str(stored / "replica"))
    assert sense("pull", "demo", stored / "remote")["builds"][0]["build"] == built["build"]


@pytest.mark.parametrize("scanned", ["1", "1000"], ids=["indexed", "exact"])
def test_each_passage_is_found_by_its_id_its_terms_and_its_vector(stored, monkeypatch, scanned):
    monkeypatch.setenv("SENSE_MAX_SCANNED_PASSAGES", scanned)
    with open_pack("demo") as engine, leased_build(engine) as build:
        index = build.stores.index
        assert (index.hnsw is not None, len(index) > 20) == (scanned == "1", True)
        for row in range(len(index)):
            passage = build.stores.documents.passage(row)
            assert passage.text in engine.call("read", {"id": passage.id}).data["text"]
            stored = index.keys[index.terms[index.term_starts[row] : index.term_starts[row + 1]]]
            assert set(hash_keys(terms(passage.searched_text))) == set(stored)
            assert engine.search(passage.searched_text, mode="dense", k=1).data["hits"][0]["id"] == passage.id


def test_every_store_answers(engine):
    assert documents(engine.search("storing batteries in winter", mode="keyword"))[0] == BATTERIES
    assert set(documents(engine.search("battery", filter={"document": BATTERIES}))) == {BATTERIES}
    chain = engine.search("Who made the part in the ticket Hinge clicks when pedalling?").data["hits"]
    assert (chain[1]["document"], chain[1]["via"]) == ("operations/hinge-recall.md", [chain[0]["id"]])
    counted = engine.ask("How many customers are in Glasgow?")
    assert (counted.data["route"][0], counted.text.splitlines()[-1]) == ("nl2sql", "4")
    assert engine.call("sql", {"query": "SELECT count(*) FROM orders"}).data["rows"] == [[160]]
    supplied = engine.call("knowledge_graph", {"question": "Who supplies the Tern 700 Battery?"})
    assert supplied.data["answers"] == ["Nordkapp Energy"]
    assert "2020-11-02" in engine.ask("When was the person who arranges collection of damaged batteries hired?").text
    assert engine.navigate("new").scan().data["clusters"]
    assert "Tidewren Cycles" in engine.call("describe").text


def test_a_document_is_listed_outlined_and_read_by_section(engine):
    assert [row["id"] for row in engine.call("describe", {"documents": "battery-care"}).data["documents"]] == [
        BATTERIES
    ]
    title, first, *_ = engine.call("describe", {"document": BATTERIES}).data["sections"]
    text = engine.call("read", {"id": BATTERIES, "section": first["section"]}).data["text"]
    assert title["heading"] == "Battery care" and text.startswith(f"## {first['heading']}\n") and "\n## " not in text


@pytest.fixture(params=["sqlite", "redis"])
def state(request, stored, monkeypatch):
    if request.param == "sqlite":
        yield
        return
    if not redis_program():
        pytest.skip(MISSING)
    with redis_server(stored) as url, Redis.from_url(url) as redis:
        for command in json.loads((stored / "redis.json").read_bytes()).values():
            redis.execute_command(*(part.encode("latin-1") for part in command))
        monkeypatch.setenv("SENSE_STATE_URL", url)
        yield


def test_what_agents_wrote_is_there(state, engine):
    assert engine.navigate("walk").status().data["position"] == "Battery care"
    walk = engine.navigate("new")
    assert [(mark["name"], mark["notes"]) for mark in walk.history().data["bookmarks"]] == [("cells", "Start here.")]
    assert walk.move("to_bookmark:cells").data["position"] == "Battery care"
    [hit] = engine.search("kiln", filter={"shift": "late"}).data["hits"]
    assert (hit["id"], hit["title"], hit["text"]) == ("memo", "Kiln", "The kiln cools overnight.")
    assert documents(engine.search("zeppelin", mode="keyword")) == []
