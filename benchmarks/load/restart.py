"""Times a new process up to its first search, before and after many items are ingested."""

import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

from benchmarks.load.pack import BLANK, build_blank, words
from sense_runtime import open_pack

_BATCH = 200
_STARTS = 5


@click.command(context_settings={"show_default": True})
@click.option("--items", default=10_000)
@click.option("--words", "length", default=30, help="In each item.")
def main(items: int, length: int) -> None:
    rng, vocabulary = random.Random(0), words()
    with tempfile.TemporaryDirectory() as folder:
        build_blank(Path(folder))
        with open_pack(BLANK) as engine:
            # With nothing at all to search, a search would not load its kernels.
            engine.navigate().ingest([{"text": "A first note."}])
            before = _first_search()
            for start in range(0, items, _BATCH):
                texts = (" ".join(rng.choices(vocabulary, k=length)) for _ in range(min(_BATCH, items - start)))
                engine.navigate().ingest([{"text": text} for text in texts])
        after = _first_search()
    click.echo(f"{before:.2f} s with one item, {after:.2f} s with {items:,} more: {after - before:+.2f} s")
    if after - before >= 1:
        raise click.ClickException("The items add a second or more.")


def _first_search() -> float:
    times = []
    for _ in range(_STARTS):
        started = time.monotonic()
        command = [sys.executable, "-m", "sense_runtime.cli", "call", BLANK, "vector_search", '{"query": "battery"}']
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        times.append(time.monotonic() - started)
    return statistics.median(times)


if __name__ == "__main__":
    main()
