"""A pack's assets as Dagster definitions, with their jobs, schedules and sensor."""

import dagster as dg

from sense_pipelines.defs.assets.scores import score_assets
from sense_pipelines.defs.execution.executors import chosen_executor
from sense_pipelines.defs.factory import ACCEPT_LOSS_TAG, PackAssets
from sense_pipelines.defs.packs.outline import BrokenPack
from sense_pipelines.defs.schedules import pack_schedule
from sense_pipelines.defs.sensors import source_sensors
from sense_runtime.pack.loading import PackFile

_BROKEN_GROUP = "BROKEN_PACKS"


def build_job_name(assets: PackAssets) -> str:
    return f"build_{assets.group}"


def pack_definitions(pack: PackFile | BrokenPack, assets: PackAssets | None = None) -> dg.Definitions:
    """They set no executor or resource of the code location, so they merge with any others."""
    assets = assets or PackAssets(pack)
    outline, built, build = assets.outline, assets.assets(), build_job_name(assets)
    scored, score = score_assets(assets) if outline.is_scored else [], f"score_{assets.group}"
    accepting = f"Build {outline.name}, and release it even if much of the live build's data has gone."
    wanted = [
        (build, built, f"Fetch, build, check and release {outline.name}.", None),
        (f"accept_loss_{assets.group}", built, accepting, {ACCEPT_LOSS_TAG: "true"}),
        (score, scored, f"Benchmark and sweep {outline.name}.", None),
    ]
    jobs = [
        dg.define_asset_job(name, own, description=assets.described(what), tags=tags, executor_def=chosen_executor())
        for name, own, what, tags in wanted
        if own
    ]
    schedules = [pack_schedule(pack, build, outline.schedule)] if outline.schedule else []
    if scored and outline.score_schedule:
        schedules.append(pack_schedule(pack, score, outline.score_schedule, needs_build=True))
    sensors = source_sensors(pack, f"{build}_on_change", build)
    # The lineage graph folds each group into a card, so only a group of its own makes the fault seen at a glance.
    faults = (
        [dg.AssetSpec(assets.key("pack_json"), description=pack.cause, group_name=_BROKEN_GROUP)]
        if isinstance(pack, BrokenPack)
        else []
    )
    return dg.Definitions([*built, *scored, *faults], schedules, sensors, jobs, asset_checks=assets.checks())
