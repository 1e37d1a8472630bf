"""Shares a limited resource fairly between a server's callers. Outside a server, there is one caller."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from sense_runtime.concurrency.cancellation import raise_if_cancelled

T = TypeVar("T")

_WAIT_SECONDS = 0.1


class FairSemaphore:
    """A semaphore with fair queueing: a free place goes to the waiting caller that holds the fewest.

    One more place is kept for a caller that holds none, since those in use cannot be taken back.
    """

    def __init__(self, count: int) -> None:
        self._count = count
        self._lock = threading.Lock()
        self._held: list[Permit] = []
        self.waiting: list[Permit] = []

    def request(self, caller: str) -> "Permit":
        place = Permit(self, caller)
        with self._lock:
            self.waiting.append(place)
            self._grant()
        return place

    def release(self, place: "Permit") -> None:
        """Give up a place, or the wait for it. The second time, this does nothing."""
        with self._lock:
            for places in (self._held, self.waiting):
                if place in places:
                    places.remove(place)
            self._grant()

    @contextmanager
    def acquire_instead(self) -> Iterator[None]:
        """Hold a place for work in another process. The current call gives up its own, so that others can run."""
        own = _current.get()
        place = self.request(own.caller if own else "")
        try:
            if own:
                own.release()
            while not wait([place.granted], _WAIT_SECONDS).done:
                raise_if_cancelled()
            yield
        finally:
            place.release()

    def _grant(self) -> None:
        while self.waiting:
            held = Counter(place.caller for place in self._held)
            place = min(self.waiting, key=lambda place: held[place.caller])
            if len(self._held) >= self._count + (not held[place.caller]):
                return
            self.waiting.remove(place)
            self._held.append(place)
            if place.granted.set_running_or_notify_cancel():
                place.granted.set_result(None)


class Permit:
    def __init__(self, places: FairSemaphore, caller: str) -> None:
        self.caller = caller
        self.granted: Future[None] = Future()
        self._places = places

    def run(self, work: Callable[[], T]) -> T:
        """Do a call's work in this place."""
        token = _current.set(self)
        try:
            return work()
        finally:
            _current.reset(token)

    def release(self) -> None:
        self._places.release(self)


_current: ContextVar[Permit | None] = ContextVar("place", default=None)
