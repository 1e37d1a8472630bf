"""An index that was updated holds what a first build's does, and its HNSW graph finds as much."""

import json
import os
import random
import shutil

import numpy as np
import pyarrow as pa
import pytest

from sense_pipelines.steps import memo
from sense_pipelines.steps.index import hnsw_memo
from sense_pipelines.steps.index.hnsw import build_graph, update_graph
from sense_runtime import open_pack
from sense_runtime.artifacts.arrow import map_arrow
from sense_runtime.artifacts.phrases import hash_keys
from sense_runtime.hashing import files_under
from sense_runtime.models.embedding.base import normalize
from sense_runtime.releases.pointers import build_folder

WORDS = ["north", "shed", "of", "the", "pump", "valves", "well", "7", "pump_id", "밸브", "½", ".", "[x](1.md)", "(NS)"]


def test_every_table_equals_a_first_builds_as_files_and_names_come_and_go(write_notes, run_steps, monkeypatch):
    chance, pack = random.Random(0), write_notes()
    monkeypatch.setattr(memo, "_ROWS_PER_RUN", 3)
    monkeypatch.setattr("sense_pipelines.steps.languages.language_shares", lambda texts: {"en": 1})

    def text(length):
        return " ".join(word.title() if chance.random() < 0.15 else word for word in chance.choices(WORDS, k=length))

    def index():
        work = run_steps(pack, "docs", "chunks", "embeddings", "index")
        files = [file for step in ("chunks", "index") for file in work.output(step).folder.glob("*.arrow")]
        return work, {file.name: map_arrow(file).to_pylist() for file in files}

    for _ in range(4):
        for _ in range(3):
            page = f"# {text(2)}\n\n{text(150)}\n\n## {text(2)}\n\n{text(150)}"
            pack.write({f"docs/{chance.randrange(6)}.md": page})
            (pack.folder / f"docs/{chance.randrange(12)}.md").unlink(missing_ok=True)
            work, updated = index()
        assert work.output("index").record.metadata["analyzed"] <= 3
        shutil.rmtree(work.root / "memos")
        shutil.rmtree(work.root / "steps")
        assert index()[1] == updated


def test_an_update_finds_new_passages_and_keeps_nothing_of_deleted_ones(write_pack, run_steps, monkeypatch):
    monkeypatch.setenv("SENSE_MAX_SCANNED_PASSAGES", "100")
    chance = random.Random(0)
    words = ["".join(chance.choices("bdgklmnprtaeiou", k=7)) for _ in range(300)]
    notes = [" ".join(chance.sample(words, 12)) for _ in range(400)]

    def lines(*texts):
        return {"notes.jsonl": "".join(json.dumps({"text": text}) + "\n" for text in texts)}

    pack = write_pack(lines("We met Zebulon", *notes), sources={"notes": {"type": "records", "path": "notes.jsonl"}})
    pack.release()
    for file in files_under(run_steps(pack).root / "memos").values():
        os.utime(file, (0, 0))  # However long ago the last build was.
    build = pack.write(lines(*notes[5:], notes[9], "walrus lantern")).release()
    work = run_steps(pack)
    assert [work.output("index").record.metadata[name] for name in ("analyzed", "hnsw")] == [1, "updated"]
    with open_pack(pack.name) as engine:
        assert engine.search("walrus lantern", mode="dense").data["hits"][0]["text"] == "walrus lantern"
    for folder in (build_folder(pack.name, build.id), work.root / "memos"):
        for name, file in files_under(folder).items():
            data = file.read_bytes()
            assert b"zebulon" not in data.lower() and hash_keys(["zebulon"]).tobytes() not in data, name


def test_a_memo_that_no_build_has_saved_for_days_is_removed(write_notes, run_steps):
    pack = write_notes()
    folders = list(run_steps(pack, "docs", "chunks", "embeddings", "index").root.glob("memos/*/*"))
    for folder in folders:
        (folder / "recent").touch()
        (folder / "unused").touch()
        os.utime(folder / "unused", (0, 0))
    run_steps(pack.write({"docs/new.md": "A new page."}), "docs", "chunks", "embeddings", "index")
    assert [[(folder / name).exists() for name in ("recent", "unused")] for folder in folders] == [[True, False]] * 2


def clustered(rng, count):
    centres = np.random.default_rng(0).normal(size=(40, 32))
    return normalize((centres[rng.integers(40, size=count)] + rng.normal(size=(count, 32))).astype(np.float32))


def recall_of(graph, vectors, queries):
    import faiss

    from sense_pipelines.steps.index.hnsw import _restore

    index = faiss.IndexHNSWFlat(vectors.shape[1], 32, faiss.METRIC_INNER_PRODUCT)
    index.storage.add(vectors)
    _restore(index, graph)
    return np.mean(index.search(queries, 10)[0] >= np.sort(queries @ vectors.T)[:, -10:-9] - 1e-5)


def test_after_many_updates_the_graph_is_well_formed_and_finds_as_much_as_a_new_one():
    rng = np.random.default_rng(1)
    vectors, queries = clustered(rng, 2_000), clustered(rng, 300)
    graph = build_graph(vectors)
    for _ in range(25):
        # A whole neighbourhood goes, and the rest change places.
        nodes = rng.permutation(np.argsort(vectors @ vectors[0])[:-20])
        vectors = np.concatenate([clustered(rng, 20), vectors[nodes]])
        graph = update_graph(graph, np.append(np.full(20, -1), nodes), vectors)
    for layer in range(graph.heights.max()):
        rows = np.flatnonzero(graph.heights > layer)
        for row, links in zip(rows, graph.links[graph.places(layer, rows)].tolist(), strict=True):
            used = links[: links.index(-1)] if -1 in links else links
            assert set(links[len(used) :]) <= {-1} and len({row, *used}) == len(used) + 1
            assert (graph.heights[used] > layer).all()
    assert graph.is_linked_from(np.arange(len(vectors))).all()
    assert recall_of(graph, vectors, queries) > recall_of(build_graph(vectors), vectors, queries) - 0.02 > 0.9


@pytest.mark.parametrize(
    ("changed", "ef_search", "is_update"),
    [(0, 128, True), (10, 256, True), (10, 384, False), (10, 0, False), (30, 128, False)],
)
def test_a_graph_that_has_changed_much_or_grown_worse_is_built_anew(tmp_path, changed, ef_search, is_update):
    vectors, stored = clustered(np.random.default_rng(2), 130), memo.Memo(tmp_path)
    hnsw_memo.tuned_hnsw(pa.array(range(100)), vectors[:100], stored, lambda tables, least: 128)
    rows = np.arange(100) + changed
    assert hnsw_memo.tuned_hnsw(pa.array(rows), vectors[rows], stored, lambda tables, least: ef_search)[2] == is_update
