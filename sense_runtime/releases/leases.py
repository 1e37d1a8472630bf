"""Leases mark a build as in use, so that `gc` spares it. A lease ends with its process.

They use flock directly, since filelock's shared locks need write access and a replica's home may be read-only.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sense_runtime.artifacts.manifest import MANIFEST_FILE, unreadable_error
from sense_runtime.home import temporary_path

if sys.platform == "win32":

    def _lock(descriptor: int, *, exclusive: bool) -> None:
        """Does nothing on Windows, which already refuses to rename the folder of an open file."""

else:
    import fcntl

    def _lock(descriptor: int, *, exclusive: bool) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if exclusive else fcntl.LOCK_SH)


class Lease:
    """A shared lock on a build's manifest. Take it before reading the build."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / MANIFEST_FILE
        try:
            self._file = self._path.open("rb")
        except OSError as error:
            raise unreadable_error(self._path, str(error.strerror)) from None
        with suppress(OSError):  # Where the file system has no locks, `unless_leased` gets none either.
            _lock(self._file.fileno(), exclusive=False)

    def is_current(self) -> bool:
        """Whether the leased manifest is still the one on disk. A repair puts another folder in the build's place."""
        return os.path.samestat(os.fstat(self._file.fileno()), self._path.stat())

    def close(self) -> None:
        self._file.close()


@contextmanager
def unless_leased(folder: Path) -> Iterator[bool]:
    """Yield whether no process has the build open. If True, none can open it until the block ends.

    On Windows it is always True, and renaming the folder is what fails.
    """
    manifest = folder / MANIFEST_FILE
    if sys.platform == "win32" or not manifest.exists():
        yield True
        return
    # NFS gives an exclusive lock only to a writer.
    with manifest.open("rb+" if os.access(manifest, os.W_OK) else "rb") as file:
        try:
            _lock(file.fileno(), exclusive=True)
            free = True
        except OSError:
            free = False
        yield free


def withdraw(folder: Path) -> Path | None:
    """Rename a build that is to be removed, so that no process finds half of it. None while a process has it open."""
    with unless_leased(folder) as free, suppress(PermissionError):
        return folder.rename(temporary_path(folder)) if free else None
    return None
