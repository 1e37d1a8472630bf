"""After an exclusion or a deletion, a rebuild and `sense gc --keep 0`, nothing in the home holds the data."""

import hashlib
import json
import subprocess
import sys
import tarfile
import zipfile
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from scripts.postgres_server import MISSING, server_programs, throwaway_server
from sense_pipelines.sources.databases.postgres.connection import connect
from sense_runtime import open_pack
from sense_runtime.hashing import files_under
from sense_runtime.models.embedding.base import prepare_embedder
from sense_runtime.pack.dsn import parse_dsn
from sense_runtime.pack.embedder import EmbedderSpec
from sense_runtime.state.model import AskedQuestion
from sense_runtime.state.sqlite import SqliteState
from tests.formats.private_pack import HOMES, REMOVED, script_of, use, write_pack

# Seals a candidate, and dies in the middle of a scratch build with its files unfinished.
KILLED = """
import os, sys
from pathlib import Path
from sense_pipelines.build.step_table import run_steps
from sense_pipelines.build.candidate import seal, seal_scratch
from sense_pipelines.progress import LoggedProgress
from sense_pipelines.build.workspace import Workspace
from sense_runtime.pack.loading import load_pack

work = Workspace(load_pack(Path(sys.argv[1])), "killed", LoggedProgress(print))
run_steps(work)
seal(work), seal_scratch(work)
work.run_cached("tables", [], "killed", lambda out, report: ((out / "half").write_text("zqkilledx"), os._exit(9)))
"""


def contents(file):
    """Its bytes, and what they unpack to in any format that Sense or its sources use."""
    yield (data := file.read_bytes())
    with suppress(pa.ArrowInvalid, OSError):
        yield str(pa.ipc.open_file(data).read_all().to_pydict()).encode()
    with suppress(pa.ArrowInvalid, OSError):
        yield str(pq.ParquetFile(file).read().to_pydict()).encode()
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            yield from map(archive.read, archive.namelist())
    if data[8:12] == b"DUCK":
        with duckdb.connect() as database:
            database.execute(f"ATTACH '{file}' AS stored (READ_ONLY, TYPE duckdb)")
            for schema, table in database.sql("SELECT schema_name, table_name FROM duckdb_tables()").fetchall():
                yield str(database.sql(f'FROM stored."{schema}"."{table}"').fetchall()).encode()


def found(home, words):
    places = {}
    for name, file in files_under(home).items():
        stored = b"\n".join(contents(file)).lower()
        places |= {word: name for word in words if word.encode() in stored}
    return places


def has_vector(home, text):
    """Whether the home has the text's hash, whether it has its vector, and whether the vector store does."""
    vector = prepare_embedder(EmbedderSpec(provider="hash"), home).embed([text]).tobytes()
    stored = b"".join(file.read_bytes() for file in files_under(home).values())
    in_store = b"".join(file.read_bytes() for file in files_under(home / "cache/embeddings").values())
    return {hashlib.sha256(text.encode()).digest() in stored, vector in stored, vector in in_store}


def check_what_agents_wrote():
    with open_pack("firm") as engine:
        walk = engine.navigate("walk")
        assert [bookmark["name"] for bookmark in walk.history().data["bookmarks"]] == ["pump", "pay", "item"]
        assert "pump.md" in walk.move("to_bookmark:pump").text.splitlines()[1]
        assert walk.move("to_bookmark:pay").data["position"] == "a passage that was removed"
        assert [hit["id"] for hit in engine.search("kiln", mode="keyword").data["hits"]] == ["memo"]


@pytest.fixture(params=["now", *sorted(file.name for file in HOMES.iterdir())])
def pack(request, own_home, cli, tmp_path, monkeypatch):
    """The whole pack, built and used by this version of Sense or by a released one."""
    monkeypatch.setenv("SENSE_MAX_SESSION_IDLE_HOURS", "400000")
    folder = tmp_path / "pack"
    if request.param == "now":
        write_pack(folder, whole=True)
        cli("build", folder)
        use(cli, folder)
    else:
        with tarfile.open(HOMES / request.param) as archive:
            archive.extractall(tmp_path, filter="data")
    return folder


def test_no_excluded_or_deleted_value_is_left(pack, own_home, cli):
    (pack / "docs/late.md").write_text("A note on zqkilledx.")
    assert subprocess.run([sys.executable, "-c", KILLED, pack / "pack.json"]).returncode == 9
    (pack / "docs/late.md").unlink()
    (own_home / "packs/firm/incoming").mkdir()
    (own_home / "packs/firm/incoming/piece").write_text("zqpulledx")
    removed, record = [*REMOVED, "zqkilledx", "zqpulledx"], "The pump is zqrecordx."
    assert (set(found(own_home, removed)), has_vector(own_home, record)) == (set(removed), {True})

    first = cli("builds", "firm", "--json")["builds"][0]["build"]
    write_pack(pack, whole=False)
    built = cli("build", pack, "--same-pack", "--json")["build"]
    assert cli("rollback", "firm", "--json")["build"] == first
    cli("rollback", "firm", built)
    assert cli("gc", "--keep", "0", "--json")["notes"] == []

    assert (found(own_home, removed), has_vector(own_home, record)) == ({}, {False})
    check_what_agents_wrote()
    again = cli("build", pack, "--json")
    assert (again["build"], again["embedded"]) == (built, 0)
    (pack / "docs/new.md").write_text("One more note.")
    assert cli("build", pack, "--json")["embedded"] == 1


def test_nor_is_any_of_a_server(own_home, cli, tmp_path, monkeypatch):
    if server_programs() is None:
        pytest.skip(MISSING)
    removed = [f"zqserver{part}x" for part in ("column", "row", "table")]
    with throwaway_server() as url:
        monkeypatch.setenv("SHOP_URL", url)
        for whole in (True, False):
            with connect(parse_dsn(url)) as server:
                server.run(script_of("server", whole))
            source = {"type": "postgres", "dsn": "${SHOP_URL}", "exclude": [] if whole else ["staff.ssn", "secrets"]}
            pack = {"name": "firm", "sources": {"shop": source}, "embedder": {"provider": "hash"}}
            (tmp_path / "pack.json").write_text(json.dumps(pack))
            cli("build", tmp_path)
    assert set(found(own_home, removed)) == set(removed)
    cli("gc", "firm", "--keep", "0")
    assert found(own_home, removed) == {}


def test_gc_removes_expired_questions_and_a_purge_removes_all(own_home, write_pack, cli):
    pack = write_pack({"d/a.md": "The kiln cools."}, sources={"d": {"type": "documents", "path": "d"}})
    pack.release()
    with closing(SqliteState(file := own_home / "packs" / pack.name / "state.sqlite")) as state:
        for text, days in [("stale-question", 10), ("fresh-question", 0)]:
            at = datetime.now(UTC) - timedelta(days=days)
            state.record_question(AskedQuestion(at=at, caller="ann", tool="ask", text=text, status="found", build="b"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SENSE_MAX_QUESTION_DAYS", "7")
        cli("gc", pack.name)
    assert (b"stale-question" in file.read_bytes(), b"fresh-question" in file.read_bytes()) == (False, True)
    cli("gc", pack.name, "--keep", "0")
    assert b"fresh-question" not in file.read_bytes()
