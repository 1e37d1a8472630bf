"""Prunes the Dagster history that Sense manages: old runs are deleted, and those of removed builds are redacted.

It works on Dagster's SQLite files, because Dagster's own deletion leaves each asset's last event, every check's result
and the freed pages behind, and cannot keep a run without its previews.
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

from sense_pipelines.maintenance.dagster_instance.redaction import redacted
from sense_pipelines.maintenance.dagster_instance.reporting import dagster_name
from sense_pipelines.maintenance.dagster_instance.storage import event_log, managed_home, open_instance
from sense_runtime.errors import SenseError
from sense_runtime.home import pack_home, sense_home
from sense_runtime.releases.pointers import pointer_path, stored_packs

RUNS_KEPT = 100
"""How many runs of each job are kept. As many ticks of each outcome are kept for each schedule and sensor."""

_BUSY_SECONDS = 30
_FINISHED = ("SUCCESS", "FAILURE", "CANCELED")
_INDEX = "index"
_RUNLESS = ""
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


def prune_history(purged: Collection[str] = ()) -> None:
    """Call it once builds have been removed. For a `purged` pack, not even the last failure keeps its message."""
    since = {pack: math.inf if pack in purged else _release_time(pack) for pack in stored_packs()}
    for pack, time in since.items():
        _prune_failures(pack, time)
    if not (_runs_file().is_file() and _events_file(_INDEX).is_file()):
        return
    with FileLock(sense_home() / "retention.lock"):
        if not all(run.is_finished for run in _runs()):
            _end_dead_runs()
        # Listed first, since a run is recorded before it has files: a run that starts now is not taken for deleted.
        logged = [file.name.removesuffix(".db") for file in _events_file(_INDEX).parent.glob("*.db")]
        outputs = list(managed_home().glob("storage/*"))
        _remove_old_runs()
        recorded, unredacted = _prune_index(since)
        for run in {*logged} - {*unredacted, _INDEX}:
            _prune_events(run, recorded)
        for folder in outputs:  # What each run printed, and the logs of ticks.
            if folder.name not in unredacted:
                shutil.rmtree(folder, ignore_errors=True)
        _prune_ticks()


def _prune_failures(pack: str, since: float) -> None:
    """The messages of its last failed run stay until something is released, as they would in Sense's own history."""
    by_age = sorted(((run.stat().st_mtime, run) for run in failures_folder(pack).glob("*")), reverse=True)
    for number, (written, run) in enumerate(by_age):
        if number or written < since:
            shutil.rmtree(run, ignore_errors=True)


def _end_dead_runs() -> None:
    from sense_pipelines.maintenance.dagster_instance.dead_runs import end_dead_runs

    with open_instance(managed_home()) as instance:
        end_dead_runs(instance)


def _runs() -> list[_Run]:
    """The latest first."""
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


def _prune_index(since: Mapping[str, float]) -> tuple[set[str], set[str]]:
    """Prune Dagster's cross-run event index. Returns all recorded runs, and those that stay unredacted."""
    with _rewriting(_events_file(_INDEX)) as index:
        runs = _runs()  # While nothing can be added to the index, so that every run in it is known.
        recorded, unredacted = {_RUNLESS, *(run.id for run in runs)}, _unredacted_runs(runs, index, since)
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


def _unredacted_runs(runs: Collection[_Run], index: sqlite3.Connection, since: Mapping[str, float]) -> set[str]:
    """Unfinished runs, runs whose builds are all kept, and a pack's last attempt if it began after `since`."""
    builds: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for run_id, key, build in index.execute(_ASSET_EVENTS):
        builds[run_id][json.loads(key)[0]] |= {build} - {None}
    kept = {folder.name for folder in sense_home().glob("packs/*/builds/*")}
    released = {dagster_name(pack): time for pack, time in since.items()}
    unredacted = set()
    for run in runs:
        is_kept = [
            made <= kept if made else run.started >= released.get(pack, math.inf)
            for pack, made in builds[run.id].items()
        ]
        if not run.is_finished or (is_kept and all(is_kept)):
            unredacted.add(run.id)
        for pack in builds[run.id] if run.is_finished else ():
            released.pop(pack, None)  # Any run of it that is still to come is not its last.
    return unredacted


def _release_time(pack: str) -> float:
    return pointer.stat().st_mtime if (pointer := pointer_path(pack)).is_file() else 0


def _prune_events(run: str, recorded: Collection[str]) -> None:
    file = _events_file(run)
    if run not in recorded:
        for ending in ("-wal", "-shm", ""):
            file.with_name(file.name + ending).unlink(missing_ok=True)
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
