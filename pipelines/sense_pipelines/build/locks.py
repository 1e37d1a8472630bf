"""File locks that let builds and `gc` run side by side. The operating system releases each when its process ends."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path

from filelock import FileLock, ReadWriteLock, Timeout

from sense_runtime.home import make_folder, sense_home

_held_folders: dict[Path, FileLock] = {}


@contextmanager
def cache_read_lock() -> Iterator[None]:
    """Keep `gc` away from step results and cached files. Any number of builds can hold it."""
    with closing(_caches_lock()) as lock, lock.read_lock():
        yield


@contextmanager
def try_cache_write_lock() -> Iterator[bool]:
    """Yields False while anything is being built. If it yields True, new builds wait until the block ends."""
    with closing(_caches_lock()) as lock, try_lock(lambda: lock.write_lock(blocking=False)) as acquired:
        yield acquired


@contextmanager
def try_lock(acquire: Callable[[], AbstractContextManager[object]]) -> Iterator[bool]:
    """Hold a lock for the block. Yields False if `acquire` times out."""
    with ExitStack() as held:
        try:
            held.enter_context(acquire())
            is_free = True
        except Timeout:
            is_free = False
        yield is_free


def hold_folder(folder: Path) -> None:
    """Mark a folder as in use until `release_folder`, or until this process ends. Any number of processes can."""
    if folder not in _held_folders:
        _held_folders[folder] = FileLock(make_folder(folder) / f".held-{uuid.uuid4().hex}", thread_local=False)
        _held_folders[folder].acquire()


def release_folder(folder: Path) -> None:
    if lock := _held_folders.pop(folder, None):
        lock.release()


def is_held(folder: Path) -> bool:
    return any(map(is_locked, folder.glob(".held-*")))


def is_locked(file: Path) -> bool:
    """Whether a live process holds this file's lock."""
    with try_lock(lambda: FileLock(file).acquire(blocking=False)) as is_free:
        return not is_free


def _caches_lock() -> ReadWriteLock:
    return ReadWriteLock(make_folder(sense_home()) / "caches.lock", is_singleton=False)
