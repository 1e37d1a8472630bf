"""Connects to PostgreSQL. The password goes to the driver and nowhere else."""

import os
import re
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import pyarrow as pa
from adbc_driver_manager import Error
from adbc_driver_postgresql import StatementOptions, dbapi  # type: ignore[import-untyped]

from sense_runtime.errors import SenseError
from sense_runtime.pack.dsn import ENV_REFERENCE, SECRET_KEYS, masked, parse_dsn
from sense_runtime.pack.loading import expand_env

_CONNECT_SECONDS = 15
_BATCH_BYTES = 8 << 20
# What the driver wraps around the server's own words.
_WRAPPING = re.compile(r"\A.*?\b(?:ERROR|FATAL):  |\A[^\n]*?\[libpq\] (?:Failed to connect: )?", re.DOTALL)


class ServerError(SenseError):
    def __init__(self, message: str, state: str | None) -> None:
        super().__init__(message)
        self.state = state
        """The SQLSTATE, where the server gave one."""


def resolve(dsn: str) -> dict[str, str]:
    """The settings of a pack's `dsn`. A variable that stands for the password needs no escaping."""
    written = {} if ENV_REFERENCE.fullmatch(dsn.strip()) else parse_dsn(dsn)
    secrets = {written[key] for key in SECRET_KEYS if key in written}
    try:
        settings = parse_dsn(ENV_REFERENCE.sub(lambda ref: ref[0] if ref[0] in secrets else expand_env(ref[0]), dsn))
    except ValueError as error:
        raise SenseError(f"With its variables filled in, the dsn {error}.") from None
    return {key: expand_env(value).rstrip("\r\n") if value in secrets else value for key, value in settings.items()}


class Server:
    def __init__(self, connection: dbapi.Connection, settings: Mapping[str, str]) -> None:
        self._connection = connection
        self._settings = settings

    def run(self, statement: str) -> None:
        with _translate_errors(self._settings), self._connection.cursor() as cursor:
            cursor.executescript(statement)

    def rows(self, query: str) -> list[dict[str, Any]]:
        return [row for batch in self.batches(query) for row in batch.to_pylist()]

    def batches(self, query: str) -> Generator[pa.RecordBatch, None, None]:
        """The query's result in batches. There is at least one, so that an empty result has a schema."""
        with _translate_errors(self._settings), self._connection.cursor() as cursor:
            cursor.adbc_statement.set_options(**{StatementOptions.BATCH_SIZE_HINT_BYTES.value: str(_BATCH_BYTES)})
            reader = cursor.execute(query).fetch_record_batch()
            yield next(reader, None) or pa.RecordBatch.from_pylist([], reader.schema)
            yield from reader


@contextmanager
def connect(settings: Mapping[str, str]) -> Iterator[Server]:
    """`settings` are libpq's. Each statement commits by itself, unless it follows a BEGIN."""
    defaults = {
        "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT") or str(_CONNECT_SECONDS),
        "fallback_application_name": "sense",
    }
    pairs = {**defaults, **settings, "client_encoding": "UTF8"}
    quoted = {key: re.sub(r"['\\]", r"\\\g<0>", value) for key, value in pairs.items()}
    try:
        with _translate_errors(settings):
            connection = dbapi.connect(" ".join(f"{key}='{value}'" for key, value in quoted.items()), autocommit=True)
    except ServerError as error:
        raise SenseError(f"Cannot connect to PostgreSQL: {error}. Check the dsn, and that the server runs.") from None
    try:
        yield Server(connection, settings)
    finally:
        with suppress(Error, RuntimeError):  # It may already be broken, which is the error to show.
            connection.close()


@contextmanager
def _translate_errors(settings: Mapping[str, str]) -> Iterator[None]:
    try:
        yield
    except (Error, OSError, pa.ArrowException) as error:
        text = masked(str(error), filter(None, map(settings.get, SECRET_KEYS)))
        message = " ".join(_WRAPPING.sub("", text).partition("\n")[0].split()).rstrip(".")
        raise ServerError(message, getattr(error, "sqlstate", None)) from None
