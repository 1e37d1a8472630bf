"""Deletes old runs from the Dagster history that Sense manages, and redacts the runs whose builds were removed.

A run's events quote the pack's data, in sample rows and in error messages, and that data must not outlive its build.
A redacted run keeps what ran, when, and how it ended. A pack's last failed run is not redacted until the next release,
so that its error can still be read.

It works on Dagster's SQLite files, because Dagster's own deletion leaves each asset's last event, every check's result
and the freed pages behind, and cannot redact a run.
"""

import json
import math
import shutil
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from sense_pipelines.build.workspace import CANDIDATE
from sense_pipelines.maintenance.dagster_instance.redaction import redacted, without_changes
from sense_pipelines.maintenance.dagster_instance.reporting import dagster_name
from sense_pipelines.maintenance.dagster_instance.storage import event_log, managed_home, open_instance
from sense_runtime.errors import SenseError
from sense_runtime.home import pack_home, sense_home
from sense_runtime.releases.pointers import pointer_path, stored_packs

RUNS_KEPT = 100
"""How many runs of each job are kept. As many ticks of each outcome are kept for each schedule and sensor."""

_KEEP_NO_FAILURE = math.inf
"""A cutoff time that every failure is before."""
_BUSY_SECONDS = 30
_FINISHED = ("SUCCESS", "FAILURE", "CANCELED")
_INDEX = "index"
_NO_RUN_ID = ""
"""The run id of an event that was reported outside any run, such as a rollback."""
_ASSET_EVENTS = """
    SELECT run_id, asset_key, CASE WHEN dagster_event_type = 'ASSET_MATERIALIZATION' THEN (
        SELECT json_extract(value, '$.entry_data.text')
        FROM json_each(event, '$.dagster_event.event_specific_data.materialization.metadata_entries')
        WHERE json_extract(value, '$.label') = 'build'
    ) END
    FROM event_logs WHERE asset_key IS NOT NULL
"""


@dataclass(frozen=True)
class _Run:
    id: str
    job: str
    is_finished: bool
    started: float


def failures_folder(pack: str) -> Path:
    """Holds the full error messages of runs that are recorded in a history which Sense cannot clean."""
    return pack_home(pack) / "work" / "failures"


def prune_runs(purged: Collection[str] = ()) -> None:
    """Delete old runs, and redact those whose builds are gone. A `purged` pack loses even its last error message."""
    failure_cutoffs = {pack: _KEEP_NO_FAILURE if pack in purged else _release_time(pack) for pack in stored_packs()}
    for pack, cutoff in failure_cutoffs.items():
        _prune_failures(pack, cutoff)
    if not (_runs_file().is_file() and _events_file(_INDEX).is_file()):
        return
    with FileLock(sense_home() / "retention.lock"):
        if not all(run.is_finished for run in _runs()):
            _end_dead_runs()
        # Listed first, since a run is recorded before it has files: a run that starts now is not taken for deleted.
        logged = [file.name.removesuffix(".db") for file in _events_file(_INDEX).parent.glob("*.db")]
        outputs = list(managed_home().glob("storage/*"))
        _remove_old_runs()
        recorded, unredacted = _prune_index(failure_cutoffs)
        for run in {*logged} - {*unredacted, _INDEX}:
            _prune_events(run, recorded)
        for folder in outputs:  # What each run printed, and the logs of ticks.
            if folder.name not in unredacted:
                shutil.rmtree(folder, ignore_errors=True)
        _prune_ticks()
        for pack in purged:
            _remove_changes(pack, unredacted)


def _prune_failures(pack: str, cutoff: float) -> None:
    """Delete the error messages in `failures_folder`, except the last failed run's if they are newer than `cutoff`."""
    by_age = sorted(((run.stat().st_mtime, run) for run in failures_folder(pack).glob("*")), reverse=True)
    for number, (written, run) in enumerate(by_age):
        if number > 0 or written < cutoff:
            shutil.rmtree(run, ignore_errors=True)


