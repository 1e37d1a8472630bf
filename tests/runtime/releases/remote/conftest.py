"""Two releases of one pack, homes to move them between, and a remote of each kind."""

import json
import os
import shutil
import socket
import subprocess
import uuid
from contextlib import ExitStack, contextmanager

import pytest
from click.testing import CliRunner
from pyarrow import fs
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from sense_runtime import open_pack
from sense_runtime.cli import main
from sense_runtime.releases.pointers import read_pointer, write_pointer
from sense_runtime.releases.remote import push
from sense_runtime.releases.remote.storage import open_storage

KEY, SECRET = "tester", "a-secret-for-tests"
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


@contextmanager
def aws_settings(endpoint):
    """Names everything, so that the client looks nowhere else for a server, a region or a key."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ENDPOINT_URL", endpoint)
        patch.setenv("AWS_REGION", "us-east-1")
        patch.setenv("AWS_ACCESS_KEY_ID", KEY)
        patch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        yield


def free_ports(count):
    with ExitStack() as sockets:
        return [sockets.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@pytest.fixture(scope="session")
def s3_endpoint(tmp_path_factory):
    """A SeaweedFS of the tests' own, with the bucket `builds`."""
    if not (program := shutil.which("weed")):
        pytest.skip("weed is not on PATH; conda-forge has it as seaweedfs")
    folder = tmp_path_factory.mktemp("weed")
    identity = {"name": KEY, "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    options = ports | {
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 500,
        "volume.minFreeSpace": 0,
        "dir": ".",
        "filer.localSocket": "filer.sock",
        "s3": "true",
        "s3.config": "s3.json",
        "s3.localSocket": "s3.sock",
        "s3.port.iceberg": 0,
    }
    command = [program, "server", *(f"-{name}={value}" for name, value in options.items())]
    with (folder / "log").open("wb") as log:
        server = subprocess.Popen(command, cwd=folder, env={"HOME": str(folder)}, stdout=log, stderr=log)
    try:
        patiently = retry(retry=retry_if_exception_type(OSError), stop=stop_after_delay(90), wait=wait_fixed(0.2))
        with aws_settings(endpoint := f"http://127.0.0.1:{ports['s3.port']}"):
            keys = {"access_key": KEY, "secret_key": SECRET}
            client = fs.S3FileSystem(**keys, region="us-east-1", endpoint_override=endpoint, allow_bucket_creation=True)
            patiently(client.create_dir)("builds")
        yield endpoint
    finally:
        server.kill()
        server.wait()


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
