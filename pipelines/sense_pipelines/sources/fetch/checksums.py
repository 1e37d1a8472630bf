"""Reads SHA256SUMS files, and finds pinned files in the mirror."""

import os
import re
from pathlib import Path, PurePosixPath

from sense_pipelines.sources.decoding import UnreadableFile, read_lines
from sense_runtime.errors import SenseError

_LINE = re.compile(r"(?P<hash>[0-9a-fA-F]{64})\s+\*?(?P<name>.+)")
_BSD_LINE = re.compile(r"SHA2?-?256 ?\((?P<name>.+)\) ?= (?P<hash>[0-9a-fA-F]{64})")


def read_sums(path: Path) -> dict[str, str]:
    """The hash of each file, by its path, from the output of `sha256sum` or `shasum`."""
    try:
        lines = list(read_lines(path))
    except OSError as error:
        raise SenseError(f"Cannot read the list of hashes {path}: {error.strerror}.") from None
    except UnreadableFile:
        raise SenseError(f"Cannot read the list of hashes {path}: it is not text. Save it as UTF-8.") from None
    sums: dict[str, str] = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        match = _LINE.fullmatch(line) or _BSD_LINE.fullmatch(line)
        if match is None:
            raise SenseError(f"{path}, line {number}, is not a SHA-256 followed by a file's path.")
        name = relative_name(match["name"], f"{path}, line {number},")
        if sums.setdefault(name, match["hash"].lower()) != match["hash"].lower():
            raise SenseError(f"{path}, line {number}, gives a second hash for {name}.")
    return sums


def relative_name(name: str, origin: str) -> str:
    """A path with forward slashes, refused if it leads out of its folder."""
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or re.match(r"[A-Za-z]:/", str(path)):
        raise SenseError(f"{origin} names '{name}', which is outside its own folder.")
    return str(path)


def mirrored_files() -> dict[str, Path]:
    """The files of `SENSE_MIRROR` by the hash that it claims for them."""
    if not (mirror := os.environ.get("SENSE_MIRROR")):
        return {}
    folder = Path(mirror).expanduser()
    if not (folder / "SHA256SUMS").is_file():
        raise SenseError(f"SENSE_MIRROR names {folder}, which has no SHA256SUMS file. Correct it, or unset it.")
    return {sha256: folder / name for name, sha256 in read_sums(folder / "SHA256SUMS").items()}
