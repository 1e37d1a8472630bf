"""Ties the runs of `sense build` to the code location of `sense ui`, without which Dagster cannot re-execute them."""

import dagster as dg
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteJobOrigin, RemoteRepositoryOrigin
from dagster_shared.record import copy

from sense_pipelines.instance.home import CODE_LOCATION

COMMAND_LINE_CONFIG = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
"""The run config of `sense build`, which shows progress in its own way."""


def is_from_command_line(run: dg.DagsterRun) -> bool:
    return run.remote_job_origin is None and run.job_name.startswith("build_") and run.run_config == COMMAND_LINE_CONFIG


def link_to_ui(instance: dg.DagsterInstance, run_id: str) -> None:
    """Leaves an unfinished run alone, since its process writes the same record."""
    run = instance.get_run_by_id(run_id)
    if run and run.is_finished and is_from_command_line(run):
        repository = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin(CODE_LOCATION), "__repository__")
        # A run in process records the whole job as an empty selection, which a re-execution would take at its word.
        whole = copy(run, asset_selection=None)
        instance.run_storage.replace_job_origin(whole, RemoteJobOrigin(repository, run.job_name))
