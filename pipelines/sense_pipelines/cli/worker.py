"""`sense worker`: run builds' steps as a Celery worker."""

import gc

import click

from sense_pipelines.defs.execution.cluster import BROKER_VARIABLE, broker_url
from sense_runtime.errors import SenseError


@click.command(context_settings={"show_default": True})
@click.option(
    "--steps",
    type=click.IntRange(1),
    default=1,
    help="Steps to run at once. A single step already embeds on every core.",
)
def worker(steps: int) -> None:
    """Run the steps of builds that are sent to SENSE_BROKER."""
    if not broker_url():
        raise SenseError(f"Set {BROKER_VARIABLE} to the URL of a Valkey or Redis server, such as redis://HOST:6379/0.")
    from sense_pipelines.defs.execution.cluster.executor import run_worker
    from sense_pipelines.maintenance.dagster_instance.storage import open_instance

    # Each step is forked from this process, so it inherits these imports, and the garbage collector skips them.
    with open_instance() as instance:
        instance.get_runs(limit=1)
    gc.freeze()
    run_worker(steps, lambda: click.echo("The worker is ready."))
