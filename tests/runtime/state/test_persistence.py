"""What agents write outlasts the process and the build."""

import json
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from sense_runtime import Engine, SenseError, open_pack
from sense_runtime.engine.pack import leased_build
from sense_runtime.home import pack_home
from sense_runtime.state.sqlite import SqliteState
from tests.loopback import embeddings, serving

TEXTS = {
    "kept": "The kiln fires stoneware overnight.",
    "edited": "The wheel throws porcelain bowls.",
    "removed": "Cobalt glaze turns deep blue.",
    "sibling": "Mix the cobalt glaze thinly for a pale blue.",
}
INGEST_AND_DIE = """
import os, sys
from sense_runtime import open_pack
open_pack(sys.argv[1]).navigate().ingest([{"id": "last", "text": "Last words."}])
os._exit(0)
"""


def records(texts):
    return {"r.jsonl": "\n".join(json.dumps({"id": id_, "title": id_, "text": text}) for id_, text in texts.items())}


def nearest(walk, bookmark):
    return walk.move(f"to_bookmark:{bookmark}").data["near"][0]["document"]


@pytest.fixture
def state_file(built_blank):
    file = pack_home(built_blank.name) / "state.sqlite"
    yield file
    file.unlink(missing_ok=True)


def test_places_and_items_survive_a_restart_a_rebuild_and_another_embedder(write_pack):
    pack = write_pack(records(TEXTS), sources={"r": {"type": "records", "path": "r.jsonl"}})
    pack.release()
    with open_pack(pack.name) as engine:
        walk = engine.navigate()
        walk.ingest([{"id": "note", "text": "Wedge the clay first."}])
        cluster = walk.scan("cobalt glaze", clusters=1).data["clusters"][0]["id"]
        for name in ("note", "removed", "edited", "kept"):
            walk.move(f"to_point:{name}")
            walk.remember(name)
        walk.look("clay", k=2)
        before = walk.history().data, walk.status().data

    with open_pack(pack.name) as engine:
        walk = engine.navigate()
        assert (walk.history().data, walk.status().data) == before
        assert (before[1]["position"], before[1]["counts"]["explored"], len(before[0]["trail"])) == ("kept", 2, 10)

        texts = {"first": "Every row has moved.", **TEXTS, "edited": "The wheel throws porcelain bowls and cups."}
        del texts["removed"]
        pack.write(records(texts)).release()
        after = walk.history().data
        assert after.pop("build") != before[0].pop("build") and after == before[0]
        places = {name: nearest(walk, name) for name in ("note", "kept", "edited", "removed")}
        assert places == {"note": "note", "kept": "kept", "edited": "edited", "removed": "sibling"}
        assert walk.move(cluster).data["near"]

        with serving(embeddings("farm")) as server:
            pack.write(embedder={"provider": "ollama", "model": "farm", "baseUrl": server.url}).release()
            assert walk.status().data["dimension"] == 32
            assert [nearest(walk, name) for name in ("note", "kept")] == ["note", "kept"]
            assert nearest(walk, "removed") and walk.look("clay", novelty=1, angle=180).data["hits"]
            hit = engine.search("Wedge the clay first.", mode="dense").data["hits"][0]
            assert (hit["id"], hit["score"]) == ("note", 1)


def test_an_acknowledged_item_outlives_its_process_and_reaches_one_that_is_running(built_blank, state_file):
    with open_pack(built_blank.name) as engine:
        assert engine.search("words").data["hits"] == [] and not state_file.exists()
        subprocess.run([sys.executable, "-c", INGEST_AND_DIE, engine.name], check=True, timeout=120)
        assert [hit["id"] for hit in engine.search("words").data["hits"]] == ["last"]


def test_forgotten_text_leaves_other_servers_and_the_file(built_blank, state_file):
    with open_pack(built_blank.name) as writer, open_pack(built_blank.name) as reader:
        writer.navigate().ingest([{"id": "pin", "text": "The safe opens with xyzzy."}])
        reader.navigate().move("to_point:pin")
        reader.navigate().remember("safe")
        assert b"xyzzy" in state_file.read_bytes()
        writer.navigate().forget(["pin"])
        assert reader.search("safe").data["hits"] == reader.navigate().move("to_bookmark:safe").data["near"] == []
    assert b"xyzzy" not in state_file.read_bytes()


def test_writers_at_once_lose_nothing(built_blank, state_file):
    def write(number):
        walk = engines[number % 2].navigate()
        walk.ingest([{"id": f"n{number}", "text": "note"}])
        walk.move(f"to_point:n{number}")

    with open_pack(built_blank.name) as first, open_pack(built_blank.name) as second, ThreadPoolExecutor(4) as pool:
        engines = first, second
        list(pool.map(write, range(12)))
        for engine in engines:
            assert len(engine.search("note", k=50).data["hits"]) == len(engine.navigate().history().data["trail"]) == 12


def test_an_idle_session_returns_to_the_origin_and_its_bookmarks_stay(blank, monkeypatch):
    walk, now = blank.navigate(), time.time()
    walk.move("toward:clay")
    walk.remember("clay")
    for hours, position in ((23, "50% 'clay'"), (25, "the origin")):
        monkeypatch.setattr(time, "time", lambda hours=hours: now + 3600 * hours)
        assert walk.status().data["position"] == position
    assert walk.move("to_bookmark:clay").data["position"] == "50% 'clay'"


def test_a_state_store_of_a_newer_format_is_refused_and_left_alone(built_blank, state_file):
    with closing(sqlite3.connect(state_file)) as database:
        database.execute("PRAGMA user_version = 99")
    written = state_file.read_bytes()
    with open_pack(built_blank.name) as engine:
        walk = engine.navigate()
        for call in (engine.search, engine.ask, walk.look, walk.remember, lambda text: walk.ingest([{"text": text}])):
            with pytest.raises(SenseError, match=r"state\.sqlite has format 99.* Upgrade Sense"):
                call("clay")
    assert state_file.read_bytes() == written


def test_where_nothing_can_be_written_a_look_works_and_a_move_is_refused(built_atlas, tmp_path):
    unwritable = SqliteState(tmp_path / "missing" / "state.sqlite")
    with leased_build(built_atlas) as build, Engine(lambda: build.folder, unwritable) as engine:
        assert engine.navigate().look("flour").data["hits"]
        with pytest.raises(SenseError, match="cannot be used"):
            engine.navigate().move("toward:flour")


def test_a_damaged_state_store_is_named(built_blank, state_file):
    state_file.write_text("Not a database. " * 100)
    with open_pack(built_blank.name) as engine, pytest.raises(SenseError, match=r"state\.sqlite cannot be used"):
        engine.search("clay")
