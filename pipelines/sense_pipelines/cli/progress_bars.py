"""A build's progress in a terminal: a bar for each task under way, and a line for each step done."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from rich import filesize
from rich import progress as bars
from rich.console import Console

from sense_pipelines.progress import Advance, LoggedProgress, Unit


class TerminalProgress:
    def __init__(self, display: bars.Progress) -> None:
        self._display = display

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        started = time.monotonic()
        with self._bar(name, None):
            yield
        self._print(f"  {name:<36} {time.monotonic() - started:5.1f} s")

    @contextmanager
    def task(self, label: str, total: int | None, unit: Unit) -> Iterator[Advance]:
        if not self._display.console.is_terminal:
            with LoggedProgress(lambda line: self._print(f"    {line}")).task(label, total, unit) as log:
                yield log
            return
        done = 0
        show = filesize.decimal if unit == "bytes" else "{:,}".format

        def advance(amount: int) -> None:
            nonlocal done
            done += amount
            count = f"{show(done)} of {show(total)}" if total else show(done)
            self._display.update(bar, completed=done, count=count if unit == "bytes" else f"{count} {unit}")

        with self._bar(f"  {label}", total) as bar:
            advance(0)
            yield advance

    @contextmanager
    def _bar(self, label: str, total: int | None) -> Iterator[bars.TaskID]:
        bar = self._display.add_task(f"  {label}", total=total, count="")
        try:
            yield bar
        finally:
            self._display.remove_task(bar)

    def _print(self, line: str) -> None:
        self._display.console.print(line, markup=False, highlight=False)


@contextmanager
def terminal_progress() -> Iterator[TerminalProgress]:
    console = Console(stderr=True)
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(24),
        bars.TextColumn("{task.fields[count]}"),
        bars.TimeRemainingColumn(compact=True),
    )
    display = bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    with display if console.is_terminal else nullcontext():
        yield TerminalProgress(display)
