import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

DOCS = {"docs": {"type": "documents", "path": "docs"}}


@pytest.fixture(scope="session")
def write_notes(write_pack):
    return lambda text="Monday", **pack_json: write_pack({"docs/a.md": text}, sources=dict(DOCS), **pack_json)


@pytest.fixture(scope="session")
def held_builds():
    """Builds that are alive until the block ends, and are then killed."""

    @contextmanager
    def hold(pack, count):
        command = [sys.executable, Path(__file__).with_name("held_builds.py"), pack.folder / "pack.json", str(count)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as builds:
            try:
                assert [builds.stdout.readline() for _ in range(count)] == [b"held\n"] * count
                yield
            finally:
                os.killpg(builds.pid, signal.SIGKILL)
                builds.stdout.read()  # It ends with the last of them.

    if sys.platform == "win32":
        pytest.skip("Windows cannot fork")
    return hold
