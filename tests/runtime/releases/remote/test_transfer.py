import hashlib
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from sense_pipelines.cli.clients import diagnosis
from sense_pipelines.discovery import locate_pack
from sense_runtime import SenseError, open_pack
from sense_runtime.engine.pack import check_opens
from sense_runtime.hashing import files_under
from sense_runtime.releases.pointers import build_folder, is_built
from sense_runtime.releases.remote import push
from sense_runtime.releases.remote.pull import pull_release
from sense_runtime.releases.remote.release import PIECE_BYTES, read_release

DATABASE = "tables/_sense.duckdb"


def contents(folder):
    return {name: path.read_bytes() for name, path in files_under(folder).items()}


def pieces(folder):
    """Each piece of a build, by its hash."""
    size = push.PIECE_BYTES
    cut = [data[start : start + size] for data in contents(folder).values() for start in range(0, len(data), size)]
    return {hashlib.sha256(piece).hexdigest(): piece for piece in cut}


def built(origin, edition):
    return origin.home / "packs" / origin.name / "builds" / origin.ids[edition]


def stop_after(share):
    def progress(done, total):
        if total and done > share * total:
            raise KeyboardInterrupt

    return progress


def test_a_build_arrives_whole_and_the_next_moves_only_what_changed(origin, storage, sense, caplog):
    name, first, second = origin.name, pieces(built(origin, 0)), pieces(built(origin, 1))
    with origin.at(0):
        assert f"Build {origin.ids[0]} of {name} is live at {storage.address}." in sense("push", name, storage.address)
    assert "(Internal) does not allow redistribution" in caplog.text
    assert set(storage.list(f"{name}/pieces")) == set(first)
    assert f"Build {origin.ids[0]} of {name} is live." in sense("pull", name, storage.address)
    assert contents(build_folder(name, origin.ids[0])) == contents(built(origin, 0))

    new = sum(len(data) for piece, data in second.items() if piece not in first)
    assert origin.push(1, storage).transferred_bytes == new
    assert origin.push(1, storage).transferred_bytes == 0
    with open_pack(name) as engine:
        (moved,) = sense("pull", name, storage.address, "--json")["builds"]
        assert engine.call("read", {"id": "note.md"}).data["text"] == "This is edition 1"
        assert engine.call("knowledge_graph", {"start": "North", "relations": ["HOLDS"]}).data["answers"] == ["Pump"]
    assert (moved["build"], moved["previous"], moved["transferred_bytes"]) == (origin.ids[1], origin.ids[0], new)
    assert (build_folder(name, origin.ids[0]) / DATABASE).samefile(build_folder(name, origin.ids[1]) / DATABASE)
    assert "is still live" in sense("pull", name, storage.address)
    sense("verify", name, "--all")
    sense("rollback", name)
    assert origin.served() == 0


def test_the_model_comes_too_so_a_bare_machine_answers(demo, sense_home, bucket, monkeypatch, replica):
    monkeypatch.setattr(push, "PIECE_BYTES", PIECE_BYTES)
    monkeypatch.setenv("SENSE_HOME", str(sense_home))
    push.push_release("demo", bucket)
    expected = demo.search("storing a battery").data["hits"]
    monkeypatch.setenv("SENSE_HOME", str(replica))
    monkeypatch.setattr("sense_runtime.models.embedding.model_files.from_hub", lambda *_: pytest.fail("It downloaded."))
    assert pull_release("demo", bucket, check_opens).transferred_bytes > 60e6
    with open_pack("demo") as engine:
        assert engine.search("storing a battery").data["hits"] == expected
    assert pull_release("demo", bucket, check_opens).transferred_bytes < 1e5


def test_a_pack_with_no_sources_moves_too(built_blank, sense_home, folder, monkeypatch, replica):
    monkeypatch.setenv("SENSE_HOME", str(sense_home))
    push.push_release(built_blank.name, folder)
    monkeypatch.setenv("SENSE_HOME", str(replica))
    pull_release(built_blank.name, folder, check_opens)
    with open_pack(built_blank.name) as engine:
        engine.call("sense_ingest", {"items": [{"text": "The gate code changes weekly."}]})
        assert "gate code" in engine.ask("gate code").text
    assert "not built here" in diagnosis._sources(built_blank.name)


