import threading

import pytest
from click.testing import CliRunner

from sense_pipelines.build.shards import Shards
from sense_pipelines.build.step import fetch_source
from sense_pipelines.build.step_table import STEPS
from sense_pipelines.build.workspace import Workspace
from sense_pipelines.progress import LoggedProgress
from sense_pipelines.steps.embeddings.build import read_embeddings
from sense_runtime.cli import main
from sense_runtime.errors import SenseError
from tests.loopback import embeddings, serving

NOTES = {f"docs/{number}.md": f"Grease valve {number}." for number in range(5)} | {"docs/bad.pdf": b"%PDF-"}
SOURCES = {"docs": {"type": "documents", "path": "docs"}}


@pytest.fixture
def start(tmp_path, monkeypatch):
    """A run that has fetched its source, in one of several homes."""
    monkeypatch.setenv("SENSE_MAX_SHARD_FILES", "4")
    monkeypatch.setenv("SENSE_MAX_SHARD_TEXTS", "2")

    def start(pack, run, home="shared"):
        monkeypatch.setenv("SENSE_HOME", str(tmp_path / home))
        fetch_source(work := Workspace(pack.load(), run, LoggedProgress(print)), "docs")
        return work

    return start


def in_shards(work, name, order=list):
    """How many shards there were, and the step that was made after them."""
    shards = Shards(STEPS[name], work).plan()
    for number in order(range(shards)):
        Shards(STEPS[name], work).run(number)
    return shards, STEPS[name].run(work)


def test_shards_do_all_the_work_in_any_order_and_change_no_result(write_pack, start):
    work = start(pack := write_pack(NOTES, sources=SOURCES), "first")
    parsing, chunks = in_shards(work, "chunks", lambda numbers: [*reversed(numbers), 0])
    embedding, vectors = in_shards(work, "embeddings", reversed)
    assert (parsing, chunks.record.metadata["parsed"], Shards(STEPS["chunks"], work).item_count()) == (2, 0, 6)
    assert (embedding, vectors.record.metadata["embedded"], Shards(STEPS["embeddings"], work).item_count()) == (3, 0, 5)

    alone = start(pack, "alone", home="another")
    assert STEPS["chunks"].run(alone).record.files == chunks.record.files
    assert STEPS["chunks"].run(alone).record.report == chunks.record.report
    assert read_embeddings(STEPS["embeddings"].run(alone).folder) == read_embeddings(vectors.folder)


def test_only_what_is_new_is_shared_out(write_pack, start):
    work = start(pack := write_pack(NOTES, sources=SOURCES), "first")
    Shards(STEPS["chunks"], work).plan()
    Shards(STEPS["chunks"], work).run(0)
    work = start(pack, "after a failed run")
    assert (in_shards(work, "chunks")[0], Shards(STEPS["chunks"], work).item_count()) == (1, 2)
    in_shards(work, "embeddings")
    work = start(pack, "unchanged")
    assert [in_shards(work, name)[0] for name in ("chunks", "embeddings")] == [0, 0]
    work = start(pack.write({"docs/0.md": "Oil it."}), "changed")
    assert [
        (in_shards(work, name)[0], Shards(STEPS[name], work).item_count()) for name in ("chunks", "embeddings")
    ] == [(1, 1), (1, 1)]


def test_a_second_try_at_a_shard_goes_on_from_the_blocks_of_the_first(write_pack, start, monkeypatch):
    monkeypatch.setattr("sense_pipelines.steps.embeddings.build._BATCH_TEXTS", 1)
    mended = threading.Event()

    def answer(request):
        if "valve 1" in request.json["input"][0] and not mended.is_set():
            return request.reply(status=400)
        return embeddings("m")(request)

    with serving(answer) as server:
        pack = write_pack(NOTES, sources=SOURCES, embedder={"provider": "ollama", "model": "m", "baseUrl": server.url})
        STEPS["chunks"].run(work := start(pack, "run"))
        Shards(STEPS["embeddings"], work).plan()
        with pytest.raises(SenseError):
            Shards(STEPS["embeddings"], work).run(0)
        mended.set()
        server.requests.clear()
        Shards(STEPS["embeddings"], work).run(0)
        assert [request.json["input"] for request in server.requests] == [["1\nGrease valve 1."]]


@pytest.mark.parametrize(
    ("url", "said"), [("", "Set SENSE_BROKER"), ("amqp://ana:hunter2@localhost", "must be the URL")]
)
def test_a_worker_needs_a_broker(url, said):
    result = CliRunner().invoke(main, ["worker"], env={"SENSE_BROKER": url})
    assert (result.exit_code, said in result.output, "hunter2" in result.output) == (1, True, False)
