"""The lock that lets builds and `gc` run side by side. The system drops it when its process ends."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from filelock import ReadWriteLock, Timeout

from sense_runtime.home import make_folder, sense_home


@contextmanager
def building() -> Iterator[None]:
    """Keeps `gc` away from step results and cached files. Any number of builds can hold it."""
    with closing(_caches_lock()) as lock, lock.read_lock():
        yield


@contextmanager
def unless_building() -> Iterator[bool]:
    """False while anything is being built. If True, new builds wait until the block ends."""
    with closing(_caches_lock()) as lock, ExitStack() as held:
        try:
            held.enter_context(lock.write_lock(blocking=False))
            alone = True
        except Timeout:
            alone = False
        yield alone


def _caches_lock() -> ReadWriteLock:
    return ReadWriteLock(make_folder(sense_home()) / "caches.lock", is_singleton=False)
