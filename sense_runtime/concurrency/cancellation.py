"""Cooperative cancellation of a server's call that nobody waits for any more. Outside a server it has no effect."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

T = TypeVar("T")


class Cancelled(BaseException):
    """Ends a cancelled call. It is not an `Exception`, so that no handler takes it for a tool's failure."""


class Cancellation:
    """The cancellation token of one call. `cancel` may be called from any thread."""

    def __init__(self) -> None:
        self.cancelled = False
        self._lock = threading.Lock()
        self._stops: list[Callable[[], None]] = []

    def run(self, function: Callable[[], T]) -> T:
        """A thread that `function` starts shares the cancellation if it runs in a copy of the context."""
        (context := copy_context()).run(_current.set, self)
        context.run(raise_if_cancelled)
        return context.run(function)

    def cancel(self) -> None:
        with self._lock:
            self.cancelled = True
            for stop in self._stops:
                stop()


_current: ContextVar[Cancellation | None] = ContextVar("cancellation", default=None)


def is_serving() -> bool:
    """Whether this thread works on a call that a server's client is waiting for."""
    return _current.get() is not None


def raise_if_cancelled() -> None:
    """Call this between the steps of any long work."""
    if (current := _current.get()) and current.cancelled:
        raise Cancelled


@contextmanager
def on_cancel(stop: Callable[[], None]) -> Iterator[None]:
    """Guard a blocking wait: cancelling the call runs `stop` to end the wait, but never after the block is over."""
    current = _current.get() or Cancellation()
    with current._lock:
        raise_if_cancelled()
        current._stops.append(stop)
    try:
        yield
    finally:
        with current._lock:
            current._stops.remove(stop)
        raise_if_cancelled()
