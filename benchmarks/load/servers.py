"""Server processes, and a plain client for them that costs little beside the servers' own work."""

import json
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any, Self

import click

from benchmarks.installs import THIS_INSTALL, Install
from scripts.redis_server import free_port

HOST = "127.0.0.1"
NEWEST, LEGACY = "2026-07-28", "2025-11-25"
_WAIT_SECONDS = 300


class CallError(Exception):
    """A call that got no result."""


class Replica:
    def __init__(self, command: Sequence[str], probe: str, log: Path, environment: Mapping[str, str] | None) -> None:
        """`command` lacks only the port."""
        self.port = free_port()
        self._command = [*command, str(self.port)]
        self._probe, self._log, self._environment = probe, log, environment
        self.start()

    @classmethod
    def of_sense(cls, arguments: Sequence[str], log: Path, install: Install = THIS_INSTALL) -> Self:
        command = install.command("serve", *arguments, "--transport=http", "--port")
        return cls(command, "/readyz", log, install.environment)

    @classmethod
    def empty(cls, log: Path) -> Self:
        return cls([sys.executable, "-m", "benchmarks.empty_server"], "/", log, None)

    def start(self) -> None:
        with self._log.open("a") as log:
            self.process = subprocess.Popen(self._command, stderr=log, env=self._environment)

    def get(self, path: str, token: str = "") -> tuple[int, str]:
        try:
            with closing(HTTPConnection(HOST, self.port, timeout=30)) as connection:
                connection.request("GET", path, headers={"Authorization": f"Bearer {token}"})
                response = connection.getresponse()
                return response.status, response.read().decode()
        except (OSError, HTTPException):
            return HTTPStatus.SERVICE_UNAVAILABLE, ""

    def is_ready(self) -> bool:
        return self.get(self._probe)[0] != HTTPStatus.SERVICE_UNAVAILABLE

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _WAIT_SECONDS
        while not self.is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise click.ClickException(f"A server did not become ready. {self._log.read_text()[-2_000:]}")
            time.sleep(0.1)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


def call(connection: HTTPConnection, protocol: str, token: str, tool: str, arguments: Mapping[str, Any]) -> Any:
    """The structured result. Nothing is tried twice."""
    params: dict[str, Any] = {"name": tool, "arguments": arguments}
    headers = {
        "Accept": "application/json, text/event-stream",
        "Authorization": f"Bearer {token}",
        "Content-Type": "application/json",
        "MCP-Protocol-Version": protocol,
    }
    if protocol == NEWEST:
        headers |= {"Mcp-Method": "tools/call", "Mcp-Name": tool}
        meta = {"protocolVersion": protocol, "clientCapabilities": {}}
        params["_meta"] = {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    try:
        connection.request("POST", "/mcp", body.encode(), headers)
        response = connection.getresponse()
        text = response.read()
    except (OSError, HTTPException) as error:
        connection.close()
        raise CallError(f"{tool}: {error!r}") from None
    result = json.loads(text).get("result", {}) if response.status == HTTPStatus.OK else {}
    if "structuredContent" not in result:
        raise CallError(f"{tool}: {response.status} {text[:300]!r}")
    return result["structuredContent"]
