"""The lock that a run's process holds for as long as it runs.

The operating system releases it however the process ends. Unlike a process id, it means the same in every container and
on every machine that shares `SENSE_HOME`.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from sense_pipelines.build.locks import is_locked
from sense_pipelines.build.workspace import end_run
from sense_runtime.home import make_folder, sense_home


@contextmanager
def hold_run_lock(run: str) -> Iterator[None]:
    make_folder(_marker(run).parent)
    try:
        with FileLock(_lock_file(run)):
            _marker(run).touch()  # Only now, or the lock could be found free before it was ever taken.
            try:
                yield
            finally:
                _marker(run).unlink(missing_ok=True)
    finally:
        clean_up_run(run)


def has_run_lock(run: str) -> bool:
    return _marker(run).exists()


def is_orphaned(run: str) -> bool:
    """Whether the process that took this run's lock was killed."""
    # The marker is read again, since the run may have finished meanwhile.
    return has_run_lock(run) and not is_locked(_lock_file(run)) and has_run_lock(run)


def orphaned_runs() -> list[str]:
    return [folder.name for folder in sense_home().glob("running/*") if is_orphaned(folder.name)]


def packs_of_run(run: str) -> list[str]:
    return [folder.parents[2].name for folder in sense_home().glob(f"packs/*/work/runs/{run}")]


def clean_up_run(run: str) -> None:
    """Remove an ended run's lock and refs, so that `gc` can free what only it used."""
    for pack in packs_of_run(run):
        end_run(pack, run)
    shutil.rmtree(_marker(run).parent, ignore_errors=True)


def _marker(run: str) -> Path:
    return sense_home() / "running" / run / "claimed"


def _lock_file(run: str) -> Path:
    return _marker(run).with_name("lock")
