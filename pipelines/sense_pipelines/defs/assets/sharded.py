"""A step's asset on a cluster: an op plans the shards, workers run one op for each, and a last op runs the step."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

from sense_pipelines.build.shards import Shards
from sense_pipelines.build.step import Sharding, Step
from sense_pipelines.defs.assets import metadata
from sense_pipelines.defs.assets.base import asset_options
from sense_pipelines.defs.packs.group import PackGroup
from sense_pipelines.defs.resources.privacy import materialized_step
from sense_pipelines.defs.resources.storage import StorageParam

_RETRY = dg.RetryPolicy(max_retries=3, delay=2, backoff=dg.Backoff.EXPONENTIAL)


def sharded_asset(group: PackGroup, step: Step, sharding: Sharding, deps: Sequence[dg.AssetKey]) -> dg.AssetsDefinition:
    """Its ops hand everything over on disk, as the assets do, so they need no I/O manager."""
    name = group.key(step.name).to_python_identifier()
    ins = {f"input_{number}": dg.AssetIn(dep, dagster_type=dg.Nothing) for number, dep in enumerate(deps)}

    @dg.op(name=f"{name}_plan", ins=dict.fromkeys(ins, dg.In(dg.Nothing)), out=dg.DynamicOut(dg.Nothing))
    def plan(context: dg.OpExecutionContext, sense_storage: StorageParam) -> Iterator[dg.DynamicOutput[None]]:
        with sense_storage.workspace(context, group) as work:
            count = Shards(step, work).plan()
        yield from (dg.DynamicOutput(None, str(number)) for number in range(count))

    @dg.op(name=f"{name}_shard", ins={"planned": dg.In(dg.Nothing)}, out=dg.Out(dg.Nothing), retry_policy=_RETRY)
    def shard(context: dg.OpExecutionContext, sense_storage: StorageParam) -> None:
        try:
            with sense_storage.workspace(context, group) as work:
                Shards(step, work).run(int(context.get_mapping_key() or 0))
        except dg.Failure as failure:  # An embedding server or a mount may be back in a moment.
            raise dg.Failure(failure.description, failure.metadata, allow_retries=True) from None

    @dg.op(name=f"{name}_gather", ins={"shards": dg.In(dg.Nothing)}, out=dg.Out(dg.Nothing))
    def gather(context: dg.OpExecutionContext, sense_storage: StorageParam) -> dg.Output[None]:
        with sense_storage.workspace(context, group) as work:
            shown = metadata.of_step(result := step.run(work), work)
            shown[sharding.count_label] = shown.get(sharding.count_label, 0) + Shards(step, work).item_count()
            output = materialized_step(context, result, shown)
        with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
            return dg.Output(None, metadata=output.metadata, data_version=output.data_version)

    def graph(**inputs: Any) -> Any:
        shards = plan.alias("plan")(**inputs).map(lambda planned: shard.alias(sharding.verb)(planned=planned))
        return gather.alias("gather")(shards=shards.collect())

    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):  # For `resource_defs`.
        options = asset_options(group, step.name, step.kind, step.description)
        asset: dg.AssetsDefinition = dg.graph_asset(ins=ins, **options)(graph)
    return asset
