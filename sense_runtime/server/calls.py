"""The bounded queue in which a server's calls run, and what is recorded of each."""

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from sense_runtime.cancelling import Cancellation
from sense_runtime.errors import LimitError
from sense_runtime.limits import Limit

T = TypeVar("T")


@dataclass
class Call:
    caller: str
    arguments: Mapping[str, Any]
    pack: str = ""
    tool: str = ""
    """Like `pack`, empty unless it is one that is served, so that callers cannot make up a metric's labels."""
    build: str = ""
    outcome: Literal["ok", "refused", "busy", "cancelled", "failed"] = "cancelled"
    error: str = ""
    seconds: float = 0


class BusyError(LimitError):
    """The queue is full."""


class CallQueue:
    """A cancelled call keeps its place until its thread is free, so that the bound is on real work."""

    def __init__(self) -> None:
        self._room = Limit.QUEUED_CALLS.get()
        self._threads = ThreadPoolExecutor(Limit.RUNNING_CALLS.get(), "sense-call")
        self._under_way: set[Future[Any]] = set()

    def __len__(self) -> int:
        return len(self._under_way)

    async def run(self, work: Callable[[], T]) -> T:
        if len(self) >= self._room:
            raise BusyError(
                f"The server is busy, and the call was not made. Try again shortly. "
                f"It takes {self._room:,} at a time ({Limit.QUEUED_CALLS.setting})."
            )
        cancellation = Cancellation()
        future = self._threads.submit(cancellation.run, work)
        self._under_way.add(future)
        future.add_done_callback(self._under_way.discard)
        try:
            return await asyncio.wrap_future(future)
        finally:
            cancellation.cancel()
