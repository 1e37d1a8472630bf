import os
import re
import subprocess
from contextlib import contextmanager

import pytest


@pytest.fixture(scope="session")
def notes(make_pack):
    """A pack of documents alone."""
    return make_pack({"d/kiln.md": "The kiln cools overnight."}, sources={"d": {"type": "documents", "path": "d"}})


@pytest.fixture(scope="session")
def serve(sense_command):
    """Runs `sense serve` on a free loopback port, and gives its process and address."""

    @contextmanager
    def running(transport, *arguments, **environment):
        command = [sense_command, "serve", *arguments, "--transport", transport, "--port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | environment) as process:
            try:
                line = process.stderr.readline()
                address = re.search(r"http://127\.0\.0\.1:\d+/\w+", line)
                assert address, line
                yield process, address[0]
            finally:
                process.kill()

    return running
