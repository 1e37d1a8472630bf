"""Chooses the executor of a pack's jobs: Dagster's in-process one, or Celery if `SENSE_BROKER` is set."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from sense_pipelines.dagster_internals import without_stack_trace
from sense_pipelines.defs.execution.cluster import broker_url
from sense_pipelines.maintenance.dagster_instance.run_locks import hold_run_lock


def supervised(run_id: str, events: Iterator[dg.DagsterEvent]) -> Iterator[dg.DagsterEvent]:
    """Hold the run's lock while its steps execute, so that the run can be ended if its process is killed."""
    with hold_run_lock(run_id):
        # Dagster repeats a step's error in the run's last event, where the UI opens. The full error is already stored.
        yield from map(without_stack_trace, events)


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


def default_executor() -> dg.ExecutorDefinition:
    if broker_url():
        from sense_pipelines.defs.execution.cluster.executor import cluster_executor

        return cluster_executor
    # Steps hand over their results on disk, and a process for each would spend longer importing than most steps take.
    return _in_process
