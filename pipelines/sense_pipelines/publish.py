"""Makes a candidate live, with one atomic swap of the pointer."""

from contextlib import suppress

from sense_pipelines.candidate import CANDIDATE, build_id, current_steps
from sense_pipelines.checks import checks_for
from sense_pipelines.locks import pack_lock
from sense_pipelines.workspace import Workspace
from sense_runtime.artifacts.manifest import DamagedError
from sense_runtime.artifacts.releases import Pointer, is_built, read_pointer, write_pointer
from sense_runtime.errors import SenseError


def release(work: Workspace) -> tuple[Pointer, bool]:
    """The new pointer, and whether it names another build than before."""
    name, build = work.pack.name, work.noted(CANDIDATE)
    if build != build_id(work, current_steps(work)):
        raise SenseError(f"The candidate of '{name}' is older than the assets before it. Materialize them all.")
    # Dagster's checks block only their own run, and a release can be materialized alone.
    faults = [verdict.message for check in checks_for(work.pack) if not (verdict := check.verdict(work)).passed]
    if faults:
        raise SenseError("\n".join(faults))
    with pack_lock(name):
        before = live_pointer(name)
        pointer = before.moved_to(build) if before else Pointer(build=build, earlier=[], pack_file="")
        pointer.pack_file = str(work.pack_file.path)
        write_pointer(name, pointer)
    work.forget_older_packs()
    return pointer, before is None or before.build != build


def live_pointer(name: str) -> Pointer | None:
    """None if there is no live build, or the pointer is damaged and the next release is to replace it."""
    with suppress(DamagedError):
        return read_pointer(name) if is_built(name) else None
    return None
