"""Tells which runs may still need what they have made, so that `gc` spares it."""

import time
from contextlib import suppress
from pathlib import Path

from sense_pipelines.build.cache import MAX_RUN_SECONDS
from sense_pipelines.build.locks import is_held
from sense_pipelines.build.workspace import refs_in, run_folders
from sense_pipelines.maintenance.dagster_instance.run_locks import has_run_lock, is_orphaned


def active_runs(name: str, *, surely: bool) -> list[Path]:
    """Their folders. Between two steps a run may have no process, so it is given two days unless `surely` is set."""
    return [folder for folder in run_folders(name) if _has_process(folder) or (not surely and _may_resume(folder))]


def referenced_by(folders: list[Path]) -> set[str]:
    """The fingerprints and the candidates of these runs."""
    return {value for folder in folders for value in refs_in(folder)}


def _has_process(folder: Path) -> bool:
    return is_held(folder) or (has_run_lock(folder.name) and not is_orphaned(folder.name))


def _may_resume(folder: Path) -> bool:
    with suppress(FileNotFoundError):  # It has just ended.
        return not is_orphaned(folder.name) and time.time() - folder.stat().st_mtime < MAX_RUN_SECONDS
    return False
