"""The state store keeps the index of ingested items, so that a restart need not make it again."""

import sqlite3
from contextlib import closing

import pytest

from sense_runtime import Engine
from sense_runtime.engine.pack import leased_build
from sense_runtime.retrieval import ingested, segments
from sense_runtime.state.sqlite import SqliteState

NOTES = [{"id": f"n{n}", "text": f"Kiln batch{n}x was fired with cobalt glaze. " * 4} for n in range(400)]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "state.sqlite"


@pytest.fixture
def start(built_blank, file, monkeypatch):
    """Opens the pack anew on one state store, which holds the notes in several segments."""
    monkeypatch.setattr(segments, "_SEGMENT_CHARS", 2**15)
    with leased_build(built_blank) as build:
        with Engine(lambda: build.folder, SqliteState(file)) as engine:
            for first in range(0, len(NOTES), 70):
                engine.navigate().ingest(NOTES[first : first + 70])
        yield lambda: Engine(lambda: build.folder, SqliteState(file))


@pytest.fixture
def indexed(start, monkeypatch):
    """The ids of the items that are cut and indexed from now on."""
    ids, prepare = [], ingested.prepare
    monkeypatch.setattr(
        ingested, "prepare", lambda stores, item, *rest: ids.append(item.id) or prepare(stores, item, *rest)
    )
    return ids


def found(engine, number):
    return [hit["id"] for hit in engine.search(f"batch{number}x", mode="keyword").data["hits"]]


def test_a_restart_indexes_only_a_few_items_again(start, indexed):
    with start() as engine:
        assert [found(engine, number) for number in (0, 200, 399)] == [["n0"], ["n200"], ["n399"]]
        assert engine.navigate().status().data["counts"]["ingested"] == 400
    assert len(indexed) < 60


def test_a_forgotten_or_replaced_item_leaves_the_saved_index(start, indexed, file):
    with start() as engine:
        engine.navigate().ingest([{"id": "n7", "text": "Cracked."}])
        engine.navigate().forget(["n200"])
    assert [word in file.read_bytes() for word in (b"batch7x", b"batch200x", b"batch201x")] == [False, False, True]
    indexed.clear()
    with start() as engine:
        assert [found(engine, number) for number in (7, 200, 201)] == [[], [], ["n201"]]
    assert len(indexed) < 60


@pytest.mark.parametrize(
    "damage", ["DROP TABLE segments", "UPDATE segments SET data = CAST(replace(data, 'cobalt', 'copper') AS BLOB)"]
)
def test_a_missing_or_damaged_index_is_made_again_with_the_same_results(start, indexed, file, damage):
    with start() as engine:
        before = engine.search("cobalt batch9x", k=30).data
    with closing(sqlite3.connect(file)) as database, database:
        database.execute(damage)
    for most in (400, 60):
        indexed.clear()
        with start() as engine:
            assert engine.search("cobalt batch9x", k=30).data == before
        assert most - 60 <= len(indexed) <= most
