"""The suites as Dagster assets on a weekly schedule: `dagster dev -m benchmarks.definitions`."""

from typing import Any

import dagster as dg

from benchmarks.harness import Run, Suite
from benchmarks.page import means
from benchmarks.registry import SUITES
from benchmarks.results import Results
from sense_pipelines.assets.factory import dagster_name
from sense_pipelines.progress import LoggedProgress
from sense_runtime.evaluation.report import as_markdown
from sense_runtime.home import sense_home

GROUP = "public_suites"


class SuiteConfig(dg.Config):
    slice: bool = False


def suite_asset(suite: Suite) -> dg.AssetsDefinition:
    @dg.asset(key=[GROUP, dagster_name(suite.name)], group_name=GROUP, description=suite.method, kinds={"parquet"})
    def _(context: dg.AssetExecutionContext, config: SuiteConfig) -> dg.MaterializeResult[Any]:
        results = Results.measure(suite, Run(LoggedProgress(context.log.info), config.slice))
        # Not into the checkout: a schedule should leave the working tree alone.
        results.save(folder := sense_home() / "benchmarks" / "results" / context.run.run_id)
        scores = {
            f"{metric}: {system}": results.mean(system, metric, held_out=True) for system, metric in results.cells
        }
        shown = {
            "all cases": dg.MetadataValue.md(as_markdown(means(results))),
            "raw results": dg.MetadataValue.path(folder),
        }
        return dg.MaterializeResult(metadata=shown | ({} if config.slice else scores))

    return _


job = dg.define_asset_job(GROUP, dg.AssetSelection.groups(GROUP))

defs = dg.Definitions(
    assets=[suite_asset(suite) for suite in SUITES.values()],
    jobs=[job],
    schedules=[
        dg.ScheduleDefinition(job=job, cron_schedule="0 3 * * 0", default_status=dg.DefaultScheduleStatus.RUNNING)
    ],
    # One at a time, since each suite takes every core.
    executor=dg.in_process_executor,
)
