"""A throwaway MariaDB or MySQL server on loopback, for the tests and the benchmarks."""

import os
import secrets
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

import pymysql
from pymysql.constants import CLIENT
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from scripts.redis_server import free_port

MISSING = {
    "mariadb": "mariadbd is not installed; Debian has it in `mariadb-server`",
    "mysql": "MySQL's mysqld is not installed; conda-forge has it in `mysql-server`",
}


def server_program(kind: str) -> Path | None:
    """MariaDB also installs itself as mysqld."""
    name = "mariadbd" if kind == "mariadb" else "mysqld"
    found = (shutil.which(name, path=folder) for folder in [*os.get_exec_path(), "/usr/sbin"])
    return next((program for one in found if one and (program := Path(one).resolve()).name == name), None)


@contextmanager
def throwaway_server(kind: str) -> Iterator[str]:
    """The URL of its owner, with a password. The server and its files go when the block ends."""
    if (program := server_program(kind)) is None:
        raise FileNotFoundError(MISSING[kind])
    port, password, base = free_port(), secrets.token_hex(12), program.parent.parent
    with TemporaryDirectory(prefix="sense-mysql-") as name, Path(name, "log").open("wb") as log:
        Path(name, "owner.sql").write_text(
            f"CREATE USER owner IDENTIFIED BY '{password}';\nGRANT ALL ON *.* TO owner WITH GRANT OPTION;\n"
        )
        options = ["--no-defaults", f"--basedir={base}", f"--datadir={name}/data", "--innodb-doublewrite=0"]
        options += ["--innodb-flush-log-at-trx-commit=0", "--skip-name-resolve"]
        options += ["--user=root"] if os.geteuid() == 0 else []
        if kind == "mariadb":
            setup = [str(base / "bin/mariadb-install-db"), *options, "--skip-test-db"]
        else:
            options += ["--mysqlx=OFF", "--skip-log-bin", "--performance-schema=OFF"]
            setup = [str(program), *options, "--initialize-insecure"]
        # Where Debian's packages were unpacked and not installed, their libraries lie beside them.
        libraries = os.pathsep.join(map(str, base.glob("lib/*-linux-gnu")))
        process: dict[str, Any] = {"stdout": log, "stderr": log, "env": {"LD_LIBRARY_PATH": libraries} | os.environ}
        if subprocess.run(setup, **process).returncode:
            raise OSError(f"{setup[0]} failed:\n{Path(name, 'log').read_text()}")
        options += ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={name}/socket", f"--pid-file={name}/pid"]
        with subprocess.Popen([program, *options, f"--init-file={name}/owner.sql"], **process) as server:
            try:
                url = f"{kind}://owner:{password}@127.0.0.1:{port}"
                is_starting = retry_if_exception_type(pymysql.OperationalError)
                retry(retry=is_starting, stop=stop_after_delay(120), wait=wait_fixed(0.1), reraise=True)(run)(
                    url, "DO 1"
                )
                yield url
            finally:
                server.kill()


def connect(url: str) -> Any:
    parts = urlsplit(url)
    return pymysql.connect(
        host=parts.hostname,
        port=parts.port,
        user=parts.username,
        password=parts.password,
        database=parts.path[1:] or None,
        autocommit=True,
        client_flag=CLIENT.MULTI_STATEMENTS,
    )


def run(url: str, script: str) -> None:
    with connect(url) as connection, connection.cursor() as cursor:
        cursor.execute(script)
        while cursor.nextset():
            pass
