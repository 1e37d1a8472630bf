"""Chooses builds to compare, verifies a build's files against its manifest, and rolls back to an earlier one."""

from contextlib import closing

from sense_pipelines.build.workspace import latest_refs, refs_in
from sense_pipelines.file_hashes import forget_hashes
from sense_runtime.artifacts.manifest import MANIFEST_FILE, DamagedError, damaged_files, read_manifest
from sense_runtime.errors import SenseError
from sense_runtime.releases.history import StoredBuild, find_build, stored_builds
from sense_runtime.releases.leases import Lease
from sense_runtime.releases.pointers import (
    builds_folder,
    pack_lock,
    read_pointer,
    write_pointer,
)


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
            if damaged := damaged_files(folder, read_manifest(folder).files):
                forget_hashes(pack)
            return damaged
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
