"""Tells whether a folder holds the pack that a build was made from, where their paths cannot tell."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from sense_runtime.artifacts.manifest import Manifest
from sense_runtime.errors import SenseError
from sense_runtime.hashing import hash_file, hash_value
from sense_runtime.pack.loading import PackFile, expand
from sense_runtime.pack.model import UNBUILT_KEYS, Pack

_DIGITS = 16
_FILES_SAMPLED = 32
_LARGEST_COMPARED_BYTES = 64_000_000
_WILDCARD = re.compile(r"[*?\[]")
# SQLite's own copy, which is what a build hashes, never has the bytes of the original.
_REWRITTEN_TYPES = ("sqlite",)


def origin_of(pack: Pack, files: Mapping[str, Mapping[str, str]]) -> str:
    """A hash of a pack and its sources' files. Unlike a build's id, it stays the same when Sense is upgraded."""
    return hash_value([pack.model_dump(exclude=UNBUILT_KEYS, exclude_defaults=True), files])[:_DIGITS]


def file_identity(path: Path) -> str:
    """Stays the same when the file's folder is renamed, and differs for any copy. Empty if the file is gone."""
    try:
        stat = path.stat()
    except OSError:
        return ""
    return f"{stat.st_ino}-{stat.st_mtime_ns}"


def resembles(pack_file: PackFile, manifest: Manifest, origin: str | None = None) -> bool:
    """Whether most of the build's files are there unchanged, or the definition is the build's and no file denies it.

    Two packs can have the same pack.json, so that alone counts only where the data lies outside the folder or cannot
    be compared. `origin` is the build's, where it is known.
    """
    found = Counter(_compare_files(pack_file, manifest))
    if found["same"] > found["changed"] + found["changed outside"]:
        return True
    return _is_defined_alike(pack_file.pack, manifest, origin) and bool(found["same"] or not found["changed"])


def _is_defined_alike(pack: Pack, manifest: Manifest, origin: str | None) -> bool:
    if origin:
        return origin == origin_of(pack, {name: source.files for name, source in manifest.sources.items()})
    built = {name: source.type for name, source in manifest.sources.items()}
    written = {name: spec.type for name, spec in pack.sources.items()}
    return (pack.description, written) == (manifest.pack.description, built)


def _compare_files(pack_file: PackFile, manifest: Manifest) -> Iterator[str]:
    for name, spec in pack_file.pack.sources.items():
        if (built := manifest.sources.get(name)) is None or spec.path is None or spec.type in _REWRITTEN_TYPES:
            continue
        with suppress(SenseError, OSError):  # A replica may have neither the sources nor their variables.
            root = _fixed_start(pack_file.path_of(expand(spec.path)))
            changed = "changed" if Path(os.path.normpath(root)).is_relative_to(pack_file.folder) else "changed outside"
            for file, sha256 in _sample(root, built.files):
                if not file.is_file():
                    yield changed
                elif file.stat().st_size <= _LARGEST_COMPARED_BYTES:
                    yield "same" if hash_file(file) == sha256 else changed


def _fixed_start(path: Path) -> Path:
    return path if path.exists() else Path(*takewhile(lambda part: not _WILDCARD.search(part), path.parts))


def _sample(root: Path, files: Mapping[str, str]) -> list[tuple[Path, str]]:
    """Where some of a source's files would be now. An archive gives none, since the build lists what is inside it."""
    if not root.is_dir():
        return [(root, files[root.name])] if root.name in files and root.is_file() else []
    names = list(files)[:: max(1, len(files) // _FILES_SAMPLED)]
    return [(root / name, files[name]) for name in names]
