"""What the checks share: the findings that they return, and a time budget for probing the data."""

import time
from dataclasses import dataclass
from typing import Any, Literal

from sense_runtime.artifacts.stores import Stores
from sense_runtime.errors import SenseError
from sense_runtime.limits import Limit

# Stopping a probe costs its worker process, so none is started that has almost no time to finish.
_MIN_PROBE_SECONDS = 0.1


@dataclass(frozen=True)
class Finding:
    kind: Literal["fan-out", "join", "literal"]
    note: str
    """What is wrong and what to do, with the fault first, since a small budget clips the end."""


class Context:
    """The state of checking one statement."""

    def __init__(self, stores: Stores) -> None:
        self.stores = stores
        self._seconds_left = Limit.SQL_CHECK_MS.get() / 1000
        self._results: dict[str, list[list[Any]] | None] = {}

    def probe(self, sql: str) -> list[list[Any]] | None:
        """Run a query in the sandbox. Returns None if it fails, or if the statement's time for probes is spent."""
        if sql not in self._results:
            self._results[sql] = self._run(sql)
        return self._results[sql]

    def _run(self, sql: str) -> list[list[Any]] | None:
        if self._seconds_left < _MIN_PROBE_SECONDS:
            return None
        started = time.monotonic()
        try:
            return self.stores.database.query(sql, timeout=self._seconds_left).rows
        except SenseError:
            return None
        finally:
            self._seconds_left -= time.monotonic() - started
