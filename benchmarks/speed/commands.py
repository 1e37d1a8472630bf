"""A run of every command, in an order that takes a pack from its files to a second release."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.launch import launch
from benchmarks.speed.pack import CHUNK_TOKENS, report, site
from scripts.redis_server import free_port
from sense_runtime import SenseError
from sense_runtime.limits import Limit

SENSE = [sys.executable, "-P", "-m", "sense_runtime.cli"]
# `call` is timed with each tool. `worker` only waits for the steps that `build` is timed on.
UNTIMED = ("call", "worker")
# Otherwise `bench` and `sweep` would only time the embedding of rows for the plain RAG that they compare with.
_SMALL_BASELINES = {Limit.BASELINE_CHUNKS.setting: "200"}


class Command(NamedTuple):
    label: str
    """The command's name and, after a comma, what it is given."""
    run: Callable[[], Any]
    scans: bool
    """Whether its job is to go through all the data."""
    prepare: Callable[[], Any] = lambda: None


def run(*arguments: str | Path, **environment: str) -> str:
    done = subprocess.run([*SENSE, *arguments], env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        raise SenseError(f"`sense {' '.join(map(str, arguments))}` failed: {done.stdout[-500:]}{done.stderr[-1_500:]}")
    return done.stdout


def commands(folder: Path, name: str, scratch: Path) -> Iterator[Command]:
    """`folder` holds a pack that has no build, and `scratch` is empty."""

    def command(label: str, *arguments: str | Path, scans: bool) -> Command:
        return Command(label, partial(run, label.partition(",")[0], *arguments, **_SMALL_BASELINES), scans)

    def edit(file: str, line: str) -> None:
        with (folder / file).open("a", encoding="utf-8") as stream:
            stream.write(line)

    question, remote = f"Who maintains {site(0)}?", scratch / "remote"
    yield command("init", folder / "tables", folder / "reports", "--out", scratch / "new", scans=True)
    yield command("build, the first, with its vectors cached", folder, scans=True)
    yield command("build, nothing changed", folder, scans=True)
    for what, file, line in (
        ("report", f"reports/{report(0)}", "\nDone.\n"),
        ("row", "tables/sites.csv", "-1,New,East\n"),
    ):
        yield command(f"build, one {what} changed", folder, scans=True)._replace(prepare=partial(edit, file, line))
    yield command("ask", name, question, scans=True)
    yield command("signals", name, question, scans=False)
    yield command("builds", name, scans=False)
    yield command("diff", name, scans=True)
    yield command("verify", name, scans=True)
    yield command("doctor", name, scans=True)
    yield command("bench", folder, "--out", scratch / "bench", scans=True)
    yield command(
        "sweep, one setting",
        folder,
        "--out",
        scratch / "sweep",
        f"--chunk-tokens={CHUNK_TOKENS}",
        "--top-k=10",
        scans=True,
    )
    yield command("connect", "cursor", name, "--config", scratch / "mcp.json", scans=False)
    yield command("token", scratch / "tokens.json", "agent", name, scans=False)
    yield Command("serve, to its tool list", partial(launch, [*SENSE, "serve", name], os.environ), False)
    yield Command("console, until it listens", partial(_until, "http://", "console", name, "--port=0"), False)
    yield Command(
        "ui, until it is ready", partial(_until, "is ready", "ui", str(folder), f"--port={free_port()}"), False
    )
    yield command("push", name, remote, scans=True)
    yield Command("pull", partial(run, "pull", name, remote, SENSE_HOME=str(scratch / "replica")), True)
    yield command("rollback", name, scans=True)
    yield command("gc", name, "--keep=1", scans=True)
    yield command("demo", scans=False)._replace(prepare=partial(run, "demo"))


def _until(words: str, *arguments: str) -> float:
    """The seconds until a server says so. The time that it takes to stop is left out."""
    started, said = time.perf_counter(), ""
    with subprocess.Popen([*SENSE, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as server:
        try:
            for line in server.stderr or ():
                said += line
                if words in line:
                    return time.perf_counter() - started
            raise SenseError(f"`sense {arguments[0]}` ended: {said[-1_500:]}")
        finally:
            server.terminate()
