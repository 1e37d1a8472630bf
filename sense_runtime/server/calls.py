"""A server's calls: their permissions, the bounded, fair queue in which they run, and their record for the log."""

import asyncio
import sys
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, TypeVar

from sense_runtime.concurrency.cancellation import Cancellation
from sense_runtime.concurrency.fair_semaphore import FairSemaphore, Permit
from sense_runtime.concurrency.parallel import usable_cores
from sense_runtime.errors import LimitError
from sense_runtime.limits import Limit
from sense_runtime.tools.navigation.base import Caller

T = TypeVar("T")

# About half of a call's time is spent in native code without the GIL, so more turns would gain nothing.
_MAX_TURNS = 3
# On a busy machine a quick call takes several times its CPU time. If that ended its turn, calls would pile up.
_TURN_SECONDS = 0.1


@dataclass(frozen=True)
class Grant:
    """The permissions of one request. The default allows everything, as for the user who started the server."""

    caller: Caller = field(default_factory=Caller)
    packs: frozenset[str] | None = None
    """None means every served pack. Nothing that the caller is told depends on a pack outside this set."""
    metrics: bool = True
    read_only: frozenset[str] = frozenset()
    """The packs in which the caller may not ingest, though it may in others."""

    def covers(self, pack: str) -> bool:
        return self.packs is None or pack in self.packs


@dataclass
class CallRecord:
    caller: str
    arguments: Mapping[str, Any]
    pack: str = ""
    tool: str = ""
    """This and `pack` stay empty unless they are served, so that callers cannot make up a metric's labels."""
    build: str = ""
    outcome: Literal["ok", "refused", "busy", "cancelled", "failed"] = "cancelled"
    status: str = ""
    """That of the result, if its tool gives one."""
    route: str = ""
    """For `ask`, the tools whose evidence it showed, joined by `+`."""
    error: str = ""
    seconds: float = 0


class BusyError(LimitError):
    """The queue is full."""


class CallQueue:
    """Runs tool calls on threads, a bounded number at a time. A cancelled call counts until its thread is free.

    Threads that share the GIL slow each other down, and finish in no order. So calls also take turns: the next one
    starts when one of the few before it has ended, waits for another process, or has run too long to be a quick one.
    The thread that frees a turn starts the next call, without waiting for the event loop.
    """

    def __init__(self) -> None:
        self._capacity = Limit.QUEUED_CALLS.get()
        self._running = FairSemaphore(Limit.RUNNING_CALLS.get())
        # With a single turn, no caller would hold one as it came free, and fairness would have nothing to go by.
        self._turns = FairSemaphore(min(max(usable_cores(), 2), _MAX_TURNS), spare=False)
        # A call that waits for SQL keeps its thread, so the permits bound the work and the pool must not.
        self._threads = ThreadPoolExecutor(sys.maxsize, "sense-call")
        self._in_flight: set[Permit] = set()

    def __len__(self) -> int:
        return len(self._in_flight)

    async def run(self, caller: str, work: Callable[[], T]) -> T:
        if len(self) >= self._capacity and self._has_its_share(caller):
            raise BusyError(
                f"The server is busy, and the call was not made. Try again shortly. "
                f"It takes {self._capacity:,} at a time ({Limit.QUEUED_CALLS.setting})."
            )
        loop, cancellation, outcome = asyncio.get_running_loop(), Cancellation(), Future[T]()

        def execute(turn: Permit) -> None:
            if not outcome.set_running_or_notify_cancel():
                turn.release()  # It may have been asked for just as the call was cancelled.
                return
            try:
                outcome.set_result(permit.run(partial(cancellation.run, work)))
            except BaseException as error:
                outcome.set_exception(error)

        def start(turn: Permit) -> None:
            # First, so that the turn ends even if no thread can be started now.
            loop.call_soon_threadsafe(loop.call_later, _TURN_SECONDS, turn.release)
            self._threads.submit(execute, turn)

        def wait_for_turn(granted: object) -> None:
            turn = permit.also(self._turns)
            turn.granted.add_done_callback(lambda _: start(turn))

        self._in_flight.add(permit := self._running.request(caller))
        outcome.add_done_callback(lambda _: self._end(permit))
        permit.granted.add_done_callback(wait_for_turn)
        try:
            return await asyncio.wrap_future(outcome)
        finally:
            cancellation.cancel()

    def _has_its_share(self, caller: str) -> bool:
        """Whether the caller already has an equal share of the queue. Only then is it refused, so none is shut out."""
        calls = Counter(permit.caller for permit in self._in_flight.copy())
        return calls[caller] * len({caller, *calls}) >= self._capacity

    def _end(self, permit: Permit) -> None:
        permit.release()
        self._in_flight.discard(permit)
