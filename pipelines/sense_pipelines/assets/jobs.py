"""A pack's assets as Dagster definitions, with their jobs and schedules."""

from collections.abc import Callable

import dagster as dg

from sense_pipelines.assets.factory import PackAssets
from sense_pipelines.assets.scores import score_assets
from sense_pipelines.progress import Progress
from sense_runtime.artifacts.releases import is_built
from sense_runtime.errors import SenseError
from sense_runtime.evaluation.gold import GOLD_FILE
from sense_runtime.pack.loading import PackFile


def build_job_name(assets: PackAssets) -> str:
    return f"build_{assets.group}"


def pack_definitions(pack_file: PackFile, progress: Progress | None = None) -> dg.Definitions:
    pack, assets = pack_file.pack, PackAssets(pack_file, progress)
    built = assets.assets()
    build = dg.define_asset_job(
        build_job_name(assets), built, description=f"Fetch, build, check and release {pack.name}."
    )
    schedules = _schedule(pack_file, build.name, pack.schedule, lambda: True)
    if not (pack_file.folder / GOLD_FILE).is_file():
        return dg.Definitions(built, schedules, jobs=[build], asset_checks=assets.checks())
    scored = score_assets(assets)
    score = dg.define_asset_job(f"score_{assets.group}", scored, description=f"Benchmark and sweep {pack.name}.")
    schedules += _schedule(pack_file, score.name, pack.benchmark.schedule, lambda: is_built(pack.name))
    return dg.Definitions([*built, *scored], schedules, jobs=[build, score], asset_checks=assets.checks())


def _schedule(
    pack_file: PackFile, job: str, cron: str | None, is_due: Callable[[], bool]
) -> list[dg.ScheduleDefinition]:
    if not cron:
        return []
    try:
        schedule = dg.ScheduleDefinition(
            job_name=job,
            cron_schedule=cron,
            should_execute=lambda context: is_due(),
            default_status=dg.DefaultScheduleStatus.RUNNING,
        )
    except dg.DagsterInvalidDefinitionError:
        raise SenseError(f"{pack_file.path}: schedule '{cron}' is not a cron line such as '0 2 * * *'.") from None
    return [schedule]
