"""Decides by content whether a folder holds the pack that a build was made from, after it was moved or cloned.

A false match shows one pack's data as another's, while a miss only costs a `--same-pack`, so doubt counts as a miss.
"""

import re
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory

from sense_runtime.artifacts.manifest import Manifest, SourceEntry
from sense_runtime.errors import SenseError
from sense_runtime.hashing import hash_file, hash_value
from sense_runtime.pack.loading import PackFile, expand_env
from sense_runtime.pack.model import NON_BUILD_KEYS, Pack

_DIGITS = 16
_FILES_SAMPLED = 32
# Unrelated packs that began from one template share a few files, such as a README and a licence.
_MIN_UNCHANGED_SHARE = 0.8
_WILDCARD = re.compile(r"[*?\[]")


def origin_of(pack: Pack, files: Mapping[str, Mapping[str, str]]) -> str:
    """A hash of a pack and its sources' files. Unlike a build's id, it stays the same when Sense is upgraded."""
    return hash_value([pack.model_dump(exclude=NON_BUILD_KEYS, exclude_defaults=True), files])[:_DIGITS]


def file_identity(path: Path) -> str:
    """Stays the same when the file's folder is renamed, and differs for any copy. Empty if the file is gone."""
    try:
        stat = path.stat()
    except OSError:
        return ""
    # A copy can be given the inode of a deleted file and its time of writing, but not its time of change.
    return f"{stat.st_ino}-{stat.st_mtime_ns}-{stat.st_ctime_ns}"


def resembles(pack_file: PackFile, manifest: Manifest, origin: str | None = None) -> bool:
    """Whether each of the build's sources has nearly all its files there unchanged. `origin` is the build's, if known.

    A source with nothing to compare, such as a database server, passes only if the definition is the build's too.
    """
    verdicts = [_is_unchanged(pack_file, name, built, origin) for name, built in manifest.sources.items()]
    return all(verdicts) or (False not in verdicts and _is_defined_alike(pack_file.pack, manifest, origin))


def has_same_sources(manifest: Manifest, other: Manifest) -> bool:
    """Whether nearly all the files of each source of `manifest` are in `other` too."""
    files = {name: source.files for name, source in other.sources.items()}
    return all(
        _nearly_all([files.get(name, {}).get(file) == sha256 for file, sha256 in source.files.items()])
        for name, source in manifest.sources.items()
    )


def _is_defined_alike(pack: Pack, manifest: Manifest, origin: str | None) -> bool:
    if origin:
        # A hash of the pack's imports may follow, which a manifest cannot confirm.
        return origin.startswith(origin_of(pack, {name: source.files for name, source in manifest.sources.items()}))
    return pack.sources.keys() == manifest.sources.keys() and pack.description == manifest.pack.description


def _is_unchanged(pack_file: PackFile, name: str, built: SourceEntry, origin: str | None) -> bool | None:
    """Returns None if there are no files to compare."""
    if (spec := pack_file.pack.sources.get(name)) is None or spec.type != built.type:
        return False
    try:
        path = None if spec.path is None else pack_file.path_of(expand_env(spec.path), "sources", name, "path")
    except SenseError:  # A replica may have neither the sources nor their variables.
        return None
    if path is None or not (root := _glob_root(path)).exists():
        return None
    if _nearly_all([_hash_as_built(file, spec.type) == sha256 for file, sha256 in _sample(root, built.files)]):
        return True
    # An origin covers the path, and one that does not start from the folder leads to the same data from any folder.
    return None if origin and not path.is_relative_to(pack_file.folder) else False


def _nearly_all(matches: Sequence[bool]) -> bool:
    return bool(matches) and sum(matches) >= _MIN_UNCHANGED_SHARE * len(matches)


def _glob_root(path: Path) -> Path:
    return path if path.exists() else Path(*takewhile(lambda part: not _WILDCARD.search(part), path.parts))


def _sample(root: Path, files: Mapping[str, str]) -> list[tuple[Path, str]]:
    """Where some of a source's files would be now. An archive gives none, since the build lists what is inside it."""
    if not root.is_dir():
        return [(root, files[root.name])] if root.name in files else []
    names = list(files)[:: max(1, len(files) // _FILES_SAMPLED)]
    return [(root / name, files[name]) for name in names]


def _hash_as_built(file: Path, source_type: str) -> str | None:
    """Hash a file as a build would. For SQLite that is the hash of a backup copy, whose bytes differ."""
    try:
        if not file.is_file():
            return None
        if source_type != "sqlite":
            return hash_file(file)
        with TemporaryDirectory() as scratch:
            with (
                closing(sqlite3.connect(f"{file.resolve().as_uri()}?immutable=1", uri=True)) as original,
                closing(sqlite3.connect(target := Path(scratch, "copy"))) as copy,
            ):
                original.backup(copy)
                copy.execute("PRAGMA journal_mode = DELETE")
            return hash_file(target)
    except (OSError, sqlite3.Error):
        return None
