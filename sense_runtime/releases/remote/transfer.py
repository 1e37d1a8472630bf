"""What pushing and pulling share: a few pieces under way at once, and the account of what moved."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

ResultT = TypeVar("ResultT")

Progress = Callable[[int, int], object]
"""Takes the bytes dealt with so far and their total. It may raise, to stop the transfer."""

_AT_ONCE = 4


@dataclass(frozen=True)
class TransferResult:
    pack: str
    build: str
    previous: str | None
    """The build that was live at the destination."""
    bytes: int
    """Of the build and its model."""
    transferred_bytes: int


def no_progress(done: int, total: int) -> None:
    """The `Progress` of a caller that has no use for it."""


def run_concurrently(tasks: Iterable[Callable[[], ResultT]]) -> Generator[ResultT, None, None]:
    """The results in order. Only a few tasks are taken ahead, so memory stays flat. Ctrl-C cuts none of them short."""
    with ThreadPoolExecutor(_AT_ONCE, thread_name_prefix="sense-remote") as pool:
        running: deque[Future[ResultT]] = deque()
        for task in tasks:
            running.append(pool.submit(task))
            if len(running) == _AT_ONCE:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
