"""The executor of a pack's jobs."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from sense_pipelines.defs.execution.cluster import broker_url
from sense_pipelines.defs.execution.supervision import supervised


class _Supervised(dg.Executor):
    def __init__(self, executor: dg.Executor) -> None:
        self._executor = executor

    def execute(self, plan_context: Any, execution_plan: Any) -> Iterator[dg.DagsterEvent]:
        return supervised(plan_context.run_id, self._executor.execute(plan_context, execution_plan))

    @property
    def retries(self) -> Any:
        return self._executor.retries

    @property
    def step_dependency_config(self) -> Any:
        return self._executor.step_dependency_config


@dg.executor(name="in_process", config_schema=dg.in_process_executor.config_schema.as_field())
def _in_process(context: dg.InitExecutorContext) -> dg.Executor:
    create = dg.in_process_executor.executor_creation_fn
    assert create
    return _Supervised(create(context))


def chosen_executor() -> dg.ExecutorDefinition:
    if broker_url():
        from sense_pipelines.defs.execution.cluster.executor import cluster_executor

        return cluster_executor
    # Steps hand over their results on disk, and a process for each would spend longer importing than most steps take.
    return _in_process
