"""The content-addressed cache of source files, keyed by SHA-256 and shared by all packs."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from sense_runtime.errors import SenseError
from sense_runtime.hashing import hash_file
from sense_runtime.home import make_folder, removed_after, sense_home, temporary_path

_BLOCK_BYTES = 1 << 20


def cache_folder() -> Path:
    return make_folder(sense_home() / "cache" / "files")


def cached_path(sha256: str) -> Path:
    return cache_folder() / sha256[:2] / sha256


def is_cached(sha256: str) -> bool:
    """Hashes the copy again, so one that was damaged on disk is fetched anew instead of built from."""
    path = cached_path(sha256)
    return path.is_file() and hash_file(path) == sha256


def store(blocks: Iterable[bytes], origin: str = "", expected: str | None = None) -> str:
    """Keep a stream of bytes and return its hash. If that is not the one expected, nothing is kept."""
    digest = hashlib.sha256()
    with removed_after(temporary_path(cache_folder() / "file")) as partial:
        with partial.open("wb") as file:
            for block in blocks:
                digest.update(block)
                file.write(block)
        found = digest.hexdigest()
        if expected not in (None, found):
            raise SenseError(
                f"{origin} is not the file that the pack pins, and was not kept.\n"
                f"  expected SHA-256: {expected}\n"
                f"  found SHA-256:    {found}\n"
                "If the file was meant to change, update the pin. If not, it is damaged or has been replaced."
            )
        if not is_cached(found):
            cached_path(found).parent.mkdir(exist_ok=True)
            partial.replace(cached_path(found))
        return found


def store_file(path: Path, origin: str = "", expected: str | None = None) -> str:
    if expected is None and is_cached(sha256 := hash_file(path)):
        return sha256
    with path.open("rb") as file:
        return store(blocks_of(file), origin, expected)


def blocks_of(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(_BLOCK_BYTES), b"")
