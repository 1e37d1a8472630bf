"""`python -m benchmarks.load.kills`: kills a server amid writes, and looks for each one that it acknowledged."""

import itertools
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.load.pack import BLANK, build_blank
from benchmarks.load.servers import HOST, NEWEST, CallError, Replica, call
from scripts.redis_server import MISSING, free_port, redis_program, redis_server
from sense_runtime import open_pack
from sense_runtime.engine.pack import live_build

_WRITERS = 4
_MAX_SECONDS = 1


@click.command(context_settings={"show_default": True})
@click.option("--kills", type=click.IntRange(1, 200), default=25, help="For each state store.")
def main(kills: int) -> None:
    """With Redis, it is killed too, straight after the server."""
    if not redis_program():
        raise click.ClickException(MISSING)
    rng, port, lost = random.Random(0), free_port(), 0
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        build_blank(folder)
        os.environ["SENSE_MAX_BOOKMARKS"] = "1000000"
        for store, url in (("SQLite", ""), ("Redis", f"redis://{HOST}:{port}")):
            os.environ["SENSE_STATE_URL"] = url
            acknowledged: list[str] = []
            for kill in range(kills + 1):
                with ExitStack() as stack:
                    if url:
                        stack.enter_context(redis_server(folder, port))
                    if kill < kills:
                        acknowledged += _write_until_killed(folder / "log", kill, rng.uniform(0, _MAX_SECONDS))
                    else:
                        missing = set(acknowledged) - _stored()
            click.echo(f"{store}: {kills} kills, {len(acknowledged):,} writes acknowledged, {len(missing)} lost")
            lost += len(missing)
    if lost:
        raise click.ClickException("Acknowledged writes were lost.")


def _write_until_killed(log: Path, kill: int, seconds: float) -> list[str]:
    acknowledged: list[str] = []
    begun = threading.Event()

    def write(writer: int) -> None:
        with closing(HTTPConnection(HOST, replica.port, timeout=60)) as connection, suppress(CallError):
            for number in itertools.count():
                name = f"{kill}-{writer}-{number}"
                if number % 2:
                    call(connection, NEWEST, "", "sense_remember", {"name": name, "session": "s"})
                else:
                    call(connection, NEWEST, "", "sense_ingest", {"items": [{"id": name, "text": f"Item {name}."}]})
                acknowledged.append(name)
                begun.set()

    with ThreadPoolExecutor(_WRITERS) as pool, closing(Replica.of_sense([BLANK, "--allow-ingest"], log)) as replica:
        replica.wait_until_ready()
        writers = pool.map(write, range(_WRITERS))
        if not begun.wait(60):
            raise click.ClickException(f"No write was acknowledged. {log.read_text()[-2_000:]}")
        time.sleep(seconds)
    list(writers)
    return acknowledged


def _stored() -> set[str]:
    with open_pack(BLANK) as engine:
        state = live_build(engine).state
        items = {entry.id for entry, _ in state.entries_after(0) if entry.item}
        return items | {bookmark.name for bookmark in state.bookmarks("local")}


if __name__ == "__main__":
    main()
