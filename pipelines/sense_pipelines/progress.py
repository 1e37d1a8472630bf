"""The `Progress` protocol through which steps report, and an implementation that writes to a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Literal, Protocol

Advance = Callable[[int], None]
Unit = Literal["bytes", "files", "documents", "texts", "rows", "questions"]

_LOG_EVERY_SECONDS = 10


class Progress(Protocol):
    def step(self, name: str) -> AbstractContextManager[None]: ...

    def task(self, label: str, total: int | None, unit: Unit) -> AbstractContextManager[Advance]: ...


class LoggedProgress:
    """Logs a line now and then, so a quick task logs nothing."""

    def __init__(self, log: Callable[[str], None]) -> None:
        self._log = log

    def step(self, name: str) -> AbstractContextManager[None]:
        """Dagster logs each step itself."""
        return nullcontext()

    @contextmanager
    def task(self, label: str, total: int | None, unit: Unit) -> Iterator[Advance]:
        done, logged = 0, time.monotonic()

        def advance(amount: int) -> None:
            nonlocal done, logged
            done += amount
            if time.monotonic() - logged >= _LOG_EVERY_SECONDS:
                logged = time.monotonic()
                self._log(f"{label}: {done:,}{f' of {total:,}' if total else ''} {unit}")

        yield advance
