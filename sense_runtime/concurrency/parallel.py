"""A parallel map over threads. Numba's own thread pool aborts the process when two callers use it at once."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.limits import Limit

T = TypeVar("T")
R = TypeVar("R")

_pool = ThreadPoolExecutor(os.cpu_count(), "sense-core")


def usable_cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(allowed, Limit.THREADS.get())


def parallel_map(work: Callable[[T], R], parts: Sequence[T]) -> list[R]:
    """Apply `work` to the parts on several threads, and return the results in order. `work` must release the GIL.

    The caller takes parts too, so it never waits for a thread that another call has.
    """
    waiting = iter(range(len(parts)))
    done: dict[int, R] = {}

    def take_parts() -> None:
        try:
            for number in waiting:
                raise_if_cancelled()
                done[number] = work(parts[number])
        finally:
            list(waiting)  # After a failure or an interrupt, the others stop too.

    helpers = [_pool.submit(take_parts) for _ in range(min(len(parts), usable_cores()) - 1)]
    take_parts()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [done[number] for number in range(len(parts))]
