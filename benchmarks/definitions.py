"""The benchmarks as Dagster assets on weekly schedules: `dagster dev -m benchmarks.definitions`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dagster as dg
from pydantic import Field

from benchmarks.harness import Run, Suite
from benchmarks.page import means
from benchmarks.registry import SUITES
from benchmarks.results import Results
from benchmarks.scale import report, runner
from benchmarks.scale.plots import plots
from benchmarks.speed import report as speed_report
from benchmarks.speed import runner as speed_runner
from sense_pipelines.maintenance.dagster_instance.reporting import dagster_name
from sense_pipelines.progress import LoggedProgress
from sense_runtime.evaluation.report import Chart, as_markdown
from sense_runtime.home import sense_home

GROUP = "public_suites"
SCALE = "scale"
# On different days, since timing needs the machine to itself.
_SCHEDULES = {GROUP: "0 3 * * 0", SCALE: "0 3 * * 6"}


class SuiteConfig(dg.Config):
    slice: bool = False


class ScaleConfig(SuiteConfig):
    sizes: list[int] = Field(default=list(runner.SIZES))
    parts: list[str] = Field(default=list(runner.PARTS))


class SpeedConfig(dg.Config):
    sites: int = speed_runner.SITES
    parts: list[str] = Field(default=list(speed_runner.PARTS))


def suite_asset(suite: Suite) -> dg.AssetsDefinition:
    @dg.asset(key=[GROUP, dagster_name(suite.name)], group_name=GROUP, description=suite.method, kinds={"parquet"})
    def _(context: dg.AssetExecutionContext, config: SuiteConfig) -> dg.MaterializeResult[Any]:
        results = Results.measure(suite, Run(LoggedProgress(context.log.info), config.slice))
        results.save(folder := _folder_of(context))
        scores = {
            f"{metric}: {system}": results.mean(system, metric, held_out=True) for system, metric in results.cells
        }
        shown = {
            "all cases": dg.MetadataValue.md(as_markdown(means(results))),
            "raw results": dg.MetadataValue.path(folder),
        }
        return dg.MaterializeResult(metadata=shown | ({} if config.slice else scores))

    return _


@dg.asset(key=[SCALE, "speed_and_memory"], group_name=SCALE, kinds={"parquet"})
def speed_and_memory(context: dg.AssetExecutionContext, config: ScaleConfig) -> dg.MaterializeResult[Any]:
    """Sense beside faiss, hnswlib, NumPy and LanceDB, at each size."""
    samples = list(runner.measure(Run(LoggedProgress(context.log.info), config.slice), config.sizes, config.parts))
    runner.save(samples, folder := _folder_of(context))
    images = []
    for name, svg in plots(samples).items():
        (folder / name).write_bytes(svg)
        images.append(f"![{name}]({Chart(name, name, svg).data_url})")
    shown = {
        "figures": dg.MetadataValue.md("\n\n".join(map(as_markdown, report.parts(samples)))),
        "plots": dg.MetadataValue.md("\n\n".join(images)),
        "raw results": dg.MetadataValue.path(folder),
    }
    return dg.MaterializeResult(metadata=shown)


@dg.asset(
    key=[SCALE, "tools_and_commands"],
    group_name=SCALE,
    kinds={"parquet"},
    check_specs=[dg.AssetCheckSpec("growth", asset=[SCALE, "tools_and_commands"])],
)
def tools_and_commands(context: dg.AssetExecutionContext, config: SpeedConfig) -> Iterator[dg.MaterializeResult[Any]]:
    """The time of every tool and command at two sizes. The check fails if one grows faster than its job."""
    timings = list(speed_runner.measure(LoggedProgress(context.log.info), config.sites, config.parts))
    speed_runner.save(timings, folder := _folder_of(context))
    shown = {
        "figures": dg.MetadataValue.md("\n\n".join(map(as_markdown, speed_report.parts(timings)))),
        "raw results": dg.MetadataValue.path(folder),
    }
    faults = speed_report.too_steep(timings)
    growth = dg.AssetCheckResult(check_name="growth", passed=not faults, description="; ".join(faults))
    yield dg.MaterializeResult(metadata=shown, check_results=[growth])


def _folder_of(context: dg.AssetExecutionContext) -> Path:
    """Not in the checkout: a schedule should leave the working tree alone."""
    return sense_home() / "benchmarks" / "results" / context.run.run_id


jobs = {group: dg.define_asset_job(group, dg.AssetSelection.groups(group)) for group in _SCHEDULES}

defs = dg.Definitions(
    assets=[*map(suite_asset, SUITES.values()), speed_and_memory, tools_and_commands],
    jobs=list(jobs.values()),
    schedules=[
        dg.ScheduleDefinition(job=jobs[group], cron_schedule=when, default_status=dg.DefaultScheduleStatus.RUNNING)
        for group, when in _SCHEDULES.items()
    ],
    # One at a time, since each suite takes every core.
    executor=dg.in_process_executor,
)
