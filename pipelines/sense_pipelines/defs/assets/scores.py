"""The `benchmark` and `sweep` assets. Their scores are numeric metadata, which the UI plots over time."""

from typing import Any

import dagster as dg

from sense_pipelines.build.benchmarking import bench_pack, results_folder, sweep_pack
from sense_pipelines.build.workspace import Workspace
from sense_pipelines.defs.assets import metadata
from sense_pipelines.defs.factory import PackAssets
from sense_pipelines.maintenance.dagster_instance.reporting import RELEASE
from sense_runtime.evaluation.bench import Bench
from sense_runtime.evaluation.report import as_markdown
from sense_runtime.evaluation.sweep import Sweep


def score_assets(assets: PackAssets) -> list[dg.AssetsDefinition]:
    return [
        assets.asset("benchmark", [RELEASE], "parquet", _benchmark),
        assets.asset("sweep", [RELEASE], "parquet", _sweep),
    ]


def _benchmark(work: Workspace) -> dg.MaterializeResult[Any]:
    """The live build's scores on its gold questions, beside the baselines' at the same budget."""
    settings = work.pack.benchmark
    bench = bench_pack(work.pack_file, settings.set, settings.budget, work.progress)
    ours, *others = bench.summary.systems
    scores = {
        "evidence recall": ours.recall.mean,
        "lead over the best baseline": bench.summary.lead.mean,
        **({"routing accuracy": ours.routing.mean} if ours.routing else {}),
        "tokens": ours.tokens.mean,
        "median ms": ours.median_ms,
        **{f"evidence recall: {other.system}": other.recall.mean for other in others},
    }
    shown = _saved("bench", bench, scores) | {"build": bench.build}
    shown = {"evidence recall": shown["evidence recall"]} | metadata.misses(bench) | shown  # The misses come second.
    return dg.MaterializeResult(metadata=shown)


def _sweep(work: Workspace) -> dg.MaterializeResult[Any]:
    """How far each system's recall moves with chunk size and top-k, on builds that are never released."""
    settings = work.pack.benchmark
    sweep = sweep_pack(work.pack_file, settings.set, settings.budget, work.progress)
    scores = {f"spread: {system}": sweep.spread(system) for system in sweep.recall}
    return dg.MaterializeResult(metadata=_saved("sweep", sweep, scores))


def _saved(kind: str, results: Bench | Sweep, scores: dict[str, float]) -> dict[str, Any]:
    results.save(folder := results_folder(results.pack, kind))
    return {name: round(value, 4) for name, value in scores.items()} | {
        "summary": dg.MetadataValue.md("\n\n".join(map(as_markdown, results.report.overview()))),
        "report": dg.MetadataValue.path(folder / "report.html"),
    }