def _end_dead_runs() -> None:
    from sense_pipelines.maintenance.dagster_instance.dead_runs import end_dead_runs

    with open_instance(managed_home()) as instance:
        end_dead_runs(instance)


def _runs() -> list[_Run]:
    """Every recorded run, the latest first."""
    with _connect(_runs_file()) as database:
        rows = database.execute("SELECT run_id, pipeline_name, status, start_time FROM runs ORDER BY id DESC")
        return [_Run(run, job, status in _FINISHED, started or 0) for run, job, status, started in rows]


def _remove_old_runs() -> None:
    seen, old = Counter[str](), []
    for run in _runs():
        seen[run.job] += 1
        if run.is_finished and seen[run.job] > RUNS_KEPT:
            old.append((run.id,))
    with _rewriting(_runs_file()) as database:
        used = _snapshots_in_use(database)
        database.executemany("DELETE FROM run_tags WHERE run_id = ?", old)
        database.executemany("DELETE FROM runs WHERE run_id = ?", old)
        # A snapshot is stored before its run is, so one that no run has yet may be about to be used.
        database.executemany("DELETE FROM snapshots WHERE snapshot_id = ?", used - _snapshots_in_use(database))
        database.execute("UPDATE daemon_heartbeats SET body = redacted(body)")


def _snapshots_in_use(database: sqlite3.Connection) -> set[tuple[str]]:
    plans = "SELECT json_extract(run_body, '$.execution_plan_snapshot_id') FROM runs"
    return set(database.execute(f"SELECT snapshot_id FROM runs UNION {plans}"))


def _prune_index(failure_cutoffs: Mapping[str, float]) -> tuple[set[str], set[str]]:
    """Prune Dagster's cross-run event index. Returns all recorded runs, and those that stay unredacted."""
    with _rewriting(_events_file(_INDEX)) as index:
        runs = _runs()  # While nothing can be added to the index, so that every run in it is known.
        recorded = {_NO_RUN_ID, *(run.id for run in runs)}
        unredacted = _unredacted_runs(runs, index, failure_cutoffs)
        index.create_function("is_recorded", 1, recorded.__contains__)
        index.create_function("is_unredacted", 1, unredacted.__contains__)
        for statement in (
            "DELETE FROM event_logs WHERE NOT is_recorded(run_id)",
            "DELETE FROM asset_check_executions WHERE NOT is_recorded(run_id)",
            "DELETE FROM asset_event_tags WHERE event_id NOT IN (SELECT id FROM event_logs)",
            "UPDATE event_logs SET event = redacted(event) WHERE NOT is_unredacted(run_id)",
            """UPDATE asset_check_executions SET evaluation_event = redacted(evaluation_event)
               WHERE NOT is_unredacted(run_id)""",
            """UPDATE asset_keys SET last_materialization = redacted(last_materialization)
               WHERE NOT is_unredacted(json_extract(last_materialization, '$.event_log_entry.run_id'))""",
        ):
            index.execute(statement)
    return recorded, unredacted


def _unredacted_runs(
    runs: Collection[_Run], index: sqlite3.Connection, failure_cutoffs: Mapping[str, float]
) -> set[str]:
    """The ids of the runs that may still quote data. `runs` come latest first.

    Those are unfinished runs, runs whose builds are all on disk, and a pack's last run if it made no build and began
    after the pack's cutoff.
    """
    builds = _builds_by_run(index)
    on_disk = {folder.name for folder in sense_home().glob("packs/*/builds/*")}
    cutoffs = {dagster_name(pack): time for pack, time in failure_cutoffs.items()}

    def may_quote(run: _Run, pack: str) -> bool:
        made = builds[run.id][pack]
        return made <= on_disk if made else run.started >= cutoffs.get(pack, _KEEP_NO_FAILURE)

    unredacted = {run.id for run in runs if not run.is_finished}
    for run in runs:
        if run.is_finished and (packs := builds[run.id]):
            if all(may_quote(run, pack) for pack in packs):
                unredacted.add(run.id)
            cutoffs |= dict.fromkeys(packs, _KEEP_NO_FAILURE)  # Their other runs are earlier, so none is the last.
    return unredacted


