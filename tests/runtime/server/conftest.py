import os
import re
import socket
import subprocess
import threading
import time
from contextlib import asynccontextmanager, contextmanager

import httpx2
import pytest
import uvicorn
from mcp import Client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from sense_runtime.server.calls import Grant
from sense_runtime.server.http.app import PATHS, App
from sense_runtime.server.http.auth import RequestGuard
from sense_runtime.server.protocol import ServerOptions
from sense_runtime.tools.navigation.base import Caller


@pytest.fixture(scope="session")
def notes(make_pack):
    """A pack of documents alone."""
    return make_pack({"d/kiln.md": "The kiln cools overnight."}, sources={"d": {"type": "documents", "path": "d"}})


@pytest.fixture(scope="session")
def until():
    def wait(condition):
        deadline = time.monotonic() + 240
        while not (result := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return result

    return wait


@pytest.fixture(scope="session")
def serve(sense_command, tmp_path_factory, until):
    """Runs `sense serve` on a free loopback port, and gives its process and address. `process.log` is a file."""

    @contextmanager
    def running(transport, *arguments, prefix=(), port=0, **environment):
        command = [*prefix, sense_command, "serve", *arguments, "--transport", transport, "--port", str(port)]
        log = tmp_path_factory.mktemp("serve") / "log"
        with log.open("w") as file, subprocess.Popen(command, stderr=file, env=os.environ | environment) as process:
            try:
                process.log = log
                until(lambda: "\n" in log.read_text() or process.poll() is not None)
                address = re.search(r"http://127\.0\.0\.1:\d+/\w+", log.read_text())
                assert address, log.read_text()
                yield process, address[0]
            finally:
                process.kill()

    return running


@pytest.fixture(scope="session")
def host(until):
    """Like `serve`, but in a thread, which is far quicker. It gives the application and its address."""

    @contextmanager
    def running(engines, transport="http", access=None, names=(), watchers=()):
        app = App(
            engines,
            watchers,
            ServerOptions(),
            transport,
            RequestGuard(names, access or Grant(Caller(default_session=None))),
        )
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=1))
        with socket.create_server(("127.0.0.1", 0)) as listener:
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            try:
                until(lambda: server.started)
                yield app, f"http://127.0.0.1:{listener.getsockname()[1]}{PATHS[transport]}"
            finally:
                server.should_exit = True
                thread.join()

    return running


@pytest.fixture(scope="session")
def connect():
    """An MCP client with a bearer token."""

    @asynccontextmanager
    async def connected(address, token, mode="auto"):
        headers = {"Authorization": f"Bearer {token}"}
        async with httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False, verify=False) as http:
            is_sse = address.endswith("/sse")
            transport = sse_client(address, headers) if is_sse else streamable_http_client(address, http_client=http)
            async with Client(transport, mode=mode) as client:
                yield client

    return connected
