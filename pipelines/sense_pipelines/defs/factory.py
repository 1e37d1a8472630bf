"""Assembles the Dagster definitions of one pack, and defines its jobs."""

from collections.abc import Sequence
from typing import Any

import dagster as dg

from sense_pipelines.defs.assets.build import build_assets
from sense_pipelines.defs.assets.scores import score_assets
from sense_pipelines.defs.checks import asset_checks
from sense_pipelines.defs.execution.executors import default_executor
from sense_pipelines.defs.packs.group import BrokenPack, PackGroup, Upstream
from sense_pipelines.defs.resources.storage import ACCEPT_LOSS_TAG
from sense_pipelines.defs.schedules import pack_schedules
from sense_pipelines.defs.sensors import source_sensors
from sense_pipelines.progress import Progress
from sense_runtime.pack.loading import PackFile

_BROKEN_GROUP = "BROKEN_PACKS"


def pack_definitions(
    pack: PackFile | BrokenPack,
    progress: Progress | None = None,
    *,
    prefix: str = "",
    upstream: Upstream | None = None,
    for_one_run: bool = False,
) -> dg.Definitions:
    """One pack's Dagster definitions. They set no global executor or resource, so they merge with any others."""
    group = PackGroup(pack, prefix, progress, upstream, for_one_run=for_one_run)
    schedules = pack_schedules(group)  # First, since it names a mistake in a cron line.
    built, scored = build_assets(group), score_assets(group)
    # The lineage graph folds each group into a card, so only a group of its own makes a broken pack stand out.
    broken = (
        [dg.AssetSpec(group.key("pack_json"), description=pack.cause, group_name=_BROKEN_GROUP)]
        if isinstance(pack, BrokenPack)
        else []
    )
    return dg.Definitions(
        assets=[*built, *scored, *broken],
        asset_checks=asset_checks(group),
        jobs=_jobs(group, built, scored),
        schedules=schedules,
        sensors=source_sensors(group),
    )


def _jobs(group: PackGroup, built: Sequence[dg.AssetsDefinition], scored: Sequence[dg.AssetsDefinition]) -> list[Any]:
    """The pack's jobs: one to build, one to build despite a loss of data, and one to score."""
    pack = group.outline.name
    accept_loss = f"Build {pack}, and release it even if much of the live build's data has gone or has shifted."
    jobs = [
        (group.build_job, built, f"Fetch, build, check and release {pack}.", None),
        (f"accept_loss_{group.name}", built, accept_loss, {ACCEPT_LOSS_TAG: "true"}),
        (group.score_job, scored, f"Benchmark and sweep {pack}.", None),
    ]
    return [
        dg.define_asset_job(name, assets, description=group.describe(text), tags=tags, executor_def=default_executor())
        for name, assets, text, tags in jobs
        if assets
    ]
