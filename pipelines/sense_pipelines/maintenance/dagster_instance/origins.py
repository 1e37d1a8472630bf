"""Ties the runs of `sense build` to the code location of `sense ui`, without which Dagster cannot re-execute them."""

import dagster as dg

from sense_pipelines.dagster_internals import set_job_origin
from sense_pipelines.maintenance.dagster_instance.storage import CODE_LOCATION

COMMAND_LINE_CONFIG = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
"""The run config of `sense build`, which shows progress in its own way."""


def lacks_origin(run: dg.DagsterRun) -> bool:
    """Whether `sense build` of Sense 0.1 recorded it."""
    return run.remote_job_origin is None and run.job_name.startswith("build_") and run.run_config == COMMAND_LINE_CONFIG


def add_origin(instance: dg.DagsterInstance, run: dg.DagsterRun) -> None:
    """Give a run the origin that it lacks. An unfinished run is skipped, since its process writes the same record."""
    if run.is_finished and lacks_origin(run):
        set_job_origin(instance, run, CODE_LOCATION)
