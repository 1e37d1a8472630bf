"""Finds the runs that may still need their results, so that `gc` spares them."""

import time
from contextlib import suppress
from pathlib import Path

from sense_pipelines.build.cache import MAX_RUN_SECONDS
from sense_pipelines.build.locks import is_held
from sense_pipelines.build.workspace import refs_in, run_folders
from sense_pipelines.maintenance.dagster_instance.run_locks import has_run_lock, is_orphaned


def active_runs(name: str, *, live_only: bool) -> list[Path]:
    """The runs' folders. A run may have no process between two steps, so it gets two days, unless `live_only`."""
    return [folder for folder in run_folders(name) if _has_process(folder) or (not live_only and _may_resume(folder))]


def referenced_by(folders: list[Path]) -> set[str]:
    """The fingerprints and the candidates of these runs."""
    return {value for folder in folders for value in refs_in(folder)}


def _has_process(folder: Path) -> bool:
    return is_held(folder) or (has_run_lock(folder.name) and not is_orphaned(folder.name))


def _may_resume(folder: Path) -> bool:
    with suppress(FileNotFoundError):  # It has just ended.
        return not is_orphaned(folder.name) and time.time() - folder.stat().st_mtime < MAX_RUN_SECONDS
    return False
