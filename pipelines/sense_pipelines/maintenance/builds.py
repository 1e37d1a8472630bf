"""Lists a pack's stored builds, verifies their files against the manifest, and rolls back to an earlier one."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sense_pipelines.build.workspace import latest_refs, refs_in
from sense_runtime.artifacts.manifest import MANIFEST_FILE, DamagedError, Manifest, damaged_files, read_manifest
from sense_runtime.errors import SenseError, suggest
from sense_runtime.releases.leases import Lease, unless_leased
from sense_runtime.releases.pointers import (
    Pointer,
    build_folders,
    builds_folder,
    pack_lock,
    read_pointer,
    write_pointer,
)

BuildState = Literal["live", "earlier", "rolled back", "never released"]


@dataclass(frozen=True)
class StoredBuild:
    id: str
    state: BuildState
    in_use: bool
    manifest: Manifest | None
    """None if it cannot be read."""


def stored_builds(pack: str) -> list[StoredBuild]:
    """List a pack's builds: the live one, then earlier releases from newest to oldest, then the rest."""
    pointer = read_pointer(pack)
    on_disk = [folder.name for folder in build_folders(pack)]
    released = [pointer.build, *(build for build in pointer.earlier if build in on_disk)]
    stored = [_stored(builds_folder(pack) / build, pointer) for build in dict.fromkeys([*released, *on_disk])]
    # An unreleased build may belong to another pack with the same name, and is then left out.
    return [one for one in stored if one.id in released or not one.manifest or one.manifest.pack_id == pointer.pack_id]


def find_build(pack: str, id_prefix: str) -> StoredBuild:
    """The one build whose id begins with `id_prefix`."""
    builds = stored_builds(pack)
    found = [build for build in builds if build.id.startswith(id_prefix.strip().lower())]
    if len(found) != 1:
        fault = "several builds that start with" if found else "no build"
        raise SenseError(
            f"The pack '{pack}' has {fault} '{id_prefix}'. {suggest(id_prefix, (build.id for build in builds))}"
        )
    return found[0]


def builds_to_compare(pack: str, first: str | None, second: str | None) -> tuple[StoredBuild, StoredBuild]:
    """The builds that `sense diff` goes from and to. The live build stands in for one that is not named."""
    if first and second:
        return find_build(pack, first), find_build(pack, second)
    live, *others = stored_builds(pack)
    if first:
        other = find_build(pack, first)
    elif stopped := [one for one in others if one.state == "never released" and one.id in refs_in(latest_refs(pack))]:
        other = stopped[0]
    elif others:
        other = others[0]
    else:
        raise SenseError(f"The pack '{pack}' has only one build, {live.id}. Change its data and build it again.")
    return (live, other) if other.state == "never released" else (other, live)


def verify_build(pack: str, build: str) -> list[str]:
    """The files of a build that are missing, or do not have their SHA-256."""
    folder = builds_folder(pack) / build
    try:
        with closing(Lease(folder)):
            return damaged_files(folder, read_manifest(folder).files)
    except DamagedError:
        return [MANIFEST_FILE]


def roll_back(pack: str, id_prefix: str | None = None) -> tuple[str, str]:
    """Make another released build live, and return the ids of the old and the new live build.

    Without `id_prefix`, it picks the latest earlier release that has not itself been rolled back.
    """
    with pack_lock(pack):
        pointer = read_pointer(pack)
        target = _previous(pack) if id_prefix is None else find_build(pack, id_prefix)
        if target.state == "never released":
            raise SenseError(f"Build {target.id} of '{pack}' was never released, so it may have failed its checks.")
        if damaged := verify_build(pack, target.id):
            raise SenseError(
                f"Build {target.id} of '{pack}' is damaged: {damaged[0]} is missing or has changed. "
                f"Find a sound one with: sense verify {pack} --all"
            )
        if target.id != pointer.build:
            write_pointer(pack, pointer.moved_to(target.id, rolling_back=target.state == "earlier"))
    return pointer.build, target.id


def _previous(pack: str) -> StoredBuild:
    for build in stored_builds(pack):
        if build.state == "earlier":
            return build
    raise SenseError(f"The pack '{pack}' has no earlier build to go back to. See: sense builds {pack}")


def _stored(folder: Path, pointer: Pointer) -> StoredBuild:
    try:
        manifest = read_manifest(folder)
    except SenseError:
        manifest = None
    with unless_leased(folder) as free:
        return StoredBuild(folder.name, _state(folder.name, pointer), not free, manifest)


def _state(build: str, pointer: Pointer) -> BuildState:
    if build == pointer.build:
        return "live"
    if build in pointer.rolled_back:
        return "rolled back"
    return "earlier" if build in pointer.earlier else "never released"
