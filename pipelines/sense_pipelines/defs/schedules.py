"""The schedules that build and score a pack."""

from pathlib import Path

import dagster as dg

from sense_pipelines.build.ownership import require_owner
from sense_pipelines.defs.packs.group import BrokenPack, PackGroup
from sense_pipelines.maintenance.dagster_instance.dead_runs import end_dead_runs
from sense_runtime.errors import SenseError
from sense_runtime.pack.loading import PackFile
from sense_runtime.releases.pointers import is_built


def pack_schedules(group: PackGroup) -> list[dg.ScheduleDefinition]:
    outline = group.outline
    schedules = [_schedule(group.pack, group.build_job, outline.schedule)] if outline.schedule else []
    if outline.is_scored and outline.score_schedule:
        schedules.append(_schedule(group.pack, group.score_job, outline.score_schedule, needs_build=True))
    return schedules


def _schedule(pack: PackFile | BrokenPack, job: str, cron: str, *, needs_build: bool = False) -> dg.ScheduleDefinition:
    """A schedule for the job. A broken pack's runs still start and fail, so that a missed build is noticed."""

    def tick(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if context.instance_ref:  # In a project of the user's, nothing else may clear the queue for this run.
            end_dead_runs(context.instance)
        if isinstance(pack, PackFile):
            if needs_build and not is_built(pack.pack.name):
                return dg.SkipReason("The pack has no live build to score.")
            if conflict := ownership_conflict(pack):
                return dg.SkipReason(conflict)
        return dg.RunRequest()

    if isinstance(pack, PackFile):
        require_cron(pack.path, cron)
    return dg.ScheduleDefinition(
        f"{job}_schedule",
        job_name=job,
        cron_schedule=cron,
        execution_timezone="UTC",
        execution_fn=tick,
        description=pack.cause if isinstance(pack, BrokenPack) else ownership_conflict(pack),
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )


def require_cron(path: Path, cron: str) -> None:
    try:
        dg.ScheduleDefinition(job_name="any", cron_schedule=cron)
    except dg.DagsterInvalidDefinitionError:
        raise SenseError(f"{path}: schedule '{cron}' is not a cron line such as '0 2 * * *'.") from None


def ownership_conflict(pack_file: PackFile) -> str | None:
    """Why a schedule or sensor may not build this pack: its name belongs to another. Otherwise None."""
    try:
        require_owner(pack_file)
    except SenseError as error:
        return str(error)
    return None
