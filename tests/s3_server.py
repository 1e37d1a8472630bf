"""An S3 server on the loopback address."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager

import pytest
from pyarrow import fs
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

KEY, SECRET = "tester", "a-secret-for-tests"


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


@contextmanager
def seaweedfs(folder):
    """A SeaweedFS of the tests' own, with the bucket `builds`."""
    if not (program := shutil.which("weed")):
        pytest.skip("weed is not on PATH; conda-forge has it as seaweedfs")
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
