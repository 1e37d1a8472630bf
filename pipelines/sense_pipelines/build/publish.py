"""Makes a candidate the live build, with one atomic swap of the pack's pointer."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sense_pipelines.build.candidate import build_id, current_results
from sense_pipelines.build.ownership import require_owner
from sense_pipelines.build.step_table import checks_for
from sense_pipelines.build.workspace import CANDIDATE, Workspace, source_step
from sense_pipelines.sources.fetch.change_detection import source_stamp, watched_sources
from sense_runtime.errors import SenseError
from sense_runtime.releases.pack_identity import file_identity, origin_of
from sense_runtime.releases.pointers import Pointer, live_pointer, pack_lock, pointer_of, write_pointer


def release(work: Workspace) -> tuple[Pointer, bool]:
    """Returns the new pointer, and whether it names another build than before."""
    name, build = work.pack.name, work.ref(CANDIDATE)
    if build != build_id(work, current_results(work)):
        raise SenseError(f"The candidate of '{name}' is older than the assets before it. Materialize them all.")
    # Dagster's checks block only their own run, and a release can be materialized alone.
    failures = [result.message for check in checks_for(work.pack) if not (result := check.run(work)).passed]
    if failures:
        raise SenseError("\n".join(failures))
    origin = _origin(work)
    with pack_lock(name):
        if require_owner(work.pack_file, unattended=work.unattended) != work.pack_id:
            raise SenseError(f"The name '{name}' changed hands during this build. Build it again.")
        live, before = live_pointer(name), pointer_of(name, work.pack_id)
        if work.unattended and before and (unwanted := before.rolled_back_as(build, origin)):
            raise SenseError(
                f"The sources of '{name}' still give the build {unwanted}, which was rolled back. "
                f"To release it again: sense build {name}"
            )
        pointer = before.moved_to(build) if before else Pointer(build=build, earlier=[], pack_file="")
        pointer.pack_file, pointer.stamps = str(work.pack_file.path), _stamps(work)
        pointer.pack_id, pointer.pack_file_identity = work.pack_id, file_identity(work.pack_file.path)
        pointer.keep_builds = work.pack.keep_builds
        pointer.origins[build], pointer.runs[build] = origin, work.run_id
        write_pointer(name, pointer)
    work.drop_stale_refs()
    return pointer, live is None or live.build != build


@contextmanager
def recording_stamp(work: Workspace, source: str) -> Iterator[None]:
    """Record for the release how a source's files looked before they were read, so a change meanwhile is not missed."""
    stamp = source_stamp(source, work.pack_file) if source in watched_sources(work.pack) else None
    yield
    if stamp:
        work.set_ref(f"stamp-{source}", stamp)


def _origin(work: Workspace) -> str:
    files = {name: work.output(source_step(name)).record.metadata["files"] for name in work.pack.sources}
    return origin_of(work.pack, files) + (f"+{work.imports_digest[:16]}" if work.imports else "")


def _stamps(work: Workspace) -> dict[str, str]:
    stamps = {}
    for source in watched_sources(work.pack):
        with suppress(SenseError):
            stamps[source] = work.ref(f"stamp-{source}")
    return stamps
