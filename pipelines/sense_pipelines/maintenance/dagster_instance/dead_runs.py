"""Marks as failed the runs whose process is gone. Dagster would count them as running for ever, and ten fill its queue.

Dagster's run monitoring cannot do this: its default launcher has no health check, and `sense build` has no daemon.
"""

import time
from pathlib import Path

import dagster as dg
import psutil
from filelock import FileLock

from sense_pipelines.maintenance.dagster_instance import run_locks
from sense_pipelines.maintenance.dagster_instance.origins import lacks_origin
from sense_pipelines.maintenance.dagster_instance.storage import CODE_LOCATION, event_log, is_in_managed_history
from sense_runtime.home import make_folder, sense_home

_Status = dg.DagsterRunStatus
# A queued run has no process yet, and starts when a daemon next runs.
_WITH_A_PROCESS = [_Status.NOT_STARTED, _Status.STARTING, _Status.STARTED, _Status.CANCELING]
_JOB_PREFIXES = ("build_", "accept_loss_", "score_")
# A process takes its run lock just after the run starts. To start, it has as long as Dagster's run monitoring allows.
_LOCKING_SECONDS = 5
_STARTING_SECONDS = 180
# A process's start is counted from the boot, so it moves when the clock is set.
_CLOCK_SLACK_SECONDS = 60
_MESSAGE = "The run's process is gone: it was killed, its terminal was closed, or the machine restarted."


def end_dead_runs(instance: dg.DagsterInstance) -> None:
    """Only runs of Sense's jobs are ended, and only where this machine can tell that they are dead."""
    with FileLock(make_folder(sense_home()) / "dead_runs.lock"):
        for record in instance.get_run_records(dg.RunsFilter(statuses=_WITH_A_PROCESS)):
            if _is_dead(instance, record):
                _end(instance, record.dagster_run.run_id)
        for run in run_locks.orphaned_runs():
            if (ended := instance.get_run_by_id(run)) and ended.is_finished:
                run_locks.clean_up_run(run)


def _end(instance: dg.DagsterInstance, run_id: str) -> None:
    run = instance.get_run_by_id(run_id)
    if run and not run.is_finished:  # It may have finished, and its process left, since it was listed.
        report = instance.report_run_canceled if run.status is _Status.CANCELING else instance.report_run_failed
        report(run, _MESSAGE)
    run_locks.clean_up_run(run_id)


def _is_dead(instance: dg.DagsterInstance, record: dg.RunRecord) -> bool:
    run = record.dagster_run
    if run_locks.has_run_lock(run.run_id):
        return run_locks.is_orphaned(run.run_id)
    # It was killed as it started, or Sense 0.1 ran it. A SQLite history is local to one machine, so the pid tells.
    if not (_is_sense_run(run) and event_log(Path(instance.root_directory), run.run_id).is_file()):
        return False
    events = instance.all_logs(run.run_id)
    last_seen = max([record.update_timestamp.timestamp(), *(event.timestamp for event in events)])
    grace_period = _STARTING_SECONDS if run.status in (_Status.NOT_STARTED, _Status.STARTING) else _LOCKING_SECONDS
    return time.time() - last_seen > grace_period and not any(map(_is_from_live_process, events))


def _is_sense_run(run: dg.DagsterRun) -> bool:
    return (
        is_in_managed_history(run.run_id)
        or lacks_origin(run)
        or (run.remote_job_origin is not None and run.remote_job_origin.location_name == CODE_LOCATION)
        or (run.job_name.startswith(_JOB_PREFIXES) and bool(run_locks.packs_of_run(run.run_id)))
    )


def _is_from_live_process(entry: dg.EventLogEntry) -> bool:
    """Whether the event names the run's process, and that very process is alive, not a later one with its pid."""
    if (event := entry.dagster_event) is None:
        return False
    if event.event_type is dg.DagsterEventType.RUN_START:
        pid = event.pid
    elif event.is_engine_event and not event.step_key and "pid" in event.engine_event_data.metadata:
        pid = int(str(event.engine_event_data.metadata["pid"].value))
    else:
        return False
    try:
        process = psutil.Process(pid or -1)
        is_old_enough = process.create_time() <= entry.timestamp + _CLOCK_SLACK_SECONDS
        return bool(is_old_enough and process.status() != psutil.STATUS_ZOMBIE)
    except (psutil.NoSuchProcess, ValueError):
        return False
    except psutil.AccessDenied:
        return True
