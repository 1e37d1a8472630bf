"""`python -m benchmarks.first_answer BASELINE`: the time from starting a process to its first answer from the demo."""

import shutil
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.installs import PYTHON, Install
from benchmarks.launch import launch

QUESTIONS = {
    "documents": "How should a battery be stored?",
    "tables": "How many orders are there?",
    "graph": "Who supplies the Latch Hinge?",
}
_API = "import sys, sense_runtime\nwith sense_runtime.open_pack('demo') as pack: pack.ask(sys.argv[1])"
_SEARCH = '{"query": "storing a battery"}'
_SQL = '{"query": "SELECT count(*) FROM orders"}'
_MAX_SHARE_OF_BASELINE = 0.5
_MAX_FIRST_OVER_SECOND = 1.5


class BuiltDemo:
    """An install that has built the demo in a new home. As after installing, it had nothing compiled before."""

    def __init__(self, python: Path, folder: Path) -> None:
        self._compiled, self._after_build = folder / "compiled", folder / "after-build"
        self._install = Install.other(python, folder / "home").with_settings(
            SENSE_STATE_URL="",
            NUMBA_CACHE_DIR=str(self._compiled / "numba"),
            PYTHONPYCACHEPREFIX=str(self._compiled / "bytecode"),
            PYTHONDONTWRITEBYTECODE="",
        )
        self._install.sense("build", "demo")
        shutil.copytree(self._compiled, self._after_build)

    def first_and_second(self, question: str) -> tuple[float, float]:
        """Two runs of `sense ask`, starting with only what the build left compiled."""
        shutil.rmtree(self._compiled)
        shutil.copytree(self._after_build, self._compiled)
        command = self._install.command("ask", "demo", question)
        return self._seconds(command), self._seconds(command)

    def cases(self) -> dict[str, Callable[[], float]]:
        install, question = self._install, QUESTIONS["documents"]
        commands = {f"sense ask, {kind}": install.command("ask", "demo", text) for kind, text in QUESTIONS.items()}
        commands["sense call vector_search"] = install.command("call", "demo", "vector_search", _SEARCH)
        commands["sense call sql"] = install.command("call", "demo", "sql", _SQL)
        commands["Python, documents"] = [str(install.python), "-P", "-c", _API, question]
        over_stdio = partial(launch, install.command("serve", "demo"), install.environment, question)
        return {case: partial(self._seconds, run) for case, run in commands.items()} | {"stdio, documents": over_stdio}

    def _seconds(self, command: list[str]) -> float:
        started = time.perf_counter()
        self._install.run(command)
        return time.perf_counter() - started


@click.command(context_settings={"show_default": True})
@click.argument("baseline", type=PYTHON)
@click.option("--rounds", type=click.IntRange(1), default=7, help="Runs of each case, whose median is shown.")
def main(baseline: Path, rounds: int) -> None:
    """BASELINE is the Python of an environment that has another version of Sense.

    It fails if `sense ask` takes over half of the baseline's time, or the first after a build 1.5 times the second.
    """
    misses = []
    pythons = {"ours": Path(sys.executable), "theirs": baseline.absolute()}
    # In another folder, each install builds the demo that it ships with.
    with TemporaryDirectory() as folder, chdir(folder):
        ours, theirs = (BuiltDemo(python, Path(folder, name)) for name, python in pythons.items())
        click.echo(f"{'after a first build':<28}{'first s':>11}{'second s':>11}{'ratio':>8}")
        for kind, question in QUESTIONS.items():
            pairs = [ours.first_and_second(question) for _ in range(min(rounds, 3))]
            first, second = map(statistics.median, zip(*pairs, strict=True))
            click.echo(_row(f"sense ask, {kind}", first, second))
            if first > _MAX_FIRST_OVER_SECOND * second:
                misses.append(f"the first question, {kind}")
        times: dict[str, list[tuple[float, float]]] = defaultdict(list)
        for _ in range(1 + rounds):
            for (case, run), run_baseline in zip(ours.cases().items(), theirs.cases().values(), strict=True):
                times[case].append((run(), run_baseline()))
    click.echo(f"\n{'once compiled':<28}{'Sense s':>11}{'baseline s':>11}{'ratio':>8}")
    for case, pairs in times.items():
        seconds, before = map(statistics.median, zip(*pairs[1:], strict=True))
        click.echo(_row(case, seconds, before))
        if case.startswith("sense ask") and seconds > _MAX_SHARE_OF_BASELINE * before:
            misses.append(case)
    if misses:
        raise click.ClickException(f"Too slow: {'; '.join(misses)}.")


def _row(case: str, seconds: float, other: float) -> str:
    return f"{case:<28}{seconds:>11.2f}{other:>11.2f}{seconds / other:>8.2f}"


if __name__ == "__main__":
    main()
