"""Two releases of one pack, homes to move them between, and a remote of each kind."""

import json
import uuid
from contextlib import contextmanager

import pytest
from click.testing import CliRunner

from sense_runtime import open_pack
from sense_runtime.cli import main
from sense_runtime.releases.pointers import read_pointer, write_pointer
from sense_runtime.releases.remote import push
from sense_runtime.releases.remote.storage import open_storage
from tests.s3_server import aws_settings

FILES = {"sheds.csv": "id,name\n1,North\n2,East\n", "facts.tsv": "subject\trelation\tobject\nNorth\tHOLDS\tPump\n"}
SOURCES = {
    "stock": {"type": "tables", "path": "sheds.csv"},
    "docs": {"type": "documents", "path": "note.md"},
    "facts": {"type": "triples", "path": "facts.tsv"},
}


@contextmanager
def at_home(home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SENSE_HOME", str(home))
        yield


class Origin:
    """The machine that built the editions."""

    def __init__(self, home, name, ids):
        self.home, self.name, self.ids = home, name, ids

    @contextmanager
    def at(self, edition):
        with at_home(self.home):
            write_pointer(self.name, read_pointer(self.name).moved_to(self.ids[edition]))
            yield

    def push(self, edition, storage, *arguments, **options):
        with self.at(edition):
            return push.push_release(self.name, storage, *arguments, **options)

    def served(self):
        """The edition that the current home serves."""
        with open_pack(self.name) as engine:
            return int(engine.call("read", {"id": "note.md"}).data["text"].split()[-1])


@pytest.fixture(scope="session")
def origin(write_pack, tmp_path_factory):
    pack = write_pack(FILES, sources=SOURCES, license={"name": "Internal", "redistributable": False})
    with at_home(home := tmp_path_factory.mktemp("origin")):
        ids = [pack.write({"note.md": f"This is edition {number}"}).release().id for number in range(2)]
    return Origin(home, pack.name, ids)


@pytest.fixture(autouse=True)
def replica(tmp_path, monkeypatch):
    """Each test runs in an empty home, with pieces small enough for a file to have several."""
    monkeypatch.setenv("SENSE_HOME", str(tmp_path / "replica"))
    monkeypatch.setattr(push, "PIECE_BYTES", 200_000)
    return tmp_path / "replica"


@pytest.fixture(scope="session")
def sense():
    def run(*arguments, fails=None):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert bool(result.exit_code) == bool(fails) and (fails or "") in result.stderr, result.output
        return json.loads(result.stdout) if "--json" in arguments and not fails else result.output

    return run


@pytest.fixture
def bucket(s3_endpoint):
    with aws_settings(s3_endpoint):
        yield open_storage(f"s3://builds/a team/{uuid.uuid4().hex}")


@pytest.fixture
def folder(tmp_path):
    return open_storage(str(tmp_path / "remote"))


@pytest.fixture(params=["folder", "bucket"])
def storage(request):
    return request.getfixturevalue(request.param)
