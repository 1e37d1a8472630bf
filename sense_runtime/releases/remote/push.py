"""Sends a pack's live build to a remote: the pieces that it lacks, and then the pointer."""

import hashlib
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from sense_runtime.artifacts.manifest import MANIFEST_FILE, DamagedError, Manifest, read_manifest
from sense_runtime.errors import SenseError, repair_advice
from sense_runtime.hashing import files_under
from sense_runtime.models.embedding import model_store
from sense_runtime.pack.base import explain
from sense_runtime.releases.leases import Lease
from sense_runtime.releases.pointers import build_folder, read_pointer
from sense_runtime.releases.remote.release import (
    PIECE_BYTES,
    Release,
    RemoteFile,
    is_model_of,
    pieces_key,
    read_release,
    release_key,
)
from sense_runtime.releases.remote.storage import Storage
from sense_runtime.releases.remote.transfer import OnProgress, TransferResult, no_progress, run_concurrently

# A younger piece may belong to a push that is still under way.
_PRUNE_GRACE_SECONDS = 24 * 3600

_log = logging.getLogger(__name__)


def push_release(
    name: str, storage: Storage, progress: OnProgress = no_progress, *, prune: bool = False
) -> TransferResult:
    """Send the live build to a remote. `prune` removes the pieces that neither it nor the build it replaces needs."""
    folder = build_folder(name, read_pointer(name).build)
    with closing(Lease(folder)):
        manifest = read_manifest(folder)
        _warn_of_licence(manifest, storage)
        before = None
        with suppress(DamagedError):  # This push repairs it. One of a later format is refused.
            before = read_release(storage, name)
        files = {file: folder / file for file in [*manifest.files, MANIFEST_FILE]}
        digest = model_store.stored_model_id(manifest.embedder)
        model = files_under(model_store.model_folder(digest)) if digest else {}
        upload = _Upload(storage, name, [*files.values(), *model.values()], progress)
        release = _checked(manifest, upload.send(files), upload.send(model))
    upload.confirm()
    if release != before:
        list(run_concurrently([partial(storage.write, release_key(name), release.model_dump_json().encode())]))
    if prune:
        _prune(storage, name, release.pieces | (before.pieces if before else set()))
    return TransferResult(name, release.build, before.build if before else None, upload.total, upload.sent)


def _warn_of_licence(manifest: Manifest, storage: Storage) -> None:
    if (licence := manifest.pack.license) and not licence.redistributable:
        _log.warning(
            "Warning: the licence of '%s' (%s) does not allow redistribution, and a build holds its data. "
            "Keep %s closed to others.",
            manifest.pack.name,
            licence.name,
            storage.address,
        )


def _checked(manifest: Manifest, files: dict[str, RemoteFile], model: dict[str, RemoteFile]) -> Release:
    name = manifest.pack.name
    changed = [file for file, entry in manifest.files.items() if file not in files or files[file].entry != entry]
    if not is_model_of(manifest, model):
        changed.append("its model")
    if changed:
        raise DamagedError(
            f"Build {manifest.id} of '{name}' is damaged, and was not pushed: {changed[0]} is missing or has changed. "
            f"{repair_advice(name)}"
        )
    try:
        return Release(build=manifest.id, piece_bytes=PIECE_BYTES, files=files, model=model)
    except ValidationError as error:
        raise SenseError(f"Build {manifest.id} of '{name}' cannot be pushed: {explain(error)}.") from None


class _Upload:
    """Reads each file once, both to hash it and to send it, so what is checked is what was sent."""

    def __init__(self, storage: Storage, name: str, paths: list[Path], progress: OnProgress) -> None:
        self._storage, self._folder, self._progress = storage, pieces_key(name), progress
        self._existing = storage.list(self._folder)
        self._sizes: dict[str, int] = {}
        self._done = self.sent = 0
        self.total = sum(path.stat().st_size for path in paths if path.is_file())

    def send(self, paths: dict[str, Path]) -> dict[str, RemoteFile]:
        files: dict[str, RemoteFile] = {}
        list(run_concurrently(self._writes(paths, files)))
        return files

    def confirm(self) -> None:
        """Raise unless every piece is still on the remote. Another push may have pruned one meanwhile."""
        existing = self._storage.list(self._folder)
        for piece, size in self._sizes.items():
            if piece not in existing or existing[piece].bytes != size:
                raise SenseError(
                    f"{self._storage.address}/{self._folder}/{piece} went missing during the push, "
                    "so the remote stays on its last build. Push again."
                )

    def _writes(self, paths: dict[str, Path], files: dict[str, RemoteFile]) -> Iterator[Callable[[], None]]:
        for name, path in paths.items():
            if not path.is_file():
                continue
            whole, pieces = hashlib.sha256(), []
            with path.open("rb") as file:
                while data := file.read(PIECE_BYTES):
                    whole.update(data)
                    pieces.append(piece := hashlib.sha256(data).hexdigest())
                    if self._is_missing(piece, len(data)):
                        self.sent += len(data)
                        yield partial(self._storage.write, f"{self._folder}/{piece}", data)
                    self._sizes[piece] = len(data)
                    self._done += len(data)
                    self._progress(self._done, self.total)
                files[name] = RemoteFile(sha256=whole.hexdigest(), bytes=file.tell(), pieces=pieces)

    def _is_missing(self, piece: str, size: int) -> bool:
        return piece not in self._sizes and (piece not in self._existing or self._existing[piece].bytes != size)


def _prune(storage: Storage, name: str, needed: set[str]) -> None:
    existing = storage.list(pieces_key(name))
    if latest := read_release(storage, name):  # Another push may have ended since.
        needed = needed | latest.pieces
    cutoff = time.time() - _PRUNE_GRACE_SECONDS
    stale = [piece for piece, stored in existing.items() if piece not in needed and stored.written < cutoff]
    list(run_concurrently(partial(storage.remove, f"{pieces_key(name)}/{piece}") for piece in stale))
