"""Polls a remote in the background, pulls each new release, and removes the builds that it replaces."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from sense_runtime.errors import SenseError
from sense_runtime.home import discard_partial
from sense_runtime.limits import Limit
from sense_runtime.releases import pointers
from sense_runtime.releases.leases import withdraw
from sense_runtime.releases.lookup import resolve_name
from sense_runtime.releases.remote.pull import BuildCheck, pull_release, require_release
from sense_runtime.releases.remote.storage import Storage, open_storage

_EARLIER_KEPT = 1
# A failed pull may have hashed a whole build first, so failures back off exponentially, up to this many polls.
_MAX_POLLS_SKIPPED = 30
_STOP_SECONDS = 5

_log = logging.getLogger(__name__)


@contextmanager
def follow_remote(remote: str, packs: Sequence[str], check: BuildCheck) -> Iterator[None]:
    """Pull the packs, and go on pulling their releases in the background until the block ends.

    Enter it before opening them. A failure is logged and tried again, unless it leaves a pack with no build at all.
    """
    stop, seconds, storage = threading.Event(), Limit.FOLLOW_SECONDS.get(), open_storage(remote)
    followers = [RemoteFollower(name, storage, check, stop) for name in dict.fromkeys(map(resolve_name, packs))]
    for follower in followers:
        follower.poll()

    def follow() -> None:
        with suppress(_StoppedError):
            while not stop.wait(seconds):
                for follower in followers:
                    follower.poll()

    thread = threading.Thread(target=follow, name="sense-follow", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(_STOP_SECONDS)


class _StoppedError(Exception):
    """Ends a pull between two pieces."""


class RemoteFollower:
    def __init__(self, name: str, storage: Storage, check: BuildCheck, stop: threading.Event) -> None:
        self._name, self._storage, self._check, self._stop = name, storage, check, stop
        self._started = self._verified = False
        self._last_warning = ""
        self._failed_build = ""
        self._skipped = self._to_skip = 0

    def poll(self) -> None:
        try:
            self._catch_up()
        except _StoppedError:
            raise
        except Exception as error:  # Whatever a remote holds, the replica must go on following it.
            if not self._started and not pointers.is_built(self._name):
                raise
            if str(error) != self._last_warning:
                foreseen = isinstance(error, SenseError | OSError)
                _log.warning("'%s' stays on its build for now. %s", self._name, error, exc_info=not foreseen)
            self._last_warning = str(error)
        self._started = True

    def _catch_up(self) -> None:
        build, live = require_release(self._storage, self._name).build, pointers.live_pointer(self._name)
        if live and build in live.rolled_back:
            raise SenseError(f"The remote's build {build} was rolled back here. `sense pull` makes it live again.")
        if live:
            remove_old_builds(self._name)  # First, to make room; and a server may have let go of one since.
        if live and live.build == build and self._verified:
            self._last_warning = ""
        elif build == self._failed_build and self._skipped < self._to_skip:
            self._skipped += 1
        else:
            self._pull(build)

    def _pull(self, build: str) -> None:
        self._to_skip = min(2 * self._to_skip + 1, _MAX_POLLS_SKIPPED) if build == self._failed_build else 0
        self._failed_build, self._skipped = build, 0
        moved = pull_release(self._name, self._storage, self._check, self._unless_stopped)
        self._failed_build = self._last_warning = ""
        self._verified = True
        if moved.build != moved.previous:
            _log.info("Build %s of %s is live, from %s.", moved.build, self._name, self._storage.address)
        remove_old_builds(self._name)

    def _unless_stopped(self, done: int, total: int) -> None:
        if self._stop.is_set():
            raise _StoppedError


def remove_old_builds(name: str) -> None:
    """Remove all builds but the live one, the one before it, open ones, and the candidates of a pack built here."""
    with pointers.pack_lock(name):
        pointer, folders = pointers.read_pointer(name), {folder.name: folder for folder in pointers.build_folders(name)}
        earlier = [build for build in pointer.earlier if build in folders]
        for build in earlier if pointer.pack_file else folders:
            if build not in (pointer.build, *earlier[:_EARLIER_KEPT]):
                withdraw(folders[build])
        discard_partial(pointers.builds_folder(name))
