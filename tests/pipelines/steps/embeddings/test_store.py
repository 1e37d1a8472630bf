import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from sense_pipelines.progress import LoggedProgress
from sense_pipelines.steps.embeddings.build import embed_once
from sense_pipelines.steps.embeddings.store import VectorStore, text_keys
from sense_runtime.artifacts.arrow import map_arrow
from sense_runtime.artifacts.documents import searched_texts
from sense_runtime.hashing import files_under
from sense_runtime.models.embedding.base import prepare_embedder
from sense_runtime.pack.embedder import EmbedderSpec
from tests.formats.private_pack import HOMES

VALVES = [f"valve {number}" for number in range(600)]
UNCHANGED_SCHEDULED_BUILD = """
import sys
from sense_pipelines.maintenance.gc import collect_after_release
from sense_runtime.cli import main

main(["build", sys.argv[1]], standalone_mode=False)
collect_after_release(sys.argv[2], 3)
sys.exit("lancedb" in sys.modules)
"""


def embedder(**spec):
    return prepare_embedder(EmbedderSpec(provider="hash", **spec), Path())


@pytest.fixture
def embedded(own_home):
    """How many of the texts had to be embedded. Their vectors must be the embedder's own."""

    def embedded(texts, **spec):
        vectors, count = embed_once(texts, embedder(**spec), LoggedProgress(print))
        np.testing.assert_array_equal(vectors, embedder(**spec).embed(texts))
        return count

    return embedded


def newest(home, pattern):
    return max(filter(Path.is_file, home.rglob(pattern)), key=lambda file: file.stat().st_mtime_ns)


def is_on_disk(home, text):
    return any(embedder().embed([text]).tobytes() in file.read_bytes() for file in files_under(home).values())


def test_a_text_is_embedded_once_for_each_model(embedded):
    assert embedded([*VALVES, "valve 7"]) == 600
    assert embedded(["pump", *VALVES[::-1], "pump"]) == 1
    assert embedded(["pump"], queryPrefix="q: ") == 1
    assert embedded([]) == 0


@pytest.mark.parametrize("pattern", ["*.lance", "*.manifest"])
def test_a_file_cut_short_by_a_power_failure_loses_only_its_own_batch(embedded, own_home, pattern):
    embedded(VALVES)
    newest(own_home, pattern).write_bytes(b"")
    assert [embedded(VALVES), embedded(VALVES)] == [600 - 512, 0]


def test_gc_gets_past_a_damaged_older_version(embedded, own_home):
    embedded(VALVES)
    sorted(own_home.rglob("*.manifest"))[1].write_bytes(b"")
    VectorStore.all()[0].retain([text_keys(VALVES[1:])], dry_run=False)
    assert (is_on_disk(own_home, VALVES[0]), embedded(VALVES)) == (False, 1)


def test_a_vector_damaged_on_disk_is_embedded_again(embedded, own_home):
    embedded(VALVES[:20])
    file, vector = newest(own_home, "*.lance"), embedder().embed(["valve 3"]).tobytes()
    file.write_bytes(file.read_bytes().replace(vector, bytes(100) + vector[100:]))
    assert [embedded(VALVES[:20]), embedded(VALVES[:20])] == [1, 0]


@pytest.mark.skipif(sys.platform == "win32", reason="Making a link needs a privilege")
def test_a_file_that_the_system_refuses_to_open_is_not_taken_for_damage(embedded, own_home):
    embedded(VALVES)
    aside = (file := newest(own_home, "*.lance")).rename(own_home / "aside")
    file.symlink_to(file)
    with pytest.raises(OSError, match="Cannot use the vector store"):
        embedded(VALVES)
    aside.replace(file)
    assert embedded(VALVES) == 0


def test_writers_compaction_and_gc_run_side_by_side(embedded, own_home, monkeypatch):
    monkeypatch.setattr("sense_pipelines.steps.embeddings.build._BATCH_TEXTS", 2)
    monkeypatch.setattr("sense_pipelines.steps.embeddings.store._COMPACT_EVERY_VERSIONS", 4)
    embedded(["pump"])
    [store] = VectorStore.all()
    with ThreadPoolExecutor() as pool:
        counts = pool.map(embedded, [VALVES[start:60:3] for start in range(3)])
        assert store.retain([text_keys(VALVES)], dry_run=False)[0] == 1
        assert list(counts) == [20, 20, 20]
    assert embedded(VALVES[:60]) == 0
    assert len(list(own_home.rglob("*.manifest"))) < 10, "30 appends"


def test_gc_erases_one_vector_among_many_and_what_a_killed_append_left(embedded, own_home):
    embedded(VALVES)
    [store] = VectorStore.all()
    assert store.retain([text_keys(VALVES[1:])], dry_run=True) == (1, 32 + 4 * 64)
    assert is_on_disk(own_home, VALVES[0])
    store.retain([text_keys(VALVES[1:])], dry_run=False)
    assert [is_on_disk(own_home, text) for text in VALVES[:2]] == [False, True]
    for name in ("uncommitted.lance", ".tmpAb12Cd"):
        newest(own_home, "*.lance").with_name(name).write_bytes(embedder().embed(["pump"]).tobytes())
    assert store.retain([text_keys(VALVES)], dry_run=False) == (0, 0)
    assert not is_on_disk(own_home, "pump")
    assert embedded(VALVES) == 1


def test_what_the_first_release_cached_is_not_embedded_again(embedded, own_home):
    with tarfile.open(min(HOMES.iterdir())) as archive:
        archive.extractall(own_home.parent, filter="data")
    texts = searched_texts(map_arrow(next(own_home.glob("packs/firm/builds/*/chunks/passages.arrow"))))
    assert texts and list(own_home.glob("cache/embeddings/*/*.arrow"))
    assert [embedded(texts), embedded([*texts, "pump"])] == [0, 1]
    assert not list(own_home.glob("cache/embeddings/*/*.arrow"))


def test_a_build_that_changes_nothing_does_not_import_lancedb(write_pack, own_home):
    pack = write_pack({"a.md": "Grease the valve."}, sources={"docs": {"type": "documents", "path": "a.md"}})
    pack.release()
    assert subprocess.run([sys.executable, "-c", UNCHANGED_SCHEDULED_BUILD, pack.folder, pack.name]).returncode == 0
