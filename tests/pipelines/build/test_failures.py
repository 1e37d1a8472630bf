"""However a build fails, the last good one keeps serving."""

import hashlib
import shutil
import subprocess
import threading
import uuid

import pytest

from sense_pipelines.build.publish import release
from sense_runtime import open_pack
from sense_runtime.errors import SenseError
from sense_runtime.home import pack_home
from tests.loopback import embeddings, serving


def served(pack):
    """The live build's id, and what it says of the valve."""
    with open_pack(pack.name) as engine:
        found = engine.call("vector_search", {"query": "grease", "mode": "keyword"}).data
        return found["build"], found["hits"][0]["text"]


@pytest.fixture
def fails(farm, run_steps):
    release(run_steps(farm))
    before = served(farm)

    def fails(cause):
        with pytest.raises(SenseError, match=f"Build {before[0]} is still live") as failure:
            farm.build()
        assert cause in str(failure.value)
        assert "Traceback" not in str(failure.value)
        assert served(farm) == before

    return fails


def test_a_corrupted_download(farm, fails):
    note = f"Note {uuid.uuid4()}.".encode()
    with serving(lambda request: request.reply(note[::-1])) as server:
        sha256 = hashlib.sha256(note).hexdigest()
        farm.json["sources"]["web"] = {"type": "documents", "url": f"{server.url}/a.md", "sha256": sha256}
        farm.write()
        fails(f"expected SHA-256: {sha256}")
        server.answer = lambda request: request.reply(note)
        assert farm.build().manifest.counts.documents == 4


def test_a_failed_expectation(farm, fails):
    suite = [{"type": "expect_column_values_to_be_unique", "kwargs": {"column": "id"}}]
    farm.write({"data/sheds.csv": "id,name\n7,North\n7,East\n8,West\n"}, expectations={"sheds": suite})
    fails("sheds: expected column 'id' values to be unique, but 2 of 3 rows failed, such as: 7.")
    assert farm.write({"data/sheds.csv": "id,name,opened\n7,North,\n8,West,\n"}).build().manifest.counts.rows == 2


def test_a_missing_folder(farm, fails):
    shutil.rmtree(farm.folder / "docs")
    fails("docs does not exist")


def test_a_table_that_is_suddenly_empty(farm, fails):
    farm.write({"data/sheds.csv": "id,name,opened\n"})
    fails("stock.sheds is empty, but has 3 rows in the live build")
    farm.json["sources"]["stock"]["tables"] = {"Sheds": {"mayBeEmpty": True}}
    assert farm.write().build().manifest.counts.rows == 0


def test_a_build_killed_half_way_goes_on_from_the_texts_that_it_had_embedded(farm, run_steps, sense_command):
    reached, let_go = threading.Event(), threading.Event()

    def hold(request):
        if any("Friday" in text for text in request.json["input"]) and not reached.is_set():
            reached.set()
            let_go.wait()
        embeddings("m")(request)

    with serving(hold) as server:
        release(run_steps(farm.write(embedder={"provider": "ollama", "model": "m", "baseUrl": server.url})))
        before = served(farm)
        notes = {f"docs/note{number}.md": f"Note {uuid.uuid4()}." for number in range(300)}
        farm.write(notes | {"docs/valve.md": "Grease the valve on Friday."})
        with subprocess.Popen([sense_command, "build", farm.folder]) as build:
            try:
                while not reached.wait(0.1):
                    assert build.poll() is None
                assert served(farm) == before
            finally:
                build.kill()
                let_go.set()
        assert list(pack_home(farm.name).rglob(".tmp-*"))
        assert served(farm) == before
        resumed = farm.build()
        assert (resumed.manifest.id, "Grease the valve on Friday.") == served(farm)
        assert resumed.embedded == 301 - 256  # The first block was saved.
        assert not list(pack_home(farm.name).rglob(".tmp-*"))