def test_an_interrupted_push_or_pull_changes_no_pointer_and_goes_on_where_it_stopped(origin, storage):
    size = sum(map(len, pieces(built(origin, 0)).values()))
    with pytest.raises(KeyboardInterrupt):
        origin.push(0, storage, stop_after(0.6))
    assert read_release(storage, origin.name) is None
    there = sum(stored.bytes for stored in storage.list(f"{origin.name}/pieces").values())
    assert 0 < origin.push(0, storage).transferred_bytes == size - there < size
    with pytest.raises(KeyboardInterrupt):
        pull_release(origin.name, storage, check_opens, stop_after(0.6))
    assert not is_built(origin.name)
    moved = pull_release(origin.name, storage, check_opens)
    assert moved.transferred_bytes < 0.45 * moved.bytes
    assert contents(build_folder(origin.name, origin.ids[0])) == contents(built(origin, 0))


def test_of_two_pushes_that_overlap_the_last_to_end_is_live_and_whole(origin, bucket):
    others = [lambda: origin.push(1, bucket, prune=True)]
    origin.push(0, bucket, lambda done, total: done > total / 2 and others and others.pop()())
    assert not others
    pull_release(origin.name, bucket, check_opens)
    assert origin.served() == 0


def test_pulls_that_race_fetch_the_build_once(origin, folder):
    origin.push(0, folder)
    with ThreadPoolExecutor(3) as pool:
        moves = list(pool.map(lambda _: pull_release(origin.name, folder, check_opens), range(3)))
    assert sorted(moved.previous is None for moved in moves) == [False, False, True]
    assert sum(moved.transferred_bytes for moved in moves) < 1.1 * moves[0].bytes
    assert contents(build_folder(origin.name, origin.ids[0])) == contents(built(origin, 0))


def test_a_push_stops_short_of_the_pointer_if_a_piece_goes_meanwhile(origin, folder):
    origin.push(0, folder)
    shared = read_release(folder, origin.name).files[DATABASE].pieces[0]
    with pytest.raises(SenseError, match="went missing during the push"):
        origin.push(1, folder, lambda done, total: folder.remove(f"{origin.name}/pieces/{shared}"))
    assert read_release(folder, origin.name).build == origin.ids[0]


def test_pruning_spares_this_build_the_one_before_and_what_is_new(origin, storage, monkeypatch):
    def stored():
        return set(storage.list(f"{origin.name}/pieces"))

    first, second = set(pieces(built(origin, 0))), set(pieces(built(origin, 1)))
    origin.push(0, storage)
    storage.write(f"{origin.name}/pieces/{'0' * 64}", b"From a push that is under way.")
    origin.push(0, storage, prune=True)
    assert stored() == first | {"0" * 64}
    monkeypatch.setattr(push, "_PRUNE_GRACE_SECONDS", -60)
    origin.push(1, storage, prune=True)
    assert stored() == first | second


def test_a_pull_repairs_the_live_build_under_a_server(origin, folder, sense):
    origin.push(0, folder)
    pull_release(origin.name, folder, check_opens)
    with open_pack(origin.name) as engine:
        file = build_folder(origin.name, origin.ids[0]) / "chunks/documents.arrow"
        file.write_bytes(file.read_bytes().replace(b"edition", b"EDITION"))
        assert pull_release(origin.name, folder, check_opens).transferred_bytes < 20_000
        assert engine.call("read", {"id": "note.md"}).data["text"] == "This is edition 0"
        assert "live, in use" in sense("builds")


@pytest.mark.parametrize("harm", [os.unlink, lambda path: path.write_bytes(b"x" * path.stat().st_size)])
def test_a_damaged_build_is_not_pushed(origin, folder, replica, harm):
    origin.push(0, folder)
    with origin.at(1):
        shutil.copytree(origin.home / "packs", replica / "packs", ignore=shutil.ignore_patterns("work"))
    harm(build_folder(origin.name, origin.ids[1]) / "chunks/documents.arrow")
    with pytest.raises(SenseError, match=r"was not pushed: chunks/documents\.arrow is missing or has changed"):
        push.push_release(origin.name, folder)
    assert read_release(folder, origin.name).build == origin.ids[0]


def test_a_pulled_pack_is_not_taken_for_the_one_in_the_working_folder(origin, folder, tmp_path, monkeypatch):
    origin.push(0, folder)
    pull_release(origin.name, folder, check_opens)
    (tmp_path / "pack.json").write_text(json.dumps({"name": "other", "sources": {}}))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SenseError, match="is not built here"):
        locate_pack(origin.name)
