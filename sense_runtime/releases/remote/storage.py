"""The interface of a remote's object storage, and its implementation for a folder."""

import logging
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from sense_runtime.errors import SenseError
from sense_runtime.home import write_atomically

_BUCKET_ADDRESS = re.compile(r"s3://([\w.-]+(?:/[^/?#]+)*)/?", re.IGNORECASE)

_log = logging.getLogger(__name__)


class ObjectInfo(NamedTuple):
    bytes: int
    written: float
    """Seconds since the epoch."""


class Storage(Protocol):
    """Small objects under keys with forward slashes. A failure is an `OSError` or a `SenseError`."""

    address: str
    """It holds no secret, so it is safe to show."""

    def read(self, key: str, max_bytes: int) -> bytes | None:
        """The first `max_bytes` of an object, or None if there is no such object."""

    def write(self, key: str, data: bytes) -> None:
        """Readers see the old object or the new, whenever this process dies."""

    def list(self, folder: str) -> dict[str, ObjectInfo]: ...

    def remove(self, key: str) -> None: ...


def open_storage(address: str) -> Storage:
    if found := _BUCKET_ADDRESS.fullmatch(address):
        from sense_runtime.releases.remote.s3 import S3Storage

        return S3Storage(found[1])
    if not address or re.match(r"\w\w+:/", address):
        # It is not repeated, since it may hold a key.
        raise SenseError(
            "A remote is a folder's path or s3://BUCKET/PREFIX, with no key and no query. "
            "Give keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and another server in AWS_ENDPOINT_URL."
        )
    return FolderStorage(Path(os.path.expanduser(address)).absolute())  # noqa: PTH111 (pathlib raises on an unknown user)


class FolderStorage:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.address = str(root)

    def read(self, key: str, max_bytes: int) -> bytes | None:
        if not (path := self._root / key).is_file():
            return None
        with path.open("rb") as file:
            return file.read(max_bytes)

    def write(self, key: str, data: bytes) -> None:
        self._create()
        write_atomically(self._root / key, data)

    def list(self, folder: str) -> dict[str, ObjectInfo]:
        found = {}
        for path in (self._root / folder).glob("*"):
            with suppress(FileNotFoundError):  # Another push has just renamed it.
                status = path.stat()
                found[path.name] = ObjectInfo(status.st_size, status.st_mtime)
        return found

    def remove(self, key: str) -> None:
        (self._root / key).unlink(missing_ok=True)

    def _create(self) -> None:
        """Make the remote's folder but not its parents, so that a push to a wrong or unmounted path fails."""
        if self._root.is_dir():
            return
        try:
            self._root.mkdir(0o700)
        except FileExistsError:  # Another thread or push has just made it.
            return
        except FileNotFoundError:
            raise SenseError(
                f"Cannot make the remote {self._root}, because there is no folder {self._root.parent}. "
                "Check the path and that its share is mounted, or create that folder."
            ) from None
        _log.warning("There was no remote at %s, so a new one is made there.", self._root)
