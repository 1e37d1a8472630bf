"""`python -m benchmarks.first_answer BASELINE`: the time from starting a process to its first answer from the demo."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click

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


class Install:
    """A Python that has Sense, with a home of its own. As after a new install, nothing is compiled at first."""

    def __init__(self, python: Path, folder: Path) -> None:
        self._python, self._folder, self._compiled = [str(python.absolute()), "-P"], folder, folder / "compiled"
        self._environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {
            "SENSE_HOME": str(folder / "home"),
            "SENSE_STATE_URL": "",
            "NUMBA_CACHE_DIR": str(self._compiled / "numba"),
            "PYTHONPYCACHEPREFIX": str(self._compiled / "bytecode"),
            "PYTHONDONTWRITEBYTECODE": "",
        }
        folder.mkdir()
        self.sense("build", "demo")
        shutil.copytree(self._compiled, folder / "after-build")

    def python(self, *arguments: str) -> float:
        started, command = time.perf_counter(), [*self._python, *arguments]
        done = subprocess.run(command, env=self._environment, cwd=self._folder, capture_output=True, text=True)
        if done.returncode:
            raise click.ClickException(f"{' '.join(command)} failed: {done.stderr[-2_000:]}")
        return time.perf_counter() - started

    def sense(self, *arguments: str) -> float:
        return self.python("-c", "from sense_runtime.cli import main; main()", *arguments)

    def over_stdio(self, question: str) -> float:
        return launch([*self._python, "-m", "sense_runtime.cli", "serve", "demo"], self._environment, question)

    def first_and_second(self, question: str) -> tuple[float, float]:
        """Two runs of `sense ask`, starting with only what the build left compiled."""
        shutil.rmtree(self._compiled)
        shutil.copytree(self._folder / "after-build", self._compiled)
        return self.sense("ask", "demo", question), self.sense("ask", "demo", question)

    def cases(self) -> dict[str, Callable[[], float]]:
        cases: dict[str, Callable[[], float]] = {
            f"sense ask, {kind}": partial(self.sense, "ask", "demo", question) for kind, question in QUESTIONS.items()
        }
        return cases | {
            "sense call vector_search": partial(self.sense, "call", "demo", "vector_search", _SEARCH),
            "sense call sql": partial(self.sense, "call", "demo", "sql", _SQL),
            "Python, documents": partial(self.python, "-c", _API, QUESTIONS["documents"]),
            "stdio, documents": partial(self.over_stdio, QUESTIONS["documents"]),
        }


@click.command(context_settings={"show_default": True})
@click.argument("baseline", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--rounds", type=click.IntRange(1), default=7, help="Runs of each case, whose median is shown.")
def main(baseline: Path, rounds: int) -> None:
    """BASELINE is the Python of an environment that has another version of Sense.

    It fails if `sense ask` takes over half of the baseline's time, or the first after a build 1.5 times the second.
    """
    misses = []
    with TemporaryDirectory() as name:
        ours, theirs = Install(Path(sys.executable), Path(name, "ours")), Install(baseline, Path(name, "theirs"))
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
