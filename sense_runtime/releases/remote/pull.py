"""Pulls a remote's build and makes it live: the verified files first, and the pointer last."""

import shutil
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from filelock import FileLock

from sense_runtime.artifacts.manifest import (
    BUILD_FORMAT,
    MANIFEST_FILE,
    DamagedError,
    Manifest,
    is_intact,
    parse_versioned,
    read_manifest,
)
from sense_runtime.errors import SenseError
from sense_runtime.home import link_or_copy, make_folder, pack_home, replacing_folder, write_atomically
from sense_runtime.models.embedding import model_store
from sense_runtime.pack.loading import load_pack
from sense_runtime.releases import pointers
from sense_runtime.releases.leases import Lease
from sense_runtime.releases.lookup import owner_of
from sense_runtime.releases.pack_identity import has_same_sources, resembles
from sense_runtime.releases.pointers import NameClaim
from sense_runtime.releases.remote.download import Download
from sense_runtime.releases.remote.release import Release, damaged, is_model_of, read_release, release_key
from sense_runtime.releases.remote.storage import Storage
from sense_runtime.releases.remote.transfer import OnProgress, TransferResult, no_progress

BuildCheck = Callable[[Path], None]
"""Takes the folder of a downloaded build, and raises if it must not go live."""


def pull_release(
    name: str, storage: Storage, check: BuildCheck, progress: OnProgress = no_progress, claim: NameClaim | None = None
) -> TransferResult:
    """An intact local build with the same id is kept, since it came from the same inputs. A damaged one is repaired."""
    require_release(storage, name)  # So that a mistake leaves nothing behind.
    # While it waits for another pull, `progress` can stop it by raising.
    with incoming_lock(name).acquire(cancel_check=lambda: bool(progress(0, 0))), ExitStack() as leases:
        release, incoming = require_release(storage, name), incoming_folder(name)
        download = Download(storage, name, release.piece_bytes, incoming, progress)
        written = download.read(release.files[MANIFEST_FILE])
        manifest = _checked(written, release, storage, name)
        folder, before = pointers.build_folder(name, release.build), pointers.live_pointer(name)
        _pack_id(manifest, storage.address, claim)  # So that a refusal comes before the download.
        intact = _lease_if_intact(folder, leases)
        files = {} if intact else {file: release.files[file] for file in manifest.files}
        digest = model_store.stored_model_id(manifest.embedder)
        model = release.model if digest and model_store.stored_hash(digest) != digest else {}
        older = [folder, *([pointers.build_folder(name, before.build)] if before else [])]
        wanted = [(stored, [build / file for build in older]) for file, stored in files.items()]
        download.gather([*wanted, *((stored, []) for stored in model.values())], _local_files(name))
        if model:
            model_store.store({file: download.path(stored) for file, stored in model.items()})
        with pointers.pack_lock(name):
            if not intact:
                _assemble(folder, written, {file: download.path(stored) for file, stored in files.items()}, check)
            previous = _point_at(name, release.build, _pack_id(manifest, storage.address, claim), storage.address)
        shutil.rmtree(incoming)
    size = sum(stored.bytes for stored in [*release.files.values(), *release.model.values()])
    return TransferResult(name, release.build, previous, size, download.received)


def require_release(storage: Storage, name: str) -> Release:
    if (release := read_release(storage, name)) is None:
        raise SenseError(f"{storage.address} has no pack called '{name}'. Check both names, or push the pack first.")
    return release


def incoming_folder(name: str) -> Path:
    return pack_home(name) / "incoming"


def incoming_lock(name: str) -> FileLock:
    """Separate from the pack's lock, so that builds and `gc` need not wait for a long download."""
    return FileLock(make_folder(pack_home(name)) / "incoming.lock")


def _checked(written: bytes, release: Release, storage: Storage, name: str) -> Manifest:
    try:
        manifest = parse_versioned(written, f"Build {release.build} at {storage.address}", Manifest, BUILD_FORMAT)
    except ValueError as error:
        raise damaged(storage, release_key(name), f"leads to a manifest that cannot be read: {error}") from None
    if (manifest.pack.name, manifest.id) != (name, release.build):
        raise damaged(storage, release_key(name), f"leads to another build: {manifest.id!a} of '{manifest.pack.name}'")
    if manifest.files != {file: stored.entry for file, stored in release.files.items() if file != MANIFEST_FILE}:
        raise damaged(storage, release_key(name), "lists other files than the build's manifest")
    if not is_model_of(manifest, release.model):
        raise damaged(storage, release_key(name), "lists another model than the build's")
    return manifest


def _lease_if_intact(folder: Path, leases: ExitStack) -> bool:
    with suppress(DamagedError), ExitStack() as lease:
        lease.enter_context(closing(Lease(folder)))
        if is_intact(folder):
            leases.push(lease.pop_all())
            return True
    return False


def _local_files(name: str) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for folder in pointers.build_folders(name):
        with suppress(SenseError):
            files |= {entry.sha256: folder / file for file, entry in read_manifest(folder).files.items()}
    return files


def _assemble(folder: Path, manifest: bytes, files: Mapping[str, Path], check: BuildCheck) -> None:
    with replacing_folder(folder) as partial:
        for file, path in files.items():
            (partial / file).parent.mkdir(parents=True, exist_ok=True)
            link_or_copy(path, partial / file)
        # Always a new file: that is how a server tells a repaired build from the one that it has open.
        write_atomically(partial / MANIFEST_FILE, manifest)
        check(partial)


def _pack_id(manifest: Manifest, remote: str, claim: NameClaim | None) -> str:
    """Which pack a pulled build is to belong to. A replica follows its builder when the name changes hands there."""
    name = manifest.pack.name
    if (live := pointers.live_pointer(name)) is None:
        return manifest.pack_id
    if claim == "same" or manifest.id in (live.build, *live.earlier):
        return live.pack_id
    is_another = manifest.pack_id not in ("", live.pack_id)
    if claim == "another":
        return manifest.pack_id if is_another else pointers.new_pack_id()
    is_known = live.remote == remote or not (live.remote or live.pack_file)
    if not (is_known or _is_related(manifest, live)) or (is_another and live.pack_file):
        holder = f"in {Path(live.pack_file).parent}" if live.pack_file else f"that was pulled from {live.remote}"
        raise SenseError(
            f"The name '{name}' belongs to the pack {holder}, and the one at {remote} may be another. "
            "Pull with --same-pack if it is the same, or with --replace to give it the name."
        )
    return manifest.pack_id or live.pack_id


def _is_related(manifest: Manifest, live: pointers.Pointer) -> bool:
    """Whether the build has the live one's source files, or resembles the folder that is built here."""
    name = manifest.pack.name
    with suppress(SenseError):
        if has_same_sources(read_manifest(pointers.build_folder(name, live.build)), manifest):
            return True
    with suppress(SenseError):
        return (owner := owner_of(name, live)) is not None and resembles(load_pack(owner), manifest)
    return False


def _point_at(name: str, build: str, pack_id: str, remote: str) -> str | None:
    """Returns the build that was live."""
    live, before = pointers.live_pointer(name), pointers.pointer_of(name, pack_id)
    if live is None or (live.build, live.remote) != (build, remote):
        pointer = before.moved_to(build) if before else pointers.Pointer(build=build, earlier=[], pack_file="")
        pointers.write_pointer(name, pointer.model_copy(update={"pack_id": pack_id, "remote": remote}))
    return live.build if live else None
