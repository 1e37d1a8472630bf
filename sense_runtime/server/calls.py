"""The bounded queue in which a server's calls run, and what is recorded of each."""

import asyncio
import sys
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeVar

from sense_runtime.concurrency.cancellation import Cancellation
from sense_runtime.concurrency.fair_semaphore import FairSemaphore, Permit
from sense_runtime.errors import LimitError
from sense_runtime.limits import Limit

T = TypeVar("T")


@dataclass
class CallRecord:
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
        self._running = FairSemaphore(Limit.RUNNING_CALLS.get())
        # A call that waits for SQL keeps its thread, so the places bound the work and the threads must not.
        self._threads = ThreadPoolExecutor(sys.maxsize, "sense-call")
        self._under_way: set[Permit] = set()

    def __len__(self) -> int:
        return len(self._under_way)

    async def run(self, caller: str, work: Callable[[], T]) -> T:
        if len(self) >= self._room and self._has_its_share(caller):
            raise BusyError(
                f"The server is busy, and the call was not made. Try again shortly. "
                f"It takes {self._room:,} at a time ({Limit.QUEUED_CALLS.setting})."
            )
        self._under_way.add(place := self._running.request(caller))
        try:
            if not place.granted.done():
                await asyncio.wrap_future(place.granted)
        except BaseException:
            self._end(place)
            raise
        cancellation = Cancellation()
        future = self._threads.submit(place.run, partial(cancellation.run, work))
        future.add_done_callback(lambda _: self._end(place))
        try:
            return await asyncio.wrap_future(future)
        finally:
            cancellation.cancel()

    def _has_its_share(self, caller: str) -> bool:
        """So that one caller who fills the queue does not shut the others out."""
        calls = Counter(place.caller for place in self._under_way.copy())
        return calls[caller] * len({caller, *calls}) >= self._room

    def _end(self, place: Permit) -> None:
        place.release()
        self._under_way.discard(place)
