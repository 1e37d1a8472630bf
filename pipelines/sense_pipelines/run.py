"""Runs a pack's build job in this process: the same assets that the UI runs."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dagster as dg
from dagster._core.instance import InstanceRef
from filelock import FileLock

from sense_pipelines.assets.factory import ACCEPT_LOSS_TAG, RELEASE, PackAssets
from sense_pipelines.assets.jobs import build_job_name, pack_definitions
from sense_pipelines.bundle import bundled
from sense_pipelines.locks import building
from sense_pipelines.progress import Progress
from sense_pipelines.publish import live_pointer
from sense_pipelines.workspace import end_run
from sense_runtime.artifacts.layout import EMBEDDINGS
from sense_runtime.artifacts.manifest import Manifest, read_manifest
from sense_runtime.artifacts.releases import build_folder
from sense_runtime.errors import SenseError
from sense_runtime.home import sense_home
from sense_runtime.pack.loading import PackFile

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
# Dagster would copy the terminal through a pipe, which takes the progress bars away.
_NO_CAPTURE = {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"}
_INTERRUPTIONS = ("DagsterExecutionInterruptedError", "KeyboardInterrupt")
_INTERRUPTED = "It was interrupted."


class BuildInterruptedError(SenseError):
    """Dagster turns Ctrl+C into a failed run."""


@dataclass(frozen=True)
class Built:
    manifest: Manifest
    embedded: int
    changed: bool


def dagster_home() -> Path:
    """`DAGSTER_HOME` or, without it, Sense's own, so that `sense ui` shows the runs of `sense build` too."""
    if configured := os.environ.get("DAGSTER_HOME"):
        return Path(configured).expanduser().absolute()
    home = sense_home() / "dagster"
    home.mkdir(parents=True, exist_ok=True)
    if not (home / "dagster.yaml").exists():
        shutil.copyfile(bundled("dagster.yaml"), home / "dagster.yaml")
    return home


def open_instance() -> dg.DagsterInstance:
    sense_home().mkdir(parents=True, exist_ok=True)
    with FileLock(sense_home() / "dagster.lock"):  # Two first runs would both create its databases.
        return dg.DagsterInstance.from_ref(
            InstanceRef.from_dir(str(dagster_home()), overrides={"compute_logs": _NO_CAPTURE})
        )


def build_pack(
    pack_file: PackFile,
    progress: Progress | None = None,
    instance: dg.DagsterInstance | None = None,
    *,
    accept_loss: bool = False,
) -> Built:
    """Without an instance, the run is recorded nowhere."""
    assets, name = PackAssets(pack_file, progress), pack_file.pack.name
    job = pack_definitions(pack_file, assets).resolve_job_def(build_job_name(assets))
    tags = {ACCEPT_LOSS_TAG: "true"} if accept_loss else {}
    with building():
        result = job.execute_in_process(_QUIET, instance=instance, tags=tags, raise_on_error=False)
    end_run(name, result.run_id)
    if not result.success:
        live = live_pointer(name)
        outcome = f"Build {live.build} is still live." if live else "Nothing was released."
        causes = _causes(result)
        error = BuildInterruptedError if _INTERRUPTED in causes else SenseError
        raise error("\n".join([f"The build of '{name}' failed. {outcome}", *causes]))
    shown: dict[Any, Any] = {
        event.asset_key: event.step_materialization_data.materialization.metadata
        for event in result.get_asset_materialization_events()
    }
    released, embeddings = shown[assets.key(RELEASE)], shown[assets.key(EMBEDDINGS)]
    manifest = read_manifest(build_folder(name, released["build"].value))
    return Built(manifest, embeddings["embedded"].value, released["changed"].value)


def _causes(result: dg.ExecuteInProcessResult) -> list[str]:
    causes = [str(check.description) for check in result.get_asset_check_evaluations() if not check.passed]
    for event in result.get_step_failure_events():
        failure = event.step_failure_data
        if failure.user_failure_data:
            causes.append(str(failure.user_failure_data.description))
        elif failure.error and failure.error.cls_name in _INTERRUPTIONS:
            causes.append(_INTERRUPTED)
        elif failure.error and failure.error.cls_name != "DagsterAssetCheckFailedError":
            # Not a user's mistake, so the traceback is what helps.
            causes.append(
                f"An internal error in {event.step_key}:\n{(failure.error.cause or failure.error).to_string()}"
            )
    # A run repeats its steps' errors, so its own counts only if it came between two steps.
    for event in () if causes else result.all_events:
        if event.is_job_failure and (error := event.job_failure_data.error):
            causes.append(
                _INTERRUPTED if error.cls_name in _INTERRUPTIONS else f"An internal error:\n{error.to_string()}"
            )
    return list(dict.fromkeys(causes))
