"""Starts and stops the release watchers of a server's packs."""

import asyncio
import atexit
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sense_runtime.engine.pack import Engine, live_build
from sense_runtime.engine.watcher import ReleaseWatcher

# Time for a reply to leave before the imports begin to compete with it.
_REPLY_SECONDS = 0.1
_STOP_SECONDS = 0.2


class Watchers(list[ReleaseWatcher]):
    def start(self) -> None:
        for watcher in self:
            watcher.start()

    def start_soon(self) -> None:
        """Call this from a request's handler, to start them once the request is answered."""
        asyncio.get_running_loop().call_later(_REPLY_SECONDS, self.start)


@contextmanager
def watch_releases(engines: Sequence[Engine]) -> Iterator[Watchers]:
    """Enter this once for the life of the process, since it registers an exit handler."""
    watchers = Watchers(ReleaseWatcher(live_build(engine)) for engine in engines)
    status = 1

    def exit_if_stuck() -> None:
        # The interpreter can crash if it shuts down around a thread that is inside a native library.
        if not all(watcher.stop(_STOP_SECONDS) for watcher in watchers):
            sys.stdout.flush()
            os._exit(status)

    atexit.register(exit_if_stuck)
    try:
        yield watchers
        status = 0
    finally:
        for watcher in watchers:
            watcher.stop(0)
