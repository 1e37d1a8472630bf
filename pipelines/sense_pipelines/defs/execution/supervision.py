"""What both of Sense's executors do around a run's steps."""

from collections.abc import Iterator

import dagster as dg
from dagster_shared.error import SerializableErrorInfo

from sense_pipelines.maintenance.dagster_instance.run_locks import hold_run_lock


def supervised(run: str, events: Iterator[dg.DagsterEvent]) -> Iterator[dg.DagsterEvent]:
    """Claims the run, so that it can be ended if its process is killed, and has a failed run end with its cause."""
    with hold_run_lock(run):
        yield from map(_without_stack, events)


def _without_stack(event: dg.DagsterEvent) -> dg.DagsterEvent:
    """Dagster repeats this error in the run's last event, at which the UI opens. The step's own is already stored."""
    if not (event.is_step_failure and (explained := event.step_failure_data.user_failure_data)):
        return event
    cause = SerializableErrorInfo(message=str(explained.description), stack=[], cls_name=None)
    return event._replace(event_specific_data=event.step_failure_data._replace(error=cause))
