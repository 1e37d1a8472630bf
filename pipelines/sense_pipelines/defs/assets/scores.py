"""The `benchmark` and `sweep` assets. Their scores are numeric metadata, which the UI plots over time."""

from typing import TYPE_CHECKING, Any

import dagster as dg

from sense_pipelines.defs.assets import metadata
from sense_pipelines.defs.assets.base import Materialized, pack_asset
from sense_pipelines.defs.packs.group import PackGroup
from sense_pipelines.defs.resources.privacy import materialized
from sense_pipelines.defs.resources.storage import StorageParam
from sense_pipelines.maintenance.dagster_instance.reporting import RELEASE

if TYPE_CHECKING:
    from sense_runtime.evaluation.bench import Bench
    from sense_runtime.evaluation.sweep import Sweep


def score_assets(group: PackGroup) -> list[dg.AssetsDefinition]:
    """The `benchmark` and `sweep` assets, or no assets for a pack without a gold.json."""

    @pack_asset(group, "benchmark", [group.key(RELEASE)], "parquet")
    def benchmark(context: dg.AssetExecutionContext, sense_storage: StorageParam) -> Materialized:
        """The live build's scores on its gold questions, beside the baselines' at the same budget."""
        from sense_pipelines.build.benchmarking import bench_pack

        with sense_storage.workspace(context, group) as work:
            results = bench_pack(work.pack_file, work.pack.benchmark.set, work.pack.benchmark.budget, work.progress)
            return materialized(context, _benchmark_metadata(results))

    @pack_asset(group, "sweep", [group.key(RELEASE)], "parquet")
    def sweep(context: dg.AssetExecutionContext, sense_storage: StorageParam) -> Materialized:
        """How far each system's recall moves with chunk size and top-k, on builds that are never released."""
        from sense_pipelines.build.benchmarking import sweep_pack

        with sense_storage.workspace(context, group) as work:
            results = sweep_pack(work.pack_file, work.pack.benchmark.set, work.pack.benchmark.budget, work.progress)
            spreads = {f"spread: {system}": results.spread(system) for system in results.recall}
            return materialized(context, _save("sweep", results, spreads))

    return [benchmark, sweep] if group.outline.is_scored else []


def _benchmark_metadata(bench: "Bench") -> dict[str, Any]:
    ours, *others = bench.summary.systems
    scores = {
        "evidence recall": ours.recall.mean,
        "lead over the best baseline": bench.summary.lead.mean,
        **({"routing accuracy": ours.routing.mean} if ours.routing else {}),
        "wrong answers": bench.summary.wrong_answers,
        "false refusals": bench.summary.false_refusals,
        "tokens": ours.tokens.mean,
        "median ms": ours.median_ms,
        **{f"evidence recall: {other.system}": other.recall.mean for other in others},
    }
    shown = _save("bench", bench, scores) | {"build": bench.build}
    return {"evidence recall": shown["evidence recall"]} | metadata.misses(bench) | shown  # The misses come second.


def _save(kind: str, results: "Bench | Sweep", scores: dict[str, float]) -> dict[str, Any]:
    from sense_pipelines.build.benchmarking import results_folder
    from sense_runtime.evaluation.report import as_markdown

    results.save(folder := results_folder(results.pack, kind))
    return {name: round(value, 4) for name, value in scores.items()} | {
        "summary": dg.MetadataValue.md("\n\n".join(map(as_markdown, results.report.overview()))),
        "report": dg.MetadataValue.path(folder / "report.html"),
    }
