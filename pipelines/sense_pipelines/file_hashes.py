"""Remembers the hashes of files, so that a build reads only those that have been written since the last one.

As in Git's index, a file is known by its inode, size, and times of modification and of change. The system sets the
change time at every write, and no program can put it back.
"""

import json
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from sense_runtime.hashing import hash_file
from sense_runtime.home import pack_home, write_atomically

# Two writes within one tick of the system's clock get the same time, so a file is trusted only once it is this old.
_TICK_NS = 20_000_000
# FAT and SFTP have no change time, and report the time of modification for it. Theirs are whole multiples of this.
_COARSE_NS = 10_000_000
_WORTH_A_WAIT_BYTES = 4_000_000

# What the last build knew, and what this one has used.
_facts: ContextVar[tuple[dict[str, Any], dict[str, Any]]] = ContextVar("facts")


@contextmanager
def remembering(pack: str, step: str) -> Iterator[None]:
    """Within the block, `recall` has what was remembered or recalled in the step's last such block."""
    file, known, used = hashes_folder(pack) / f"{step}.json", {}, dict[str, Any]()
    with suppress(OSError, ValueError):
        known = json.loads(file.read_bytes())
    token = _facts.set((known, used))
    try:
        yield
    finally:
        _facts.reset(token)
    if used != known:
        write_atomically(file, json.dumps(used))


def recall(key: str | None) -> Any:
    known, used = _facts.get(({}, {}))
    if key and (value := used.get(key) or known.get(key)):
        used[key] = value
        return value
    return None


def remember(key: str | None, value: Any) -> None:
    if key:
        _facts.get(({}, {}))[1][key] = value


def current_hash(path: str | Path) -> str:
    """The file's SHA-256."""
    if not (sha256 := recall(version := file_version(path))):
        remember(version, sha256 := hash_file(Path(path)))
    return str(sha256)


def file_version(path: str | Path, *, is_settled: bool = False) -> str | None:
    """A value that any later write to the file will change, or None if that is not certain.

    A file `is_settled` if nothing else can be writing it just now.
    """
    stat = os.stat(path)  # noqa: PTH116 (a `Path` costs more than the call)
    wait = 0 if is_settled else stat.st_ctime_ns + _TICK_NS - time.time_ns()
    if 0 < wait <= _TICK_NS and stat.st_size > _WORTH_A_WAIT_BYTES:
        time.sleep(wait / 1e9)
    elif wait > 0:
        return None
    # On Windows, `st_ctime` is the time of creation.
    is_certain = sys.platform != "win32" and stat.st_ctime_ns % _COARSE_NS
    return f"{stat.st_dev}:{stat.st_ino}:{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}" if is_certain else None


def hashes_folder(pack: str) -> Path:
    return pack_home(pack) / "work" / "hashes"


def forget_hashes(pack: str) -> None:
    """Make the next build read every file, since a failing disk changes one without a write."""
    shutil.rmtree(hashes_folder(pack), ignore_errors=True)
