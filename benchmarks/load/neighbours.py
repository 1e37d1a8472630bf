"""Times one token's searches alone, and while another token keeps slow SQL statements running on another pack."""

import statistics
import tempfile
import threading
import time
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import click

from benchmarks.load.pack import NAME, build_edition, words
from benchmarks.load.servers import HOST, NEWEST, CallError, Replica, call
from sense_pipelines.defs.run import build_pack
from sense_pipelines.discovery import bundled
from sense_runtime.pack.loading import load_pack
from sense_runtime.server.http.tokens import add_token

_SLOW = "SELECT max(a.range + b.range) FROM range(100000000) a, range(100000000) b"
_MAX_SLOWDOWN = 3


@click.command(context_settings={"show_default": True})
@click.option("--statements", default=24, help="How many are kept under way.")
@click.option("--seconds", default=25, help="How long searches are timed, each way.")
def main(statements: int, seconds: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        build_pack(load_pack(bundled("packs") / "demo" / "pack.json"))
        build_edition("first", 1_000, None)
        slow, quick = (add_token(folder / "tokens", who, (pack,)) for who, pack in (("a", "demo"), ("b", NAME)))
        with closing(Replica.of_sense(["demo", NAME, f"--tokens={folder / 'tokens'}"], folder / "log")) as server:
            server.wait_until_ready()
            alone = _searches(server, quick, seconds)
            for _ in range(statements):
                threading.Thread(target=_flood, args=(server, slow), daemon=True).start()
            beside = _searches(server, quick, seconds)
    ratios = []
    for label, measure in (("p50", statistics.median), ("mean", statistics.mean), ("p95", _p95), ("worst", max)):
        before, after = measure(alone), measure(beside)
        ratios.append(after / before)
        click.echo(f"{label}: {before * 1e3:.0f} ms alone, {after * 1e3:.0f} ms beside them, {after / before:.1f}x")
    if max(ratios[:2]) > _MAX_SLOWDOWN:
        raise click.ClickException(f"Searches took over {_MAX_SLOWDOWN} times as long.")


def _searches(server: Replica, token: str, seconds: int) -> list[float]:
    vocabulary, deadline = words(), time.monotonic() + seconds
    times: list[float] = []
    with closing(HTTPConnection(HOST, server.port, timeout=300)) as connection:
        while (started := time.monotonic()) < deadline:
            query = " ".join(vocabulary[len(times) % (len(vocabulary) - 6) :][:6])
            call(connection, NEWEST, token, "vector_search", {"query": query})
            times.append(time.monotonic() - started)
            time.sleep(0.05)
    return times


def _flood(server: Replica, token: str) -> None:
    with closing(HTTPConnection(HOST, server.port, timeout=300)) as connection:
        while server.process.poll() is None:
            with suppress(CallError):  # Each one runs out of time.
                call(connection, NEWEST, token, "sql", {"query": _SLOW})


def _p95(times: list[float]) -> float:
    return sorted(times)[int(0.95 * len(times))]


if __name__ == "__main__":
    main()
