"""The Dagster resource for SENSE_HOME, which holds every pack's builds and step cache."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext

import dagster as dg

from sense_pipelines.build.locks import cache_read_lock
from sense_pipelines.build.workspace import Workspace
from sense_pipelines.defs.packs.group import BrokenPack, PackGroup
from sense_pipelines.defs.resources.privacy import OpContext, reporting_errors
from sense_pipelines.disk import explain_disk_full
from sense_pipelines.progress import LoggedProgress
from sense_runtime.errors import SenseError
from sense_runtime.pack.loading import PackFile

ACCEPT_LOSS_TAG = "sense/accept_loss"
PACK_FILE_TAG = "sense/pack_file"
"""Set on a run of `sense build`, so that re-executing it in the UI cannot build another pack of the same name."""
_UNATTENDED_TAGS = ("dagster/schedule_name", "dagster/sensor_name", "dagster/auto_materialize")


class SenseStorage:
    """Sense's builds and step cache. SENSE_HOME says where they are, since servers and workers must find them too."""

    @contextmanager
    def workspace(self, context: OpContext, group: PackGroup, label: str | None = None) -> Iterator[Workspace]:
        """Open this run's view of the pack's cache, which `gc` leaves alone until the block ends.

        `label` names the work in the progress display. An error in the block becomes a `dg.Failure`.
        """
        tags, progress = context.run.tags, group.progress or LoggedProgress(context.log.info)
        try:
            with reporting_errors(context, group.pack), explain_disk_full(), cache_read_lock():
                work = Workspace(
                    _pack_file(group.pack, tags),
                    context.run.run_id,
                    progress,
                    accepts_loss=tags.get(ACCEPT_LOSS_TAG, "").lower() == "true",
                    unattended=_is_unattended(context),
                )
                with progress.step(label) if label else nullcontext():
                    yield work
        except Exception:
            self.collect_after_failure(context, group)
            raise

    def collect_after_release(self, work: Workspace) -> None:
        """Run `gc` after a schedule's or sensor's run, since no user is there to do it. Call it outside `workspace`."""
        if work.unattended:
            from sense_pipelines.maintenance import gc

            gc.collect_after_release(work.pack.name, work.pack.keep_builds)

    def collect_after_failure(self, context: OpContext, group: PackGroup) -> None:
        if _is_unattended(context):
            from sense_pipelines.maintenance import gc

            gc.collect_after_failure(group.outline.name)


StorageParam = dg.ResourceParam[SenseStorage]
RESOURCES = {"sense_storage": dg.ResourceDefinition.hardcoded_resource(SenseStorage(), SenseStorage.__doc__)}
"""Bound to each asset and check, not to the code location, so a project that adds packs keeps its own resources."""


def _is_unattended(context: OpContext) -> bool:
    return any(tag in context.run.tags for tag in _UNATTENDED_TAGS)


def _pack_file(pack: PackFile | BrokenPack, tags: Mapping[str, str]) -> PackFile:
    if isinstance(pack, BrokenPack):
        raise SenseError(pack.cause)
    if (original := tags.get(PACK_FILE_TAG, str(pack.path))) != str(pack.path):
        raise SenseError(
            f"The run that this repeats built {original}, but Dagster shows {pack.path} under that name. "
            "Launch a new run, or use `sense build`."
        )
    return pack
