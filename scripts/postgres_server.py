"""A throwaway PostgreSQL server on loopback, for the demo and the tests."""

import os
import secrets
import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sense_runtime.errors import SenseError

MISSING = "PostgreSQL's initdb is not installed; Debian, Homebrew and conda-forge have it in `postgresql`"
_OWNER = "owner"


def server_programs() -> Path | None:
    """The folder of initdb and pg_ctl. Debian keeps them off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    found = shutil.which("initdb") or (debian[-1] if debian else None)
    return Path(found).resolve().parent if found else None


@contextmanager
def throwaway_server() -> Iterator[str]:
    """The URL of its owner, with a password. The server and its files go when the block ends."""
    if (programs := server_programs()) is None:
        raise SenseError(f"{MISSING}.")
    password = secrets.token_hex(12)
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    with TemporaryDirectory(prefix="sense-postgres-") as name:
        folder = Path(name)
        account = _account(folder)
        (folder / "password").write_text(password)
        (folder / "password").chmod(0o644)
        setup = ["--username", _OWNER, "--pwfile", "password", "--auth", "scram-sha-256", "--no-sync", "--no-locale"]
        _run([programs / "initdb", *setup, "--encoding", "UTF8", "data"], folder, account)
        with (folder / "data/postgresql.conf").open("a") as settings:
            settings.write(
                f"listen_addresses = '127.0.0.1'\nport = {port}\nunix_socket_directories = ''\nfsync = off\n"
            )
        control = [programs / "pg_ctl", "--pgdata", "data", "--wait"]
        try:
            _run([*control, "--log", "server.log", "start"], folder, account)
            yield f"postgresql://{_OWNER}:{password}@127.0.0.1:{port}/postgres"
        finally:
            if (folder / "data/postmaster.pid").exists():
                _run([*control, "--mode", "immediate", "stop"], folder, account)


def _account(folder: Path) -> dict[str, Any]:
    """PostgreSQL refuses to run as root, so root hands the folder and the server to `nobody`."""
    if os.name != "posix" or os.geteuid():
        return {}
    import pwd  # Windows has none.

    nobody = pwd.getpwnam("nobody")
    os.chown(folder, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _run(command: list[Any], folder: Path, account: dict[str, Any]) -> None:
    # Into a file, since the server would inherit a pipe and hold it open.
    with (folder / "commands.log").open("wb") as log:
        try:
            failed = subprocess.run(command, cwd=folder, stdout=log, stderr=log, **account).returncode
        except PermissionError:
            raise SenseError(f"The user 'nobody' may not run {command[0]}. Install it where all users can.") from None
    if failed:
        logs = "".join(file.read_text(errors="replace") for file in sorted(folder.glob("*.log")))
        raise SenseError(f"{command[0]} failed:\n{logs}")
