import pytest

from sense_pipelines.progress import LoggedProgress
from sense_pipelines.sources.fetch.snapshot import take_snapshot
from sense_runtime.artifacts.report import LoadReport


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty cache for each test."""
    monkeypatch.setenv("SENSE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def pack(write_pack):
    return write_pack()


@pytest.fixture
def report():
    return LoadReport()


@pytest.fixture
def fetch(pack, report):
    """The bytes of each file that a source takes, by name."""

    def fetch(files=None, progress=None, **source):
        pack_file = pack.write(files, sources={"s": {"type": "documents", **source}}).load()
        snapshot = take_snapshot("s", pack_file, report, progress or LoggedProgress(print))
        return {file.name: file.path.read_bytes() for file in snapshot.fetched("s", pack_file.pack.sources["s"]).files}

    return fetch
