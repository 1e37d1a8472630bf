"""Lists a pack's stored builds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sense_runtime.artifacts.manifest import Manifest, read_manifest
from sense_runtime.errors import SenseError, suggest
from sense_runtime.releases.leases import unless_leased
from sense_runtime.releases.pointers import Pointer, build_folders, builds_folder, read_pointer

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
