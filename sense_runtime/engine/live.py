"""Tracks which build of a pack is in service. Each call leases one build, which stays open until the call ends."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sense_runtime.engine.build import Build
from sense_runtime.errors import SenseError
from sense_runtime.state.store import StateStore

_log = logging.getLogger(__name__)


class LiveBuild:
    def __init__(self, released_folder: Callable[[], Path], state: StateStore) -> None:
        self.state = state
        self.released_folder = released_folder
        self.current = Build(released_folder(), state)
        self.name = self.current.header.pack.name
        self.has_watcher = False
        """Without a `ReleaseWatcher`, each call looks for a release itself."""
        self._lock = threading.RLock()
        self._calls: Counter[Build] = Counter()
        self._closed = False
        self._last_warning = ""

    @contextmanager
    def lease(self) -> Iterator[Build]:
        with self._lock:
            if self._closed:
                raise SenseError(f"The pack '{self.name}' has been closed. Open it again with open_pack.")
            if not self.has_watcher:
                self._follow_release()
            build = self.current
            self._calls[build] += 1
        try:
            yield build
        finally:
            with self._lock:
                self._calls[build] -= 1
                self._close_if_unused(build)

    def switch(self, build: Build) -> None:
        with self._lock:
            previous, self.current = self.current, build
            self._close_if_unused(previous)
            self._close_if_unused(build)

    def warn(self, cause: object) -> None:
        """Log why a release is not in service, once for each cause. An empty cause means that all is well again."""
        if str(cause) not in ("", self._last_warning):
            _log.warning("Still serving build %s of '%s'. %s", self.current.header.id, self.name, cause)
        self._last_warning = str(cause)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._close_if_unused(self.current)

    def _follow_release(self) -> None:
        try:
            if not self.current.is_at(folder := self.released_folder()):
                self.switch(Build(folder, self.state))
        except (SenseError, OSError) as error:
            self.warn(error)
        else:
            self.warn("")

    def _close_if_unused(self, build: Build) -> None:
        if not self._calls[build] and (self._closed or build is not self.current):
            del self._calls[build]
            build.close()
        if self._closed and not self._calls.total():
            self.state.close()
