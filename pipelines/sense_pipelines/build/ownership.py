"""Decides whether a folder may build under a pack name, which belongs to one pack at a time."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from sense_pipelines.build.locks import is_locked
from sense_pipelines.discovery import is_bundled, was_bundled
from sense_runtime.artifacts.manifest import DamagedError, read_manifest
from sense_runtime.errors import SenseError
from sense_runtime.home import make_folder, pack_home, write_atomically
from sense_runtime.pack.loading import PackFile
from sense_runtime.releases import pointers
from sense_runtime.releases.lookup import is_built_from, is_evidently_from, is_renamed, owner_of


def require_owner(pack_file: PackFile, *, unattended: bool = True) -> str:
    """The id of the pack that this folder builds. Raises `SenseError` if its name belongs to another pack.

    An `unattended` caller, such as a schedule or a sensor, follows a renamed folder but never takes up a copy.
    """
    name = pack_file.pack.name
    if not unattended and (claimed := _claimed_id(pack_file)) is not None:
        return claimed
    if (pointer := pointers.live_pointer(name)) is None:
        return _last_id(name)
    if is_built_from(pointer, pack_file.path) or _is_same_pack(pack_file, pointer, unattended):
        return pointer.pack_id
    raise _name_conflict(pack_file, pointer)


@contextmanager
def claim_name(pack_file: PackFile, claim: pointers.NameClaim | None) -> Iterator[None]:
    """Let this folder's builds take the name until the block ends. The name changes hands only with a release.

    The claim is a file, so that a cluster's workers see it, and it counts only while this process holds its lock.
    """
    name = pack_file.pack.name
    if claim is None or (pointer := pointers.live_pointer(name)) is None or is_built_from(pointer, pack_file.path):
        yield
        return
    pack_id = pointer.pack_id if claim == "same" else _id_for_replacement(pack_file)
    with FileLock(_claim_lock(name)):
        write_atomically(_claim_file(name), f"{pack_id}\n{pack_file.path}")
        try:
            yield
        finally:
            _claim_file(name).unlink()


def _is_same_pack(pack_file: PackFile, pointer: pointers.Pointer, unattended: bool) -> bool:
    name = pack_file.pack.name
    owner = owner_of(name, pointer)
    if unattended and (owner or not pointer.pack_file):
        return False
    if pointer.pack_file and is_bundled(pack_file.path):
        # A user's own copy resembles the pack that ships with Sense, but only another installation's is that pack.
        return was_bundled(Path(pointer.pack_file), guess=not unattended and is_evidently_from(pack_file, pointer))
    # A trial copy resembles its original, whose folder may be gone only for the moment.
    return owner is None and (is_renamed if unattended else is_evidently_from)(pack_file, pointer)


def _name_conflict(pack_file: PackFile, pointer: pointers.Pointer) -> SenseError:
    name, folder = pack_file.pack.name, shlex.quote(str(pack_file.folder))
    if not pointer.pack_file:
        holder = "a pack that was pulled from a remote"
    else:
        holder = f"the pack in {Path(pointer.pack_file).parent}{'' if owner_of(name, pointer) else ', which is gone'}"
    rename = "use another SENSE_HOME" if is_bundled(pack_file.path) else f'change "name" in {pack_file.path}'
    return SenseError(
        f"The name '{name}' belongs to {holder}, so {pack_file.folder} cannot be built under it.\n"
        f"  To have both, {rename}.\n"
        f"  If it is the same pack, moved or cloned again: sense build {folder} --same-pack\n"
        f"  If it is another pack that is to take the name: sense build {folder} --replace"
    )


def _id_for_replacement(pack_file: PackFile) -> str:
    """A pack that had the name before gets its id back, and with it its builds and what agents wrote."""
    name = pack_file.pack.name
    replaced = pointers.replaced_pointers(name)
    known = [pointer for pointer in replaced if is_built_from(pointer, pack_file.path)] or [
        pointer for pointer in replaced if owner_of(name, pointer) is None and is_evidently_from(pack_file, pointer)
    ]
    return known[0].pack_id if known else pointers.new_pack_id()


def _last_id(name: str) -> str:
    """The id of the pack that last had this name, read from its newest build, for when the pointer is lost."""
    manifests = []
    for folder in pointers.build_folders(name) if pointers.replaced_pointers(name) else ():
        with suppress(DamagedError):
            manifests.append(read_manifest(folder))
    return max(manifests, key=lambda manifest: manifest.created).pack_id if manifests else ""


def _claimed_id(pack_file: PackFile) -> str | None:
    name = pack_file.pack.name
    try:
        pack_id, _, path = _claim_file(name).read_text(encoding="utf-8").partition("\n")
    except FileNotFoundError:
        return None
    # Without its lock, the claim is that of a process that was killed.
    return pack_id if is_locked(_claim_lock(name)) and path == str(pack_file.path) else None


def _claim_file(name: str) -> Path:
    return pack_home(name) / "claim"


def _claim_lock(name: str) -> Path:
    return make_folder(pack_home(name)) / "claim.lock"
