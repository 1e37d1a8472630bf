"""The sensor that rebuilds a pack when the files of a live source change."""

from datetime import UTC, datetime, timedelta

import dagster as dg
from pydantic import BaseModel

from sense_pipelines.defs.packs.outline import BrokenPack
from sense_pipelines.defs.schedules import why_not_unattended
from sense_pipelines.maintenance.dagster_instance.dead_runs import end_dead_runs
from sense_pipelines.maintenance.dagster_instance.run_locks import has_run_lock
from sense_pipelines.sources.fetch.change_detection import source_stamp, watched_sources
from sense_runtime.pack.loading import PackFile
from sense_runtime.releases.pointers import live_pointer

_EVERY_SECONDS = 30
# A source that never comes to rest, such as a busy database, is built all the same after this many looks.
_LONGEST_WAIT = 20
# Of the same files, when runs are killed. It may be the files that kill them, by using up the memory.
_MOST_TRIES = 3
# Whether a run is dead cannot be told if another machine ran it, so such a run is waited for no longer than this.
_LONGEST_RUN = timedelta(hours=1)


class _Cursor(BaseModel):
    seen: dict[str, str] = {}
    tried: dict[str, str] = {}
    tries: int = 0
    waited: int = 0


def source_sensors(pack: PackFile | BrokenPack, name: str, job: str) -> list[dg.SensorDefinition]:
    """None for a pack with nothing to watch. A broken pack has one, whose every tick gives the cause."""
    if isinstance(pack, BrokenPack):
        description = pack.cause
    elif sources := watched_sources(pack.pack):
        purpose = f"Rebuilds {pack.pack.name} when the files of these sources change: {', '.join(sources)}."
        description = why_not_unattended(pack) or purpose
    else:
        return []

    @dg.sensor(
        name=name,
        job_name=job,
        description=description,
        minimum_interval_seconds=_EVERY_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if isinstance(pack, BrokenPack):
            return dg.SkipReason(pack.cause)
        if context.instance_ref:
            end_dead_runs(context.instance)
        if refusal := why_not_unattended(pack):
            return dg.SkipReason(refusal)
        return _look(context, pack, name)

    return [sensor]


def _look(context: dg.SensorEvaluationContext, pack_file: PackFile, sensor: str) -> dg.RunRequest | dg.SkipReason:
    if (live := live_pointer(pack_file.pack.name)) is None:
        return dg.SkipReason("The pack has no live build. The sensor starts with the first.")
    stamps = {source: source_stamp(source, pack_file) for source in watched_sources(pack_file.pack)}
    changed = ", ".join(source for source in stamps if stamps[source] != live.stamps.get(source))
    before = _Cursor.model_validate_json(context.cursor or "{}")
    if not changed:
        context.update_cursor(None)
        return dg.SkipReason("No file has changed since the last release.")
    last = context.instance.get_run_records(dg.RunsFilter(tags={"dagster/sensor_name": sensor}), limit=1)
    if any(map(_is_under_way, last)):
        return dg.SkipReason("The last run is still under way.")
    if is_again := stamps == before.tried:
        if before.tries >= _MOST_TRIES or not any(map(_was_cut_off, last)):
            return dg.SkipReason("The last run did not release these files. The next change starts another.")
    elif stamps != before.seen and before.waited < _LONGEST_WAIT:
        context.update_cursor(_Cursor(seen=stamps, waited=before.waited + 1).model_dump_json())
        return dg.SkipReason(f"Waiting for the files of {changed} to stop changing.")
    context.update_cursor(_Cursor(tried=stamps, tries=before.tries + 1 if is_again else 1).model_dump_json())
    return dg.RunRequest(tags={"sense/changed": changed})


def _is_under_way(record: dg.RunRecord) -> bool:
    run = record.dagster_run
    is_recent = datetime.now(UTC) - record.create_timestamp < _LONGEST_RUN
    return not run.is_finished and (is_recent or has_run_lock(run.run_id))


def _was_cut_off(record: dg.RunRecord) -> bool:
    """Neither failed by a step of its own, nor cancelled by a person."""
    run = record.dagster_run
    return run.status is dg.DagsterRunStatus.FAILURE and run.tags.get("dagster/failure_reason") != "STEP_FAILURE"
