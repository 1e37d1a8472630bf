"""Pushing to a server that is not AWS, and to a folder that is not there."""

import os
import subprocess
import sys

from tests.loopback import serving
from tests.s3_server import aws_settings

WRITE = (
    "from sense_runtime.releases.remote.storage import open_storage;"
    "open_storage('s3://builds/a').write('key', b'piece')"
)


def test_an_upload_is_a_plain_body_with_no_checksum_trailer():
    def answer(request):
        request.body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        request.reply(headers={"ETag": '"1"'})

    with serving(answer) as server, aws_settings(server.url):
        subprocess.run([sys.executable, "-c", WRITE], env=os.environ, check=True)
    (request,) = server.requests
    assert (request.command, request.body) == ("PUT", b"piece")
    assert [name for name in request.headers if name.endswith(("encoding", "trailer")) or "checksum" in name] == []


def test_a_share_that_is_not_mounted_is_refused_and_a_new_remote_is_announced(origin, sense, tmp_path, caplog):
    remote = tmp_path / "share" / "builds"
    with origin.at(0):
        sense("push", origin.name, str(remote), fails=f"there is no folder {remote.parent}")
        remote.parent.mkdir()
        for _ in range(2):
            sense("push", origin.name, str(remote))
    assert caplog.text.count(f"There was no remote at {remote}") == 1
