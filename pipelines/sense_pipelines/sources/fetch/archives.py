"""Unpacks zip, tar and gzip files into the cache. Nothing is ever written under a name that an archive chose."""

import gzip
import lzma
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, cast

from sense_pipelines.file_hashes import current_hash, recall, remember
from sense_pipelines.sources.fetch import cache
from sense_pipelines.sources.fetch.checksums import relative_name
from sense_pipelines.sources.fetch.selection import FileSelection
from sense_pipelines.sources.signatures import GZIP, ZIP, first_bytes
from sense_runtime.errors import SenseError
from sense_runtime.hashing import hash_file, hash_value
from sense_runtime.limits import Limit
from sense_runtime.text.words import well_formed

_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".gz", ".tar.bz2", ".tar.xz")
# Office files are zip files too, but are not archives to their users.
_ZIPPED_DOCUMENTS = (".docx", ".xlsx", ".pptx", ".odt", ".ods", ".odp", ".epub")
_CODE_VERSION = hash_file(Path(__file__))
_LINK = "it is a link, not a file"
_UTF8_NAME_FLAG = 0x800
_RATIO_CHECK_BYTES = 100 * 10**6

# A name, its announced size, and how to open it; None for anything that is not a plain file.
_Member = tuple[str, int, Callable[[], IO[bytes]] | None]
# Each member's path and its hash, which is empty if it was not unpacked, and None if it is not a plain file.
_Listing = list[tuple[str, str | None]]


def is_archive(name: str, path: Path) -> bool:
    """Judges by the extension or, since URLs often have none, by the first bytes."""
    if name.lower().endswith(_ARCHIVE_SUFFIXES):
        return True
    packed = first_bytes(path).startswith((ZIP, GZIP))
    return packed and not name.lower().endswith(_ZIPPED_DOCUMENTS) and not _is_office_file(path)


def unpack(name: str, path: Path, selection: FileSelection) -> dict[str, str]:
    """The hash of each selected file in the archive, by its path. What the last build unpacked is reused."""
    limits = [limit.get() for limit in (Limit.UNPACKED_FILES, Limit.UNPACKED_MB, Limit.UNPACKED_RATIO)]
    key = hash_value([name, current_hash(path), limits, _CODE_VERSION])
    if not (listed := recall(key)) or (files := _selected(name, path, listed, selection)) is None:
        remember(key, listed := _unpack(name, path, selection))
        files = _selected(name, path, listed, selection)
    if files is None:
        raise SenseError(f"The files of {name} left the cache while it was unpacked. Build again.")
    return files


def _selected(name: str, path: Path, listed: _Listing, selection: FileSelection) -> dict[str, str] | None:
    """None if the cache lacks a selected file."""
    files = {}
    for inner, sha256 in listed:
        if (len(listed) == 1 and _is_one_file(name, path)) or selection.takes(inner):
            if sha256 is None:
                selection.skip(inner, _LINK)
            elif sha256 and cache.is_cached(sha256):
                files[inner] = sha256
            else:
                return None
    return files


def _unpack(name: str, path: Path, selection: FileSelection) -> _Listing:
    listed: _Listing = []
    unpacked = 0

    def measured(file: IO[bytes]) -> Iterator[bytes]:
        nonlocal unpacked
        for block in cache.blocks_of(file):
            unpacked += len(block)
            _check_size(name, path, unpacked)
            yield block

    try:
        if _is_one_file(name, path):
            with gzip.open(path) as only:
                return [(re.sub(r"(?i)\.gz$", "", name), cache.store(measured(cast(IO[bytes], only))))]
        for count, (member, size, opener) in enumerate(_members(name, path), 1):
            Limit.UNPACKED_FILES.check(count, f"The number of files in {name}")
            inner = relative_name(well_formed(member), f"The archive {name}")
            if selection.takes(inner):
                if opener:
                    _check_size(name, path, unpacked + size)
                    with opener() as file:
                        listed.append((inner, cache.store(measured(file))))
                    continue
                selection.skip(inner, _LINK)
            listed.append((inner, "" if opener else None))
    except (zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError) as error:
        raise SenseError(f"Cannot unpack {name}: it is damaged or is not an archive ({error}).") from None
    except RuntimeError as error:  # How zipfile refuses encryption and unknown methods.
        raise SenseError(f"Cannot unpack {name}: {error}. Pack it again as a plain zip or tar file.") from None
    return listed


def _is_one_file(name: str, path: Path) -> bool:
    """Whether it is one compressed file. Like any file that is named on its own, that may have any extension."""
    return first_bytes(path).startswith(GZIP) and not _is_tar(name, path)


def _check_size(name: str, path: Path, unpacked: int) -> None:
    Limit.UNPACKED_MB.check(unpacked / 1e6, f"The unpacked size of {name} in MB")
    if unpacked > _RATIO_CHECK_BYTES:
        Limit.UNPACKED_RATIO.check(unpacked / path.stat().st_size, f"The ratio of {name}'s unpacked size to its own")


def _members(name: str, path: Path) -> Iterator[_Member]:
    if _is_tar(name, path):
        with tarfile.open(path) as tar:
            for entry in tar:
                if not entry.isdir():
                    opener = cast(Callable[[], IO[bytes]], partial(tar.extractfile, entry))
                    yield entry.name, entry.size, opener if entry.isfile() else None
    else:
        with zipfile.ZipFile(path) as archive:
            for info in archive.infolist():
                if not info.is_dir():
                    is_link = stat.S_ISLNK(info.external_attr >> 16)
                    yield _zip_name(info), info.file_size, None if is_link else partial(archive.open, info)


def _is_office_file(path: Path) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return not {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist())
    return False


def _is_tar(name: str, path: Path) -> bool:
    return tarfile.is_tarfile(path) or name.lower().endswith((".tar", ".tgz", ".tar.gz"))


def _zip_name(info: zipfile.ZipInfo) -> str:
    """macOS and many Linux tools write UTF-8 names without the flag that says so."""
    if not info.flag_bits & _UTF8_NAME_FLAG:
        with suppress(UnicodeError):
            return info.filename.encode("cp437").decode("utf-8")
    return info.filename
