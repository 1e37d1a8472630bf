"""Downloads a release's files into one folder, named by hash. It resumes, and reuses pieces that are already local."""

import hashlib
import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from sense_runtime.errors import SenseError
from sense_runtime.hashing import hash_file
from sense_runtime.home import make_folder
from sense_runtime.releases.remote.release import RemoteFile, damaged, pieces_key, release_key
from sense_runtime.releases.remote.storage import Storage
from sense_runtime.releases.remote.transfer import OnProgress, run_concurrently


class Download:
    """One process at a time may use the folder. What an interrupted one left there is checked and used."""

    def __init__(self, storage: Storage, name: str, piece_bytes: int, folder: Path, progress: OnProgress) -> None:
        self._storage, self._name, self._piece_bytes = storage, name, piece_bytes
        self._folder, self._progress = folder, progress
        self._done = self._total = self.received = 0

    def read(self, file: RemoteFile) -> bytes:
        data = b"".join(self._piece(file, number, [])[0] for number in range(len(file.pieces)))
        self._check(file, hashlib.sha256(data).hexdigest())
        self.received += len(data)
        return data

    def path(self, file: RemoteFile) -> Path:
        return self._folder / file.sha256

    def gather(self, files: Iterable[tuple[RemoteFile, Sequence[Path]]], copies: Mapping[str, Path]) -> None:
        """Put each file at its `path`. Each comes with local files that may share pieces with it.

        `copies` are local files by the SHA-256 that they should have.
        """
        wanted = {file.sha256: (file, similar) for file, similar in files}
        make_folder(self._folder)
        for left in self._folder.iterdir():
            if left.stem not in wanted:
                left.unlink()
        self._total = sum(file.bytes for file, _ in wanted.values())
        missing = [(file, similar) for file, similar in wanted.values() if not self._reuse_local(file, copies)]
        self._check_disk_space(sum(file.bytes for file, _ in missing))
        for file, similar in missing:
            self._fetch(file, similar)

    def _reuse_local(self, file: RemoteFile, copies: Mapping[str, Path]) -> bool:
        path = self.path(file)
        if not path.exists() and file.sha256 in copies:
            with suppress(OSError):
                os.link(copies[file.sha256], path)
        if path.exists() and hash_file(path) == file.sha256:
            self._advance(file.bytes)
            return True
        path.unlink(missing_ok=True)
        return False

    def _check_disk_space(self, needed: int) -> None:
        needed -= sum(part_file.stat().st_size for part_file in self._folder.glob("*.part"))
        if needed > (free := shutil.disk_usage(self._folder).free):
            raise SenseError(
                f"The build of '{self._name}' needs {needed // 10**6 + 1:,} MB more, and {self._folder.parent} "
                f"has {free // 10**6:,} MB free. Run `sense gc`, or move SENSE_HOME."
            )

    def _fetch(self, file: RemoteFile, similar: Sequence[Path]) -> None:
        part_file, whole = self.path(file).with_suffix(".part"), hashlib.sha256()
        part_file.touch()
        tasks = (partial(self._piece, file, number, [part_file, *similar]) for number in range(len(file.pieces)))
        with part_file.open("rb+") as output, closing(run_concurrently(tasks)) as pieces:
            for data, received in pieces:
                output.write(data)
                whole.update(data)
                self.received += len(data) * received
                self._advance(len(data))
            output.truncate()
            output.flush()
            os.fsync(output.fileno())
        self._check(file, whole.hexdigest())
        part_file.replace(self.path(file))

    def _piece(self, file: RemoteFile, number: int, local: Sequence[Path]) -> tuple[bytes, bool]:
        """A piece, and whether it had to come from the remote."""
        digest, start = file.pieces[number], number * self._piece_bytes
        size = min(self._piece_bytes, file.bytes - start)
        for path in local:
            with suppress(OSError), path.open("rb") as source:
                source.seek(start)
                if _matches(found := source.read(size), digest, size):
                    return found, False
        key = f"{pieces_key(self._name)}/{digest}"
        if (data := self._storage.read(key, size + 1)) is None:
            raise damaged(self._storage, key, "is missing")
        if not _matches(data, digest, size):
            raise damaged(
                self._storage, key, "does not have its size and SHA-256", "Delete it, and push the pack again"
            )
        return data, True

    def _check(self, file: RemoteFile, found: str) -> None:
        if found != file.sha256:
            raise damaged(self._storage, release_key(self._name), "lists pieces that do not make up their file")

    def _advance(self, amount: int) -> None:
        self._done += amount
        self._progress(self._done, self._total)


def _matches(data: bytes, digest: str, size: int) -> bool:
    return len(data) == size and hashlib.sha256(data).hexdigest() == digest
