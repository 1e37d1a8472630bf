"""Opens the Dagster instance: the one in `DAGSTER_HOME` or, without that, one that Sense manages under `SENSE_HOME`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from sense_pipelines.discovery import bundled
from sense_pipelines.disk import explain_disk_full
from sense_runtime.home import make_folder, sense_home, write_atomically

if TYPE_CHECKING:
    from dagster import DagsterInstance

CODE_LOCATION = "sense_pipelines.definitions"
"""The module that `sense ui` loads, and its name in the UI."""


def managed_home() -> Path:
    return sense_home() / "dagster"


def configured_home() -> Path:
    configured = os.environ.get("DAGSTER_HOME")
    return Path(configured).expanduser().absolute() if configured else managed_home()


def event_log(home: Path, run: str) -> Path:
    """Where Dagster's default storage has a run's events."""
    return home / "history" / "runs" / f"{run}.db"


def is_in_managed_history(run: str) -> bool:
    return event_log(managed_home(), run).is_file()


@explain_disk_full()
def open_instance(home: Path | None = None) -> "DagsterInstance":
    """Open the instance in `home`, or by default the configured one."""
    from sense_pipelines.dagster_internals import instance_without_log_capture

    home = home or configured_home()
    with FileLock(make_folder(sense_home()) / "dagster.lock"):  # Two first runs would both create its databases.
        if home == managed_home() and not (home / "dagster.yaml").exists():
            write_atomically(home / "dagster.yaml", bundled("dagster.yaml").read_text(encoding="utf-8"))
        return instance_without_log_capture(home)
