"""A pack's assets as Dagster definitions, with their jobs, schedules and sensor."""

from collections.abc import Callable, Sequence

import dagster as dg
from dagster._core.definitions.unresolved_asset_job_definition import UnresolvedAssetJobDefinition

from sense_pipelines.assets.factory import ACCEPT_LOSS_TAG, PackAssets
from sense_pipelines.assets.scores import score_assets
from sense_pipelines.assets.sensor import source_sensor
from sense_pipelines.cluster import broker_url
from sense_pipelines.fetch.stamps import watched_sources
from sense_runtime.artifacts.releases import is_built
from sense_runtime.errors import SenseError
from sense_runtime.evaluation.gold import GOLD_FILE
from sense_runtime.pack.loading import PackFile


def build_job_name(assets: PackAssets) -> str:
    return f"build_{assets.group}"


def pack_definitions(pack_file: PackFile, assets: PackAssets | None = None) -> dg.Definitions:
    """They set no executor or resource of the code location, so they merge with any others."""
    pack, assets = pack_file.pack, assets or PackAssets(pack_file)
    built, build = assets.assets(), build_job_name(assets)
    scored = score_assets(assets) if (pack_file.folder / GOLD_FILE).is_file() else []
    accepting = f"Build {pack.name}, and release it even if much of the live build's data has gone."
    jobs = [
        _job(build, built, f"Fetch, build, check and release {pack.name}."),
        _job(f"accept_loss_{assets.group}", built, accepting, {ACCEPT_LOSS_TAG: "true"}),
    ]
    schedules = _schedule(pack_file, build, pack.schedule, lambda: True)
    if scored:
        jobs.append(score := _job(f"score_{assets.group}", scored, f"Benchmark and sweep {pack.name}."))
        schedules += _schedule(pack_file, score.name, pack.benchmark.schedule, lambda: is_built(pack.name))
    sensors = [source_sensor(pack_file, f"{build}_on_change", build)] if watched_sources(pack) else []
    return dg.Definitions([*built, *scored], schedules, sensors, jobs, asset_checks=assets.checks())


def chosen_executor() -> dg.ExecutorDefinition:
    if broker_url():
        from sense_pipelines.cluster.executor import cluster_executor

        return cluster_executor
    # Steps hand over their results on disk, and a process for each would spend longer importing than most steps take.
    return dg.in_process_executor


def _job(
    name: str, assets: Sequence[dg.AssetsDefinition], description: str, tags: dict[str, str] | None = None
) -> UnresolvedAssetJobDefinition:
    return dg.define_asset_job(name, assets, description=description, tags=tags, executor_def=chosen_executor())


def _schedule(
    pack_file: PackFile, job: str, cron: str | None, is_due: Callable[[], bool]
) -> list[dg.ScheduleDefinition]:
    if not cron:
        return []
    try:
        schedule = dg.ScheduleDefinition(
            job_name=job,
            cron_schedule=cron,
            execution_timezone="UTC",
            should_execute=lambda context: is_due(),
            default_status=dg.DefaultScheduleStatus.RUNNING,
        )
    except dg.DagsterInvalidDefinitionError:
        raise SenseError(f"{pack_file.path}: schedule '{cron}' is not a cron line such as '0 2 * * *'.") from None
    return [schedule]
