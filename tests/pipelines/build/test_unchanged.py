"""A build with nothing changed imports no heavy library and reads no data, and still notices every change."""

import io
import json
import os
import sqlite3
import subprocess
import sys
import time
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from sense_pipelines import file_hashes
from sense_pipelines.maintenance.builds import verify_build
from sense_pipelines.maintenance.dagster_instance.storage import open_instance
from sense_runtime.errors import SenseError
from sense_runtime.releases.pointers import build_folder

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no change time, so every file is read")

BUILD = """
import hashlib, json, sys
from sense_runtime.cli import main
opened, digest = set(), hashlib.file_digest
hashlib.file_digest = lambda file, name: opened.add(f"{file.name} hashed") or digest(file, name)
sys.addaudithook(lambda event, arguments: event in ("open", "sqlite3.connect") and opened.add(str(arguments[0])))
main(["build", sys.argv[1]], standalone_mode=False)
print(json.dumps([sorted(sys.modules), sorted(opened)]))
"""
HEAVY = {"duckdb", "great_expectations", "kuzu", "lancedb", "matplotlib", "numba", "onnxruntime", "pandas", "polars"}


def zipped(**files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(f"{name}.md", text)
    return packed.getvalue()


def run_sql(file, script):
    with closing(sqlite3.connect(file)) as database:
        database.executescript(script)


def settle():
    time.sleep(2 * file_hashes._TICK_NS / 1e9)


@pytest.fixture
def pack(farm):
    gold = {"sets": {"gold": [{"question": "When is the valve greased?", "facts": ["Monday"]}]}}
    farm.json["sources"] |= {"old": {"type": "documents", "path": "old.zip"}, "db": {"type": "sqlite", "path": "a.db"}}
    run_sql(farm.folder / "a.db", "CREATE TABLE cows (name TEXT); INSERT INTO cows VALUES ('Bess')")
    return farm.write({"old.zip": zipped(a="Hay", b="Oats"), "gold.json": json.dumps(gold)})


def released(pack):
    settle()
    return pack.release()


def test_it_is_recorded_with_its_previews_but_imports_and_reads_little(pack, sense_home):
    unique = {"type": "expect_column_values_to_be_unique", "kwargs": {"column": "id"}}
    pack.write(gate={"minEvidenceRecall": 0.5}, expectations={"sheds": [unique]})
    settle()
    for _ in range(2):
        pack.build()
        settle()
    output = subprocess.check_output([sys.executable, "-c", BUILD, pack.folder], text=True)
    modules, opened = json.loads(output.splitlines()[-1])
    assert "nothing changed" in output
    assert not (HEAVY | {"scipy", "sqlglot"}).intersection(modules)
    assert not [name for name in modules if name.startswith("sense_pipelines.sources") and name.endswith(".reader")]
    # Of a source that is one file, the first bytes are read, to tell whether it is an archive.
    data = (".md", ".csv", ".tsv hashed", ".zip hashed", "a.db hashed", ".arrow", ".duckdb", ".kuzu")
    assert [file for file in opened if file.endswith(data) or "/cache/files/" in file] == []
    with open_instance() as instance:
        key = next(key for key in instance.get_asset_keys() if key.path == [pack.name.replace("-", "_"), "chunks"])
        shown = instance.get_latest_materialization_event(key).asset_materialization.metadata
    assert shown["reused"].value and "Grease" in shown["preview"].value


def test_an_edit_that_keeps_the_size_and_the_time_is_seen_in_a_file_an_archive_and_a_database(pack):
    valve, archive, database = (pack.folder / name for name in ("docs/valve.md", "old.zip", "a.db"))
    edits = {
        valve: lambda: valve.write_bytes(valve.read_bytes().replace(b"Monday", b"Friday")),
        archive: lambda: archive.write_bytes(zipped(a="Rye", b="Oats")),
        database: lambda: run_sql(database, "UPDATE cows SET name = 'Tess'"),
    }
    builds = {released(pack).id}
    for file, edit in edits.items():
        before = file.stat()
        edit()
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert file.stat().st_size == before.st_size
        builds.add(released(pack).id)
    assert len(builds) == 4


def test_a_wider_selection_unpacks_what_was_left_out(pack):
    pack.json["sources"]["old"]["include"] = ["a.md"]
    assert list(released(pack.write()).sources["old"].files) == ["a.md"]
    del pack.json["sources"]["old"]["include"]
    assert list(released(pack.write()).sources["old"].files) == ["a.md", "b.md"]


def test_the_gate_is_scored_again_when_its_questions_change(pack):
    released(pack.write(gate={"minEvidenceRecall": 0.5}))
    pack.write({"gold.json": json.dumps({"sets": {"gold": [{"question": "Who?", "facts": ["Nobody at all"]}]}})})
    with pytest.raises(SenseError, match="under the gate"):
        pack.release()


def test_damage_that_no_write_caused_is_repaired_once_verify_has_found_it(pack, monkeypatch):
    monkeypatch.setattr(file_hashes, "file_version", lambda path, **_: f"{path} {Path(path).stat().st_ino}")
    file = build_folder(pack.name, build := pack.release().id) / "index/vectors.arrow"
    file.write_bytes(bytes(file.stat().st_size))
    assert verify_build(pack.name, build) == ["index/vectors.arrow"]
    assert verify_build(pack.name, pack.release().id) == []


def test_a_file_that_was_just_written_is_not_trusted(tmp_path, monkeypatch):
    (file := tmp_path / "a").write_text("a")
    monkeypatch.setattr(time, "time_ns", lambda: file.stat().st_ctime_ns + 1)
    assert file_hashes.file_version(file) is None


def test_a_log_that_its_program_removes_during_the_fetch_does_no_harm(pack, monkeypatch):
    exists = Path.exists
    monkeypatch.setattr(Path, "exists", lambda path: path.name == "a.db-wal" or exists(path))
    assert list(pack.release().sources["db"].files) == ["a.db"]
