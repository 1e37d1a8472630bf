"""Times systems in turn, one call at a time, so that whatever else the machine does falls on them alike."""

import multiprocessing
import os
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from benchmarks.environment import settings

K = TypeVar("K")
T = TypeVar("T")

_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS", "SENSE_MAX_THREADS")


@dataclass(frozen=True)
class Sample:
    test: str
    size: int
    """The number of passages."""
    system: str
    values: list[float]
    """Seconds for each call, or bytes."""
    agreement: float | None = None
    """Recall of the exact top ten, or the least cosine between two systems' vectors."""
    setting: int = 0
    """HNSW's ef."""


def interleaved(
    systems: Mapping[K, Callable[[Any], Any]], cases: Sequence[Any], turn: int, warm_with: Any = None
) -> tuple[dict[K, list[float]], dict[K, list[Any]]]:
    """Each system's seconds and results, by case, from turns of so many cases.

    Each starts at another case, so that none finds in the processor's cache what the one before it has just read.
    """
    seconds: dict[K, list[float]] = {name: [0.0] * len(cases) for name in systems}
    results: dict[K, list[Any]] = {name: [None] * len(cases) for name in systems}
    for call in systems.values():
        call(cases[-1] if warm_with is None else warm_with)
    for start in range(0, len(cases), turn):
        for number, (name, call) in enumerate(systems.items()):
            for place in range(start, min(start + turn, len(cases))):
                case = (place + number * turn) % len(cases)
                started = time.perf_counter()
                results[name][case] = call(cases[case])
                seconds[name][case] = time.perf_counter() - started
    return seconds, results


def in_subprocess(measure: Callable[..., T], *arguments: Any, one_core: bool) -> T:
    """Measure in a new process, since libraries choose their thread counts as they load."""
    with (
        # Writing a warning for each query would count against LanceDB.
        settings(LANCE_LOG="error", LANCEDB_LOG="error", **dict.fromkeys(_THREAD_SETTINGS if one_core else (), 1)),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _pin if one_core else None) as process,
    ):
        return process.submit(measure, *arguments).result()


def _pin() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
