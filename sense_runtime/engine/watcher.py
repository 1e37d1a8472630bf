"""A background thread that verifies and warms each new release of a served pack, and then switches to it."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from sense_runtime.artifacts.manifest import MANIFEST_FILE, DamagedError, unreadable_error
from sense_runtime.concurrency.cancellation import Cancellation, Cancelled
from sense_runtime.engine.build import Build
from sense_runtime.engine.live import LiveBuild
from sense_runtime.engine.warmup import warm
from sense_runtime.errors import SenseError

_POLL_SECONDS = 0.5
# An attempt can read a whole build, so failures back off exponentially, up to this.
_MAX_BACKOFF_SECONDS = 30

_log = logging.getLogger(__name__)


class ReleaseWatcher:
    def __init__(self, live: LiveBuild) -> None:
        live.has_watcher = True
        self.live = live
        self.behind = False
        """Whether the latest release was refused."""
        self.ready = False
        """Whether a build that was verified and warmed is in service."""
        self._failures: dict[object, tuple[float, float]] = {}
        """When each release last failed, and how long to wait from then."""
        self._last_error = ""
        self._cancellation = Cancellation()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"sense-follow-{live.name}", daemon=True)

    def start(self) -> None:
        """Starting twice is harmless."""
        if self._thread.ident is None:
            self._thread.start()

    def stop(self, seconds: float) -> bool:
        """Returns whether the thread ended in time. An import or a compilation cannot be interrupted."""
        self._stopped.set()
        self._cancellation.cancel()
        if self._thread.is_alive():
            self._thread.join(seconds)
        return not self._thread.is_alive()

    def poll(self) -> None:
        """Prepare the first build if that is still to do, and then any other that has been released."""
        if not self.ready:
            self._prepare_first()
        try:
            if not self.live.current.is_at(folder := self.live.released_folder()):
                self._with_backoff(folder, lambda: self._switch(folder))
            else:
                self.behind = False
                self.live.warn("")
        except (SenseError, OSError) as error:
            self.behind = True
            self.live.warn(error)

    def _run(self) -> None:
        with suppress(Cancelled):
            while not self._stopped.is_set():
                self._cancellation.run(self.poll)
                self._stopped.wait(_POLL_SECONDS)

    def _prepare_first(self) -> None:
        try:
            with self.live.lease() as build:
                self._with_backoff(build.folder, lambda: self._verify_current(build))
        except (SenseError, OSError) as error:
            if str(error) != self._last_error:
                _log.error("The pack '%s' is not ready. %s", self.live.name, error)
            self._last_error = str(error)

    def _verify_current(self, build: Build) -> None:
        """Verify and warm the build that is already in service. If its files have changed, it refuses calls."""
        try:
            build.verify(by_hash=True)
        except DamagedError as error:
            build.damage = str(error)
            raise
        build.damage = ""
        warm(build)
        self.ready = True

    def _switch(self, folder: Path) -> None:
        build = Build(folder, self.live.state)
        try:
            build.verify(by_hash=True)
            warm(build)
        except BaseException:
            build.close()
            raise
        self.live.switch(build)
        self.ready, self.behind = True, False
        self.live.warn("")
        _log.info("Now serving build %s of '%s'.", build.header.id, self.live.name)

    def _with_backoff(self, folder: Path, work: Callable[[], None]) -> None:
        try:
            manifest = (folder / MANIFEST_FILE).stat()
        except OSError as error:
            raise unreadable_error(folder / MANIFEST_FILE, str(error.strerror)) from None
        release = folder, manifest.st_ino, manifest.st_mtime_ns
        failed_at, wait = self._failures.get(release, (0, 0))
        if time.monotonic() < failed_at + wait:
            return
        try:
            work()
        except Exception as error:
            self._failures[release] = time.monotonic(), min(2 * wait or _POLL_SECONDS, _MAX_BACKOFF_SECONDS)
            if isinstance(error, SenseError | OSError):
                raise
            _log.exception("The build %s failed its first calls", folder.name)
            raise SenseError(f"The build {folder.name} failed with an internal error.") from None
