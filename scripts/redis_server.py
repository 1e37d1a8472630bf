"""A throwaway Valkey or Redis server on loopback, for tests and benchmarks."""

import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from redis import ConnectionError, Redis
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

MISSING = "valkey-server is not on PATH; conda-forge has it"


def redis_program() -> str | None:
    return shutil.which("valkey-server") or shutil.which("redis-server")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port: int = free.getsockname()[1]
        return port


@contextmanager
def redis_server(folder: Path, port: int | None = None) -> Iterator[str]:
    """Gives its URL. It writes to `folder` as docs/reference/replicas.md advises, and ends by being killed."""
    if not (program := redis_program()):
        raise FileNotFoundError(MISSING)
    port = port or free_port()
    url = f"redis://127.0.0.1:{port}/0"
    command = [program, "--bind", "127.0.0.1", "--port", str(port), "--dir", str(folder), "--save", ""]
    with subprocess.Popen(
        [*command, "--appendonly", "yes", "--appendfsync", "always"], stdout=subprocess.DEVNULL
    ) as server:
        try:
            _wait_for(url)
            yield url
        finally:
            server.kill()


@retry(retry=retry_if_exception_type(ConnectionError), stop=stop_after_delay(60), wait=wait_fixed(0.02), reraise=True)
def _wait_for(url: str) -> None:
    with Redis.from_url(url) as client:
        client.ping()
