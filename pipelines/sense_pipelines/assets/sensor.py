"""The sensor that rebuilds a pack when the files of a live source change."""

from datetime import UTC, datetime, timedelta

import dagster as dg
from pydantic import BaseModel

from sense_pipelines.fetch.stamps import source_stamp, watched_sources
from sense_runtime.artifacts.releases import live_pointer
from sense_runtime.pack.loading import PackFile

_EVERY_SECONDS = 30
# A source that never comes to rest, such as a busy database, is built all the same after this many looks.
_LONGEST_WAIT = 20
# A run whose process was killed stays 'started' for ever, so none is waited for longer than this.
_LONGEST_RUN = timedelta(hours=1)
_UNDER_WAY = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
]


class _Cursor(BaseModel):
    seen: dict[str, str] = {}
    tried: dict[str, str] = {}
    waited: int = 0


def source_sensor(pack_file: PackFile, name: str, job: str) -> dg.SensorDefinition:
    sources = watched_sources(pack_file.pack)

    @dg.sensor(
        name=name,
        job_name=job,
        description=f"Rebuilds {pack_file.pack.name} when the files of these sources change: {', '.join(sources)}.",
        minimum_interval_seconds=_EVERY_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def _(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if (live := live_pointer(pack_file.pack.name)) is None:
            return dg.SkipReason("The pack has no live build. The sensor starts with the first.")
        stamps = {source: source_stamp(source, pack_file) for source in sources}
        changed = ", ".join(source for source in sources if stamps[source] != live.stamps.get(source))
        before = _Cursor.model_validate_json(context.cursor or "{}")
        if not changed:
            context.update_cursor(None)
            return dg.SkipReason("No file has changed since the last release.")
        if _is_running(context.instance, name):
            return dg.SkipReason("The last run is still under way.")
        if stamps == before.tried:
            return dg.SkipReason("The last run did not release these files. The next change starts another.")
        if stamps != before.seen and before.waited < _LONGEST_WAIT:
            context.update_cursor(_Cursor(seen=stamps, waited=before.waited + 1).model_dump_json())
            return dg.SkipReason(f"Waiting for the files of {changed} to stop changing.")
        context.update_cursor(_Cursor(tried=stamps).model_dump_json())
        return dg.RunRequest(tags={"sense/changed": changed})

    return _


def _is_running(instance: dg.DagsterInstance, sensor: str) -> bool:
    since = datetime.now(UTC) - _LONGEST_RUN
    runs = dg.RunsFilter(tags={"dagster/sensor_name": sensor}, statuses=_UNDER_WAY, created_after=since)
    return instance.get_runs_count(runs) > 0
