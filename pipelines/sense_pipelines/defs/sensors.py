"""The sensor that rebuilds a pack when the files of a live source change."""

from datetime import UTC, datetime, timedelta

import dagster as dg
from pydantic import BaseModel

from sense_pipelines.defs.packs.group import BrokenPack, PackGroup
from sense_pipelines.defs.schedules import ownership_conflict
from sense_pipelines.maintenance.dagster_instance.dead_runs import end_dead_runs
from sense_pipelines.maintenance.dagster_instance.run_locks import has_run_lock
from sense_pipelines.sources.fetch.change_detection import source_stamp, watched_sources
from sense_runtime.pack.loading import PackFile
from sense_runtime.releases.pointers import live_pointer

_INTERVAL_SECONDS = 30
# A source that never stops changing, such as a busy database, is built anyway after this many ticks.
_MAX_DEBOUNCE_TICKS = 20
# A killed run is retried, but not for ever: the files themselves may make it run out of memory.
_MAX_ATTEMPTS = 3
# There is no telling whether another machine's run is dead, so it is waited for no longer than this.
_MAX_REMOTE_RUN_AGE = timedelta(hours=1)


class _Cursor(BaseModel):
    seen: dict[str, str] = {}
    tried: dict[str, str] = {}
    tries: int = 0
    waited: int = 0


def source_sensors(group: PackGroup) -> list[dg.SensorDefinition]:
    """The sensor that rebuilds on a change of files, if there are any to watch. A broken pack's reports the cause."""
    pack, name = group.pack, f"{group.build_job}_on_change"
    if isinstance(pack, BrokenPack):
        description = pack.cause
    elif sources := watched_sources(pack.pack):
        purpose = f"Rebuilds {pack.pack.name} when the files of these sources change: {', '.join(sources)}."
        description = ownership_conflict(pack) or purpose
    else:
        return []

    @dg.sensor(
        name=name,
        job_name=group.build_job,
        description=description,
        minimum_interval_seconds=_INTERVAL_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if isinstance(pack, BrokenPack):
            return dg.SkipReason(pack.cause)
        if context.instance_ref:
            end_dead_runs(context.instance)
        if conflict := ownership_conflict(pack):
            return dg.SkipReason(conflict)
        return _evaluate(context, pack, name)

    return [sensor]


def _evaluate(context: dg.SensorEvaluationContext, pack_file: PackFile, sensor: str) -> dg.RunRequest | dg.SkipReason:
    if (live := live_pointer(pack_file.pack.name)) is None:
        return dg.SkipReason("The pack has no live build. The sensor starts with the first.")
    stamps = {source: source_stamp(source, pack_file) for source in watched_sources(pack_file.pack)}
    changed = ", ".join(source for source in stamps if stamps[source] != live.stamps.get(source))
    before = _Cursor.model_validate_json(context.cursor or "{}")
    if not changed:
        context.update_cursor(None)
        return dg.SkipReason("No file has changed since the last release.")
    last = context.instance.get_run_records(dg.RunsFilter(tags={"dagster/sensor_name": sensor}), limit=1)
    if any(map(_is_running, last)):
        return dg.SkipReason("The last run is still under way.")
    if is_retry := stamps == before.tried:
        if before.tries >= _MAX_ATTEMPTS or not any(map(_was_killed, last)):
            return dg.SkipReason("The last run did not release these files. The next change starts another.")
    elif stamps != before.seen and before.waited < _MAX_DEBOUNCE_TICKS:
        context.update_cursor(_Cursor(seen=stamps, waited=before.waited + 1).model_dump_json())
        return dg.SkipReason(f"Waiting for the files of {changed} to stop changing.")
    context.update_cursor(_Cursor(tried=stamps, tries=before.tries + 1 if is_retry else 1).model_dump_json())
    return dg.RunRequest(tags={"sense/changed": changed})


def _is_running(record: dg.RunRecord) -> bool:
    run = record.dagster_run
    is_recent = datetime.now(UTC) - record.create_timestamp < _MAX_REMOTE_RUN_AGE
    return not run.is_finished and (is_recent or has_run_lock(run.run_id))


def _was_killed(record: dg.RunRecord) -> bool:
    """Whether it failed without any step failing."""
    run = record.dagster_run
    return run.status is dg.DagsterRunStatus.FAILURE and run.tags.get("dagster/failure_reason") != "STEP_FAILURE"
