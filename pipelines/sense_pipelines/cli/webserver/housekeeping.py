"""Periodic tasks that keep Dagster's records accurate while the UI runs."""

import time
from datetime import UTC, datetime

import dagster as dg

from sense_pipelines.maintenance.dagster_instance.origins import add_origin
from sense_pipelines.maintenance.dagster_instance.reporting import show_live_build
from sense_pipelines.maintenance.dagster_instance.retention import prune_runs
from sense_runtime.releases.pointers import built_packs, live_pointer

_PRUNE_EVERY_SECONDS = 24 * 3600
# A history that is not Sense's own may have millions.
_LATEST_RUNS = 2000


class Housekeeping:
    """Each method is one task, cheap enough to run every few seconds."""

    def __init__(self, instance: dg.DagsterInstance) -> None:
        self._instance = instance
        self._origins_added: datetime | None = None
        self._live: dict[str, str] = {}
        self._pruned = time.monotonic()

    def add_origins(self) -> None:
        now = datetime.now(UTC)
        for run in self._instance.get_runs(dg.RunsFilter(updated_after=self._origins_added), limit=_LATEST_RUNS):
            add_origin(self._instance, run)
        self._origins_added = now

    def show_live_builds(self) -> None:
        """Report changed live builds to Dagster. It waits while a run is going, since a run reports its own."""
        live = {name: pointer.build for name in built_packs() if (pointer := live_pointer(name))}
        moved = [name for name in live if live[name] != self._live.get(name)]
        if moved and not self._instance.get_runs_count(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED])):
            self._live = live
            for name in moved:
                show_live_build(self._instance, name)

    def prune(self) -> None:
        """Prune old runs now and then, since no `gc` follows the runs of a schedule that always fails."""
        if time.monotonic() - self._pruned > _PRUNE_EVERY_SECONDS:
            self._pruned = time.monotonic()
            prune_runs()
