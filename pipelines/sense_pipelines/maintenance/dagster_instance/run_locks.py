"""The lock that a run's process holds for as long as it runs.

The system drops it with the process, however that ends, and it means the same in every container and on every machine
that shares `SENSE_HOME`, which a process id does not.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from sense_pipelines.build.workspace import end_run
from sense_runtime.home import make_folder, sense_home


@contextmanager
def hold_run_lock(run: str) -> Iterator[None]:
    make_folder(_marker(run).parent)
    try:
        with _lock(run):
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
    """Whether the process that claimed this run was killed."""
    if not has_run_lock(run):
        return False
    try:
        with _lock(run).acquire(blocking=False):
            return has_run_lock(run)  # It may have finished meanwhile.
    except Timeout:
        return False


def orphaned_runs() -> list[str]:
    return [folder.name for folder in sense_home().glob("running/*") if is_orphaned(folder.name)]


def packs_of_run(run: str) -> list[str]:
    return [folder.parents[2].name for folder in sense_home().glob(f"packs/*/work/runs/{run}")]


def clean_up_run(run: str) -> None:
    """Lets go of an ended run's claim, and of the step results that only it used."""
    for pack in packs_of_run(run):
        end_run(pack, run)
    shutil.rmtree(_marker(run).parent, ignore_errors=True)


def _marker(run: str) -> Path:
    return sense_home() / "running" / run / "claimed"


def _lock(run: str) -> FileLock:
    return FileLock(_marker(run).with_name("lock"))
