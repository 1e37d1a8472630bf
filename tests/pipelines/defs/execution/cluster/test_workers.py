"""Two real workers and a real broker."""

import json
import os
import signal
import subprocess
import threading
from contextlib import suppress

import pytest
from click.testing import CliRunner
from redis import Redis

from scripts.redis_server import MISSING, redis_program, redis_server
from sense_pipelines.build.candidate import seal_scratch
from sense_pipelines.build.step_table import run_steps
from sense_pipelines.build.workspace import Workspace
from sense_pipelines.progress import LoggedProgress
from sense_runtime import open_pack
from sense_runtime.cli import main
from sense_runtime.engine.pack import open_build
from tests.loopback import embeddings, serving

pytest.importorskip("dagster_celery", reason="needs the extra `cluster`")

NOTES = {f"docs/{number}.md": f"# Valve {number}\n\nGrease it on day {number}." for number in range(4)}


@pytest.fixture
def broker(tmp_path_factory):
    if not redis_program():
        pytest.skip(MISSING)
    with redis_server(tmp_path_factory.mktemp("broker")) as url, Redis.from_url(url) as client:
        client.config_set("requirepass", "hunter2")
        yield url.replace("//", "//:hunter2@")


@pytest.fixture
def workers(broker, tmp_path, monkeypatch, sense_command):
    """Each by the key that it sends to an embedding server."""
    monkeypatch.setenv("SENSE_HOME", str(tmp_path / "shared"))
    monkeypatch.setenv("SENSE_BROKER", broker)
    monkeypatch.setenv("SENSE_MAX_SHARD_FILES", "2")
    monkeypatch.setenv("SENSE_MAX_SHARD_TEXTS", "2")
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    started = {
        name: subprocess.Popen(
            [sense_command, "worker"],
            env=os.environ | {"OPENAI_API_KEY": name},
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        for name in ("first", "second")
    }
    try:
        for worker in started.values():
            assert "is ready" in worker.stdout.readline()
        yield started
    finally:
        for worker in started.values():
            with worker, suppress(ProcessLookupError):
                os.killpg(worker.pid, signal.SIGKILL)


def searches(engine):
    modes = ("dense", "keyword", "auto")
    return [engine.call("vector_search", {"query": "valve 2", "mode": mode}).data for mode in modes]


def test_a_build_outlives_a_worker_killed_in_a_shard_and_equals_a_local_one(workers, write_pack, tmp_path, monkeypatch):
    killed, first_time = [], threading.Lock()

    def answer(request):
        if "day 3" in request.json["input"][-1] and first_time.acquire(blocking=False):
            killed.append(workers[request.headers["Authorization"].removeprefix("Bearer ")])
            os.killpg(killed[0].pid, signal.SIGKILL)
        embeddings("m")(request)

    with serving(answer) as server:
        embedder = {"provider": "openai", "model": "m", "baseUrl": server.url, "apiKeyEnv": "OPENAI_API_KEY"}
        pack = write_pack(NOTES, sources={"docs": {"type": "documents", "path": "docs"}}, embedder=embedder)
        built = CliRunner().invoke(main, ["build", str(pack.folder), "--json"], catch_exceptions=False)
        assert built.exit_code == 0, built.output
        assert killed[0].poll() == -signal.SIGKILL
        assert json.loads(built.stdout)["embedded"] == 4
        assert all(step in built.stderr for step in ("parse[0]", "parse[1]", "embed[0]", "embed[1]"))
        assert CliRunner().invoke(main, ["verify", pack.name]).exit_code == 0
        assert not [file for file in tmp_path.rglob("*") if file.is_file() and b"hunter2" in file.read_bytes()]
        with open_pack(pack.name) as engine:
            on_cluster = searches(engine)

        monkeypatch.setenv("SENSE_HOME", str(tmp_path / "alone"))
        work = Workspace(pack.load(), "run", LoggedProgress(print))
        run_steps(work)
        with open_build(seal_scratch(work)) as engine:
            assert searches(engine) == on_cluster
        assert len(on_cluster[0]["hits"]) == 4