def _builds_by_run(index: sqlite3.Connection) -> dict[str, dict[str, set[str]]]:
    """For each run, the packs that it worked on, each with the ids of the builds that it made."""
    builds: dict[str, dict[str, set[str]]] = defaultdict(dict)
    for run_id, asset_key, build in index.execute(_ASSET_EVENTS):
        made = builds[run_id].setdefault(json.loads(asset_key)[0], set())
        if build is not None:
            made.add(build)
    return builds


def _release_time(pack: str) -> float:
    return pointer.stat().st_mtime if (pointer := pointer_path(pack)).is_file() else 0


def _prune_events(run: str, recorded: Collection[str]) -> None:
    """Redact the run's own event log, or delete it if the run is no longer recorded."""
    file = _events_file(run)
    if run not in recorded:
        for suffix in ("-wal", "-shm", ""):
            file.with_name(file.name + suffix).unlink(missing_ok=True)
        return
    with _connect(file) as events:
        if not events.execute("SELECT 1 FROM sqlite_master WHERE name = 'event_logs'").fetchone():
            return
        (last,) = events.execute("SELECT coalesce(max(id), 0) FROM event_logs").fetchone()
        if (last,) == events.execute("PRAGMA user_version").fetchone():
            return
    with _rewriting(file) as events:
        events.execute("UPDATE event_logs SET event = redacted(event)")
    with _connect(file) as events:
        events.execute(f"PRAGMA user_version = {last}")  # The last redacted event. Dagster has no use for this field.


def _remove_changes(pack: str, runs: Collection[str]) -> None:
    """A run stays whole while its build is kept, but its candidate quotes the build before, which a purge removes."""
    key = json.dumps([dagster_name(pack), CANDIDATE])
    with _rewriting(_events_file(_INDEX)) as index:
        own = {run for (run,) in index.execute("SELECT run_id FROM event_logs WHERE asset_key = ?", [key])}
        index.execute("UPDATE event_logs SET event = without_changes(event) WHERE asset_key = ?", [key])
        index.execute(
            "UPDATE asset_keys SET last_materialization = without_changes(last_materialization) WHERE asset_key = ?",
            [key],
        )
    for run in own.intersection(runs):
        with _rewriting(_events_file(run)) as events:
            events.execute("UPDATE event_logs SET event = without_changes(event)")


def _prune_ticks() -> None:
    if not (file := managed_home() / "schedules" / "schedules.db").is_file():
        return
    with _rewriting(file) as database:
        database.execute(f"""
            DELETE FROM job_ticks WHERE id IN (
                SELECT id FROM (
                    SELECT id, row_number() OVER (PARTITION BY selector_id, status ORDER BY id DESC) AS age
                    FROM job_ticks
                ) WHERE age > {RUNS_KEPT}
            )
        """)
        database.execute("UPDATE job_ticks SET tick_body = redacted(tick_body)")


@contextmanager
def _rewriting(file: Path) -> Iterator[sqlite3.Connection]:
    """One transaction, after which neither a free page nor the write-ahead log holds what it replaced."""
    with _connect(file) as database:
        database.create_function("redacted", 1, lambda record: record and redacted(record))
        database.create_function("without_changes", 1, lambda record: record and without_changes(record))
        database.execute("BEGIN IMMEDIATE")
        yield database
        database.execute("COMMIT")
        database.execute("VACUUM")
        is_busy, *_ = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if is_busy:
            raise sqlite3.OperationalError("another program keeps reading it")


@contextmanager
def _connect(file: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(file, timeout=_BUSY_SECONDS, isolation_level=None)) as database:
            yield database
    except sqlite3.Error as error:
        raise SenseError(
            f"Old data may remain in Dagster's history, since {file} cannot be cleaned: {error}. "
            f"Run `sense gc` again, or stop `sense ui` and delete {managed_home()}."
        ) from None


def _runs_file() -> Path:
    return managed_home() / "history" / "runs.db"


def _events_file(run: str) -> Path:
    return event_log(managed_home(), run)
