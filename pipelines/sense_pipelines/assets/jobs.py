"""A pack's assets as Dagster definitions, with the job that builds it and its schedule."""

import dagster as dg

from sense_pipelines.assets.factory import PackAssets
from sense_pipelines.progress import Progress
from sense_runtime.errors import SenseError
from sense_runtime.pack.loading import PackFile


def build_job_name(assets: PackAssets) -> str:
    return f"build_{assets.group}"


def pack_definitions(pack_file: PackFile, progress: Progress | None = None) -> dg.Definitions:
    pack, assets = pack_file.pack, PackAssets(pack_file, progress)
    definitions = assets.assets()
    job = dg.define_asset_job(
        build_job_name(assets), definitions, description=f"Fetch, build, check and release {pack.name}."
    )
    schedules = []
    if pack.schedule:
        running = dg.DefaultScheduleStatus.RUNNING
        try:
            schedules.append(dg.ScheduleDefinition(job=job, cron_schedule=pack.schedule, default_status=running))
        except dg.DagsterInvalidDefinitionError:
            raise SenseError(
                f"{pack_file.path}: schedule '{pack.schedule}' is not a cron line such as '0 2 * * *'."
            ) from None
    return dg.Definitions(assets=definitions, asset_checks=assets.checks(), jobs=[job], schedules=schedules)
