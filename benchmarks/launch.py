"""`python -m benchmarks.launch PACK...`: the time from launch to the tool list over stdio, beside an empty server."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, cast

import click

EMPTY = "empty server"
_HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "launch", "version": "1"}}


def launch_times(packs: Sequence[str], rounds: int = 15) -> dict[str, list[float]]:
    """Seconds for each launch, by pack and under `EMPTY`. Each round launches every server once."""
    commands = {EMPTY: [sys.executable, "-P", str(Path(__file__).with_name("empty_server.py"))]}
    commands |= {pack: [sys.executable, "-P", "-m", "sense_runtime.cli", "serve", pack] for pack in packs}
    times: dict[str, list[float]] = {name: [] for name in commands}
    with TemporaryDirectory() as bytecode:
        # An installed package has its bytecode, which a checkout may lack. The first round writes it for every server.
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": bytecode}
        for _ in range(1 + rounds):
            for name, command in commands.items():
                times[name].append(launch(command, environment))
    return {name: seconds[1:] for name, seconds in times.items()}


def launch(command: Sequence[str], environment: Mapping[str, str], question: str = "") -> float:
    """Seconds from the start of a stdio server to its tool list or, given a question, to the answer that follows."""
    started = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as server:
        requests, replies = cast(IO[bytes], server.stdin), cast(IO[bytes], server.stdout)

        def send(method: str, **message: Any) -> None:
            requests.write(json.dumps({"jsonrpc": "2.0", "method": method, **message}).encode() + b"\n")
            requests.flush()

        try:
            send("initialize", id=1, params=_HELLO)
            json.loads(replies.readline())
            send("notifications/initialized")
            send("tools/list", id=2)
            json.loads(replies.readline())["result"]["tools"]
            if question:
                send("tools/call", id=3, params={"name": "ask", "arguments": {"question": question}})
                json.loads(replies.readline())["result"]["structuredContent"]
            return time.perf_counter() - started
        except (OSError, ValueError, KeyError):
            raise click.ClickException(f"There was no result from: {' '.join(command)}") from None
        finally:
            server.kill()


@click.command(context_settings={"show_default": True})
@click.argument("packs", metavar="PACK...", nargs=-1, required=True)
@click.option("--rounds", type=click.IntRange(2), default=15, help="Launches of each server.")
def main(packs: tuple[str, ...], rounds: int) -> None:
    """Time built packs from launch to the tool list."""
    times = launch_times(packs, rounds)
    click.echo(f"{'server':<30}{'median ms':>10}{'quartiles':>16}{'ratio':>8}")
    for name, seconds in times.items():
        low, median, high = (1000 * value for value in statistics.quantiles(seconds, method="inclusive"))
        ratio = statistics.median(seconds) / statistics.median(times[EMPTY])
        click.echo(f"{name:<30}{median:>10.0f}{f'{low:.0f} to {high:.0f}':>16}{ratio:>8.2f}")


if __name__ == "__main__":
    main()
