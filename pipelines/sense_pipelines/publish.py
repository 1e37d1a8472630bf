"""Makes a candidate live, with one atomic swap of the pointer."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sense_pipelines.candidate import CANDIDATE, build_id, current_steps
from sense_pipelines.checks import checks_for
from sense_pipelines.fetch.stamps import source_stamp, watched_sources
from sense_pipelines.stages import source_step
from sense_pipelines.workspace import UNBUILT_KEYS, Workspace
from sense_runtime.artifacts.releases import Pointer, live_pointer, pack_lock, write_pointer
from sense_runtime.errors import SenseError
from sense_runtime.hashing import hash_value

_ORIGIN_DIGITS = 16


def release(work: Workspace) -> tuple[Pointer, bool]:
    """The new pointer, and whether it names another build than before."""
    name, build = work.pack.name, work.noted(CANDIDATE)
    if build != build_id(work, current_steps(work)):
        raise SenseError(f"The candidate of '{name}' is older than the assets before it. Materialize them all.")
    # Dagster's checks block only their own run, and a release can be materialized alone.
    faults = [verdict.message for check in checks_for(work.pack) if not (verdict := check.verdict(work)).passed]
    if faults:
        raise SenseError("\n".join(faults))
    origin = _origin(work)
    with pack_lock(name):
        before = live_pointer(name)
        if work.unattended and before and (unwanted := before.rolled_back_as(build, origin)):
            raise SenseError(
                f"The sources of '{name}' still give the build {unwanted}, which was rolled back. "
                f"To release it again: sense build {name}"
            )
        pointer = before.moved_to(build) if before else Pointer(build=build, earlier=[], pack_file="")
        pointer.pack_file, pointer.stamps = str(work.pack_file.path), _stamps(work)
        pointer.origins[build] = origin
        write_pointer(name, pointer)
    work.forget_older_packs()
    return pointer, before is None or before.build != build


@contextmanager
def stamping(work: Workspace, source: str) -> Iterator[None]:
    """Notes for the release how a source's files looked before they were read, so a change meanwhile is not missed."""
    stamp = source_stamp(source, work.pack_file) if source in watched_sources(work.pack) else None
    yield
    if stamp:
        work.note(f"stamp-{source}", stamp)


def _origin(work: Workspace) -> str:
    files = {name: work.output(source_step(name)).record.facts["files"] for name in work.pack.sources}
    written = work.pack.model_dump(exclude=UNBUILT_KEYS, exclude_defaults=True)
    return hash_value([written, files])[:_ORIGIN_DIGITS]


def _stamps(work: Workspace) -> dict[str, str]:
    stamps = {}
    for source in watched_sources(work.pack):
        with suppress(SenseError):
            stamps[source] = work.noted(f"stamp-{source}")
    return stamps
