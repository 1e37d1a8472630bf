import hashlib
import os
import pickle
import pickletools
import shutil
import uuid

import lancedb
import pytest

from sense_pipelines.build.publish import release
from sense_runtime import open_pack
from sense_runtime.artifacts.manifest import damaged_files
from sense_runtime.engine.pack import open_build
from sense_runtime.errors import SenseError
from sense_runtime.hashing import files_under
from sense_runtime.releases.pointers import build_folder
from tests.loopback import embeddings, serving


def texts_found(engine, query, mode):
    return " ".join(hit["text"] for hit in engine.call("vector_search", {"query": query, "mode": mode}).data["hits"])


def test_only_what_changed_is_built_again(farm, tmp_path, monkeypatch):
    monkeypatch.setenv("SENSE_HOME", str(tmp_path))
    first, second = farm.build(), farm.build()
    assert (first.embedded, first.changed, second.embedded, second.changed) == (3, True, 0, False)
    assert second.manifest == first.manifest

    valve = farm.folder / "docs/valve.md"
    before = valve.stat()
    valve.write_bytes(valve.read_bytes().replace(b"Monday", b"Friday"))
    os.utime(valve, ns=(before.st_atime_ns, before.st_mtime_ns))
    (farm.folder / "docs/zebra.md").unlink()
    third = farm.build()
    assert (third.embedded, third.changed) == (1, True)
    for name, file in files_under(build_folder(farm.name, third.manifest.id)).items():
        assert b"zebra" not in file.read_bytes().lower(), name
        assert b"Monday" not in file.read_bytes(), name
    with open_pack(farm.name) as engine:
        assert texts_found(engine, "zebra Monday", "keyword") == ""
        assert "Friday" in texts_found(engine, "Friday", "keyword")


def is_pickle(data):
    try:
        return data.startswith(pickle.PROTO) and bool(list(pickletools.genops(data)))
    except ValueError:
        return False


def test_a_build_can_move_and_holds_no_path_secret_or_pickle(farm, run_steps, sense_home, tmp_path, monkeypatch):
    note = f"Note {uuid.uuid4()}.".encode()
    monkeypatch.setenv("SECRET", "hunter2")
    with serving(lambda request: request.reply(note)) as files, serving(embeddings("m")) as model:
        pin = {"url": f"{files.url}/${{SECRET}}/a.md?key=hunter2", "sha256": hashlib.sha256(note).hexdigest()}
        farm.json["sources"]["web"] = {"type": "documents", "headers": {"X-Key": "hunter2"}, **pin}
        farm.json["sources"]["docs"]["path"] = str(farm.folder / "docs")
        farm.write(embedder={"provider": "openai", "model": "m", "baseUrl": model.url, "apiKeyEnv": "SECRET"})
        moved = shutil.move(build_folder(farm.name, release(run_steps(farm))[0].build), tmp_path / "moved")
        for name, file in files_under(moved).items():
            data = file.read_bytes()
            assert b"hunter2" not in data and str(sense_home.parent).encode() not in data, name
            assert not is_pickle(data), name
        monkeypatch.setenv("SENSE_HOME", str(tmp_path / "elsewhere"))
        with open_build(moved) as engine:
            assert note.decode() in texts_found(engine, "note", "dense")
            assert engine.call("sql", {"query": "SELECT count(*) FROM sheds"}).data["rows"] == [[3]]
            assert engine.call("knowledge_graph", {"start": "North", "relations": ["HOLDS"]}).data["answers"] == [
                "Pump"
            ]
    table = lancedb.connect(moved / "embeddings").open_table("chunks")
    row = table.to_arrow().to_pylist()[1]
    assert table.search(row["vector"]).limit(1).to_list()[0]["location"] == "valve.md:1-3"


@pytest.mark.parametrize("file", ["index/vectors.arrow", "manifest.json", "../../live.json"])
def test_building_again_repairs_a_damaged_build(farm, run_steps, file):
    build = release(run_steps(farm))[0].build
    (build_folder(farm.name, build) / file).write_bytes(b"damaged")
    with pytest.raises(SenseError, match="sense build"):
        open_pack(farm.name)
    repaired = farm.build().manifest
    assert (repaired.id, damaged_files(build_folder(farm.name, build), repaired.files)) == (build, [])
    with open_pack(farm.name) as engine:
        assert "Grease" in texts_found(engine, "valve", "dense")


def test_assets_that_do_not_fit_together_are_refused(farm, run_steps):
    with pytest.raises(SenseError, match=r"'source-docs' of the pack .* is not built yet"):
        run_steps(farm, "chunks")
    run_steps(farm)
    farm.write({"docs/valve.md": "Changed."})
    with pytest.raises(SenseError, match="'embeddings' was made from older inputs"):
        run_steps(farm, "docs", "chunks", "candidate")
    with pytest.raises(SenseError, match="older than the assets before it"):
        release(run_steps(farm, "embeddings", "index", "graph", "rows", "lexicons"))
    assert release(run_steps(farm, "candidate"))[1]


def test_assets_made_from_an_earlier_pack_file_are_refused(farm, run_steps):
    run_steps(farm)
    farm.json["sources"]["stock"]["exclude"] = ["sheds.name"]
    for asset in ("tables", "candidate"):
        with pytest.raises(SenseError, match="has changed since 'source-stock' was made"):
            run_steps(farm.write(), asset)


def test_an_empty_pack_builds_and_answers(write_pack):
    pack = write_pack()
    assert str(pack.build().manifest.counts) == "nothing"
    with open_pack(pack.name) as engine:
        assert engine.ask("Where is the pump?").data["citations"] == []
