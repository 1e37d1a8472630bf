"""Makes an earlier build live again."""

from sense_pipelines.maintenance.history import StoredBuild, find_build, stored_builds, verify_build
from sense_runtime.errors import SenseError
from sense_runtime.releases.pointers import pack_lock, read_pointer, write_pointer


def roll_back(name: str, wanted: str | None = None) -> tuple[str, str]:
    """Returns the ids of the old and the new live build. By default that is the latest one not yet rolled back."""
    with pack_lock(name):
        pointer = read_pointer(name)
        target = _previous(name) if wanted is None else find_build(name, wanted)
        if target.state == "never released":
            raise SenseError(f"Build {target.id} of '{name}' was never released, so it may have failed its checks.")
        if damaged := verify_build(name, target.id):
            raise SenseError(
                f"Build {target.id} of '{name}' is damaged: {damaged[0]} is missing or has changed. "
                f"Find a sound one with: sense verify {name} --all"
            )
        if target.id != pointer.build:
            write_pointer(name, pointer.moved_to(target.id, rolling_back=target.state == "earlier"))
    return pointer.build, target.id


def _previous(name: str) -> StoredBuild:
    for build in stored_builds(name):
        if build.state == "earlier":
            return build
    raise SenseError(f"The pack '{name}' has no earlier build to go back to. See: sense builds {name}")
