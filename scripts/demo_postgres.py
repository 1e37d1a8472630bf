"""Loads Northwind into PostgreSQL, and answers questions about it from a pack that `sense init` writes."""

import os
import secrets
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote, urlencode

import click

from scripts.postgres_server import throwaway_server
from sense_pipelines.progress import LoggedProgress
from sense_pipelines.sources.databases.postgres.connection import ServerError, connect, resolve
from sense_pipelines.sources.fetch.cache import cached_path
from sense_pipelines.sources.fetch.pinned import Pin, fetch_pins
from sense_runtime.errors import SenseError
from sense_runtime.releases.pointers import read_pointer, write_pointer

NORTHWIND = Pin(
    "https://raw.githubusercontent.com/pthom/northwind_psql/cd0ef28d66369fbe177778e604e4be0f153c9e5c/northwind.sql",
    "0ee30c01ba282f7194f38bf7f99cd6be0470b7ee5f67d0f7ca41fb058d735e0c",
    {},
)
PACK = "northwind-demo"
QUESTIONS = (
    "How many customers are in Germany?",
    "What are the 3 most expensive products?",
    "Which products does Tokyo Traders supply?",
    "Who reports to Steven Buchanan?",
)
_VARIABLE = "SENSE_DEMO_DSN"


def pinned_script(pin: Pin) -> str:
    fetch_pins(pin.safe_url, [pin], LoggedProgress(print))
    return cached_path(pin.sha256).read_text(encoding="utf-8-sig")


@contextmanager
def loaded_apart(settings: dict[str, str], script: str) -> Iterator[str]:
    """Runs the script in a new schema, which goes when the block ends. Its DROP TABLEs can see no other."""
    schema = f"sense_demo_{secrets.token_hex(4)}"
    with connect(settings) as server:
        try:
            server.run(
                f"BEGIN; CREATE SCHEMA {schema}; SET LOCAL search_path = {schema}; "
                f"SET LOCAL client_min_messages = warning; {script}; COMMIT"
            )
        except ServerError as error:
            raise SenseError(f"Cannot load Northwind: {error}. The role must be able to create a schema.") from None
    try:
        yield schema
    finally:
        with connect(settings) as server:
            server.run(f"SET client_min_messages = warning; DROP SCHEMA {schema} CASCADE")


def sense(*arguments: str) -> None:
    click.secho(f"\n$ {subprocess.list2cmdline(['sense', *arguments])}", bold=True)
    if status := subprocess.run([sys.executable, "-m", "sense_runtime.cli", *arguments]).returncode:
        sys.exit(status)


def run(url: str | None) -> None:
    script = pinned_script(NORTHWIND)
    with nullcontext(url) if url else throwaway_server() as given, TemporaryDirectory() as folder:
        # Through the environment, so that the password is in no command line and no pack.
        os.environ[_VARIABLE] = given
        settings = resolve(f"${{{_VARIABLE}}}")
        settings.pop("schema", None)
        with loaded_apart(settings, script) as schema:
            click.echo(f"Loaded Northwind into the schema {schema} of {'your database' if url else 'a new server'}.")
            os.environ[_VARIABLE] = f"postgresql:///?{urlencode(settings | {'schema': schema}, quote_via=quote)}"
            sense("init", f"${{{_VARIABLE}}}", "--name", PACK, "--out", str(Path(folder) / PACK))
            sense("build", str(Path(folder) / PACK))
    # Like a pack that was pulled, it has no sources here.
    write_pointer(PACK, read_pointer(PACK).model_copy(update={"pack_file": ""}))
    for question in QUESTIONS:
        sense("ask", PACK, question, "--budget", "200")
    click.echo(f'\nThe {"schema" if url else "server"} is gone, and the build stays: sense ask {PACK} "your question"')


@click.command(help=__doc__)
@click.argument("url", required=False, envvar="POSTGRES_URL")
def main(url: str | None) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the server or the schema still goes.
    try:
        run(url)
    except SenseError as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
