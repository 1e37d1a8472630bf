"""The content-addressed cache of source files, keyed by SHA-256 and shared by all packs."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from sense_pipelines.file_hashes import current_hash, file_version, recall, remember
from sense_runtime.errors import SenseError
from sense_runtime.home import make_folder, removed_after, sense_home, temporary_path

_FOLDER = "cache/files"
_BLOCK_BYTES = 1 << 20
_LARGE_BYTES = 1 << 25


def cache_folder() -> Path:
    return make_folder(sense_home() / _FOLDER)


def cached_path(sha256: str) -> Path:
    return Path(_location(sha256))


def _location(sha256: str) -> str:
    """A string, since making a `Path` for each of a source's files costs more than looking at them."""
    return f"{sense_home()}/{_FOLDER}/{sha256[:2]}/{sha256}"


def is_cached(sha256: str) -> bool:
    """A copy that was changed is not, so it is fetched anew instead of built from."""
    try:
        return current_hash(_location(sha256)) == sha256
    except FileNotFoundError:
        return False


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
            remember(file_version(partial.replace(cached_path(found)), is_settled=True), found)
        return found


def store_file(path: str | Path, origin: str = "", expected: str | None = None) -> str:
    if expected is None and not _is_large_and_new(path) and is_cached(sha256 := current_hash(path)):
        return sha256
    version = file_version(path)
    with Path(path).open("rb") as file:
        remember(version, sha256 := store(blocks_of(file), origin, expected))
    return sha256


def _is_large_and_new(path: str | Path) -> bool:
    """Whether the file is large and of a size that the last build did not meet. It is hashed only as it is copied."""
    if (size := os.path.getsize(path)) < _LARGE_BYTES:  # noqa: PTH202 (a `Path` costs more than the call)
        return False
    is_known = recall(key := f"a file of {size} bytes")
    remember(key, True)
    return not is_known


def blocks_of(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(_BLOCK_BYTES), b"")
