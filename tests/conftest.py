import gc
import itertools
import json
import os
import sqlite3
import sys
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest
from click.testing import CliRunner

from sense_runtime import open_pack
from sense_runtime.cli import main
from sense_runtime.pack.loading import load_pack

ROOT = Path(__file__).parent.parent
# The slowest folders start first, so that a parallel run does not end with one worker busy and the others idle.
FIRST = (
    "pipelines/defs/execution",
    *(
        "pipelines/cli/webserver",
        "runtime/server",
        "runtime/console",
        "project",
        "pipelines/build",
        "pipelines/maintenance",
    ),
    *("runtime/models", "runtime/sql", "runtime/releases", "pipelines/defs", "runtime/retrieval", "runtime/tools"),
)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """A folder's tests run in one worker, in order, so that the packs and servers that they share are made once."""
    from xdist.scheduler import LoadScopeScheduling

    class FolderScheduling(LoadScopeScheduling):
        def _split_scope(self, nodeid):
            return nodeid.partition("::")[0].rpartition("/")[0]

    config.option.loadscopereorder = False
    return FolderScheduling(config, log)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [not item.nodeid.startswith(f"tests/{folder}/") for folder in FIRST])


def pytest_configure():
    # The libraries' objects never become garbage, and each full collection would spend a second on them.
    gc.set_threshold(50_000)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT / "tests/startup"), os.getenv("PYTHONPATH")]))
    # Idle threads would spin on the cores that other tests need.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_WAIT_POLICY="PASSIVE")


def pytest_collection_finish():
    gc.freeze()


def pytest_sessionfinish(session):
    """CI installs everything that a test can need, so there a skip means that something is broken."""
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and os.environ.get("SENSE_TEST_NO_SKIPS"):
        print(f"\n{len(skipped)} tests were skipped, which SENSE_TEST_NO_SKIPS forbids.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session", autouse=True)
def sense_home(tmp_path_factory):
    """Keeps the tests away from the user's builds and settings."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("SENSE_", "DAGSTER_"))]:
            if not name.startswith("SENSE_TEST_"):
                patch.delenv(name)
        home = tmp_path_factory.mktemp("home")
        patch.setenv("SENSE_HOME", str(home))
        yield home


@pytest.fixture(scope="session", autouse=True)
def no_waiting_for_the_disk():
    """No test can see what a power cut would leave. The processes that tests start still flush."""
    from sqlalchemy import Engine, event

    @event.listens_for(Engine, "connect")
    def in_dagsters_history(connection, record):
        if isinstance(connection, sqlite3.Connection):
            connection.execute("PRAGMA synchronous = OFF")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda descriptor: None)
        yield


class PackFolder:
    """A pack on disk that a test can change and build again."""

    def __init__(self, folder):
        self.folder = folder
        self.name = folder.name
        self.json = {"name": self.name, "sources": {}, "embedder": {"provider": "hash"}}

    def write(self, files=None, **pack_json):
        for name, content in (files or {}).items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.json |= pack_json
        (self.folder / "pack.json").write_text(json.dumps(self.json))
        return self

    def load(self):
        return load_pack(self.folder / "pack.json")

    def build(self):
        """Runs the Dagster job, as `sense build` does."""
        from sense_pipelines.defs.run import build_pack  # Here, since pytest-xdist's main process loads this file too.

        return build_pack(self.load())

    def release(self):
        """Runs the same steps and checks without Dagster, in a third of the time, and gives the manifest."""
        from sense_pipelines.build import candidate, publish, step_table, workspace
        from sense_pipelines.progress import LoggedProgress

        work = workspace.Workspace(self.load(), run := uuid.uuid4().hex, LoggedProgress(print))
        step_table.run_steps(work)
        manifest = candidate.seal(work)
        publish.release(work)
        workspace.end_run(work.pack.name, run)
        return manifest


@pytest.fixture(scope="session")
def write_pack(tmp_path_factory):
    numbers = itertools.count()

    def write(files=None, **pack_json):
        return PackFolder(tmp_path_factory.mktemp(f"pack{next(numbers)}", numbered=False)).write(files, **pack_json)

    return write


@pytest.fixture(scope="session")
def make_pack(write_pack):
    """Writes, builds and opens a pack."""
    with ExitStack() as engines:

        def make(files, **pack_json):
            pack = write_pack(files, **pack_json)
            pack.release()
            return engines.enter_context(open_pack(pack.folder))

        yield make


@pytest.fixture(scope="session")
def demo():
    """The demo pack, with the default model."""
    PackFolder(ROOT / "packs/demo").build()
    with open_pack("demo") as engine:
        yield engine


@pytest.fixture(scope="session")
def s3_endpoint(tmp_path_factory):
    from tests.s3_server import seaweedfs

    with seaweedfs(tmp_path_factory.mktemp("weed")) as endpoint:
        yield endpoint


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    """A home for one test, which does not exist yet."""
    monkeypatch.setenv("SENSE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def cli():
    """Runs a `sense` command in this process. Gives its output or, if it `fails` with those words, its error."""

    def run(*arguments, fails=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == (1 if fails else 0), result.output
        if fails:
            assert fails in result.stderr
            return result.stderr
        return json.loads(result.stdout) if "--json" in arguments else result.stdout

    return run


@pytest.fixture(scope="session")
def sense_command():
    return str(Path(sys.executable).with_name("sense"))
