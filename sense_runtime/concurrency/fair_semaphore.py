"""Shares a limited resource fairly between a server's callers. Outside a server, there is one caller."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

from sense_runtime.concurrency.cancellation import raise_if_cancelled

T = TypeVar("T")

_WAIT_SECONDS = 0.1


class FairSemaphore:
    """A free permit goes to the waiting caller that holds the fewest.

    With `spare`, one extra permit is kept for a caller that holds none, since permits in use cannot be taken back.
    """

    def __init__(self, count: int, spare: bool = True) -> None:
        self._count, self._spare = count, spare
        self._lock = threading.Lock()
        self._held: list[Permit] = []
        self.waiting: list[Permit] = []

    def request(self, caller: str) -> "Permit":
        permit = Permit(self, caller)
        with self._lock:
            self.waiting.append(permit)
            self._grant()
        return permit

    def release(self, permit: "Permit") -> None:
        """Give up a permit, or the wait for it. Releasing twice is harmless."""
        with self._lock:
            for permits in (self._held, self.waiting):
                if permit in permits:
                    permits.remove(permit)
            self._grant()

    @contextmanager
    def acquire_instead(self) -> Iterator[None]:
        """Hold a permit for work in another process. The current call releases its own, so that others can run."""
        own = _current.get()
        permit = self.request(own.caller if own else "")
        try:
            if own:
                own.release()
            while not permit.granted.done() and not wait([permit.granted], _WAIT_SECONDS).done:
                raise_if_cancelled()
            yield
        finally:
            permit.release()

    def _grant(self) -> None:
        while self.waiting and len(self._held) < self._count + self._spare:
            held = Counter(permit.caller for permit in self._held)
            permit = min(self.waiting, key=lambda permit: held[permit.caller])
            if held[permit.caller] and len(self._held) >= self._count:
                return
            self.waiting.remove(permit)
            self._held.append(permit)
            if permit.granted.set_running_or_notify_cancel():
                permit.granted.set_result(None)


class Permit:
    def __init__(self, semaphore: FairSemaphore, caller: str) -> None:
        self.caller = caller
        self.granted: Future[None] = Future()
        self._semaphore = semaphore
        self._others: list[Permit] = []

    def also(self, semaphore: FairSemaphore) -> "Permit":
        """Request a permit of another semaphore, which is released with this one at the latest."""
        self._others.append(other := semaphore.request(self.caller))
        return other

    def run(self, work: Callable[[], T]) -> T:
        """Run a call's work with this as its current permit."""
        (context := copy_context()).run(_current.set, self)
        return context.run(work)

    def release_others(self) -> None:
        for other in self._others:
            other.release()

    def release(self) -> None:
        self.release_others()
        self._semaphore.release(self)


_current: ContextVar[Permit | None] = ContextVar("permit", default=None)


def give_up_turn() -> None:
    """Call this before a wait on the network. The current call keeps its first permit, and releases the others."""
    if own := _current.get():
        own.release_others()
