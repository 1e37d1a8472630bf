"""Removes files and folders for `gc`, except in a dry run, and counts the bytes freed."""

import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path

from sense_runtime.hashing import files_under


class Remover:
    def __init__(self, dry_run: bool) -> None:
        self.dry_run = dry_run
        self.bytes = 0
        self._removed: set[Path] = set()
        self._links_left: Counter[tuple[int, int]] = Counter()

    def remove(self, path: Path) -> None:
        self._removed.add(path)
        with suppress(FileNotFoundError):  # A run that is ending, or another `gc`, is removing it too.
            for file in files_under(path).values() if path.is_dir() else [path]:
                self._count(file)
            if not self.dry_run:
                shutil.rmtree(path) if path.is_dir() else path.unlink()

    def is_gone(self, path: Path) -> bool:
        """Whether the path has been removed or, in a dry run, would have been."""
        return path in self._removed

    def _count(self, file: Path) -> None:
        """Add the file's size to the bytes freed if this is its last hard link. Builds and steps share files."""
        stat = file.stat()
        inode = stat.st_dev, stat.st_ino
        self._links_left[inode] = (self._links_left[inode] or stat.st_nlink) - 1
        if not self._links_left[inode]:
            self.bytes += stat.st_size
