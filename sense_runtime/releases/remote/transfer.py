"""What pushing and pulling share: concurrent requests, progress reports and the result."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

ResultT = TypeVar("ResultT")

OnProgress = Callable[[int, int], object]
"""Takes the bytes dealt with so far and their total. It may raise, to stop the transfer."""

_CONCURRENCY = 4


@dataclass(frozen=True)
class TransferResult:
    pack: str
    build: str
    previous: str | None
    """The build that was live at the destination."""
    bytes: int
    """The size of the build and its model."""
    transferred_bytes: int


def no_progress(done: int, total: int) -> None: ...


def run_concurrently(tasks: Iterable[Callable[[], ResultT]]) -> Generator[ResultT, None, None]:
    """Yield the results in order. Ctrl-C cuts no task short.

    `Executor.map` would take every task at once before Python 3.14, and so hold a whole build in memory.
    """
    with ThreadPoolExecutor(_CONCURRENCY, thread_name_prefix="sense-remote") as pool:
        running: deque[Future[ResultT]] = deque()
        for task in tasks:
            running.append(pool.submit(task))
            if len(running) == _CONCURRENCY:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
