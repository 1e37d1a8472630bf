"""A pack over the limit for scanning gets an HNSW graph, whose recall the build measures."""

import json
import random

import numpy as np
import pytest

from sense_pipelines.steps.index import build as index_step
from sense_runtime import SenseError, open_pack
from sense_runtime.engine.pack import leased_build


@pytest.fixture
def large(write_pack, monkeypatch):
    monkeypatch.setenv("SENSE_MAX_SCANNED_PASSAGES", "100")
    chance = random.Random(0)
    words = ["".join(chance.choices("bdgklmnprtaeiou", k=7)) for _ in range(300)]
    notes = [{"id": f"n{n}", "text": " ".join(chance.sample(words, 12)), "odd": n % 2} for n in range(700)]
    files = {"notes.jsonl": "".join(json.dumps(note) + "\n" for note in notes)}
    return write_pack(files, sources={"notes": {"type": "records", "path": "notes.jsonl"}}), notes


def is_walked(engine):
    with leased_build(engine) as build:
        return build.stores.index.hnsw is not None


def test_a_large_pack_is_walked_with_its_filters_and_ingested_items(large, monkeypatch):
    pack, notes = large
    pack.build()
    with open_pack(pack.folder) as engine:
        assert is_walked(engine)
        engine.call("sense_ingest", {"items": [{"id": "new", "text": "walrus lantern"}]})
        for mode in ("dense", "hybrid", "auto"):
            assert engine.search(notes[7]["text"], mode=mode).data["hits"][0]["document"] == "n7"
            assert engine.search("walrus lantern", mode=mode).data["hits"][0]["document"] == "new"
            even = engine.search(notes[7]["text"], mode=mode, filter={"odd": 0}).data["hits"]
            assert [int(hit["document"][1:]) % 2 for hit in even] == [0] * 10
        for tool in ("sense_look", "sense_focus", "sense_zoom"):
            assert engine.call(tool, {"query": notes[8]["text"]}).data["hits"][0]["document"] == "n8"
    monkeypatch.setenv("SENSE_MAX_SCANNED_PASSAGES", "700")
    with open_pack(pack.folder) as engine:
        assert not is_walked(engine)


def test_a_graph_that_misses_is_left_out_or_blocks_the_release(large, monkeypatch):
    pack, opened = large[0], index_step.open_hnsw

    def with_few_reachable(files):
        graph = opened(files)
        links = np.tile(np.arange(64, dtype=np.int32), (len(graph.links), 1))
        links.flags.writeable = False
        return graph._replace(links=links)

    monkeypatch.setattr(index_step, "open_hnsw", with_few_reachable)
    pack.build()
    with open_pack(pack.folder) as engine:
        assert not is_walked(engine)

    monkeypatch.setattr(index_step, "open_hnsw", opened)
    monkeypatch.setattr("sense_runtime.artifacts.index.open_hnsw", with_few_reachable)
    monkeypatch.setenv("SENSE_MAX_SCANNED_PASSAGES", "99")
    with pytest.raises(SenseError, match=r"recall@10 is .* 0\.[0-8]\d+ for cones.*must be 0.95"):
        pack.build()
