"""A pack's jobs: build, build despite a loss of data, and score."""

from collections.abc import Sequence
from typing import Any

import dagster as dg

from sense_pipelines.defs.execution.executors import default_executor
from sense_pipelines.defs.packs.group import PackGroup
from sense_pipelines.defs.resources.storage import ACCEPT_LOSS_TAG


def pack_jobs(
    group: PackGroup, built: Sequence[dg.AssetsDefinition], scored: Sequence[dg.AssetsDefinition]
) -> list[Any]:
    pack = group.outline.name
    accept_loss = f"Build {pack}, and release it even if much of the live build's data has gone."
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
