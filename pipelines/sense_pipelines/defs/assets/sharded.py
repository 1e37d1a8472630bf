"""An asset whose work is shared out first: a plan, a step for each shard, and then the asset's usual step."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

import dagster as dg

from sense_pipelines.build.shards import Shards
from sense_pipelines.build.step import Step
from sense_pipelines.build.workspace import Workspace

_RETRY = dg.RetryPolicy(max_retries=3, delay=2, backoff=dg.Backoff.EXPONENTIAL)


def sharded_asset(
    key: dg.AssetKey,
    deps: Sequence[dg.AssetKey],
    group: str,
    kind: str,
    description: str | None,
    step: Step,
    run: Callable[[dg.OpExecutionContext, Workspace], dg.MaterializeResult[Any]],
    workspace: Callable[[dg.OpExecutionContext], AbstractContextManager[Workspace]],
) -> dg.AssetsDefinition:
    """Its steps hand over everything on disk, as assets do, so they need no I/O manager."""
    sharding = step.sharding
    assert sharding
    name = key.to_python_identifier()
    inputs = {f"input_{number}": dep for number, dep in enumerate(deps)}

    @dg.op(name=f"{name}_plan", ins=dict.fromkeys(inputs, dg.In(dg.Nothing)), out=dg.DynamicOut(dg.Nothing))
    def plan(context: dg.OpExecutionContext) -> Iterator[dg.DynamicOutput[None]]:
        with workspace(context) as work:
            shards = Shards(step, work).plan()
        yield from (dg.DynamicOutput(None, str(number)) for number in range(shards))

    @dg.op(name=f"{name}_shard", ins={"planned": dg.In(dg.Nothing)}, out=dg.Out(dg.Nothing), retry_policy=_RETRY)
    def shard(context: dg.OpExecutionContext) -> None:
        try:
            with workspace(context) as work:
                Shards(step, work).run(int(context.get_mapping_key() or 0))
        except dg.Failure as failure:  # An embedding server or a mount may be back in a moment.
            raise dg.Failure(failure.description, failure.metadata, allow_retries=True) from None

    @dg.op(name=f"{name}_gather", ins={"shards": dg.In(dg.Nothing)}, out=dg.Out(dg.Nothing))
    def gather(context: dg.OpExecutionContext) -> dg.Output[None]:
        with workspace(context) as work:
            result = run(context, work)
            shown: dict[str, Any] = dict(result.metadata or {})
            shown[sharding.count_label] = shown.get(sharding.count_label, 0) + Shards(step, work).item_count()
        with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
            return dg.Output(None, metadata=shown, data_version=result.data_version)

    @dg.graph_asset(
        key=key,
        ins={name: dg.AssetIn(dep, dagster_type=dg.Nothing) for name, dep in inputs.items()},
        group_name=group,
        kinds={kind},
        description=description,
    )
    def _(**made: Any) -> Any:
        shards = plan.alias("plan")(**made).map(lambda planned: shard.alias(sharding.verb)(planned=planned))
        return gather.alias("gather")(shards=shards.collect())

    return _
