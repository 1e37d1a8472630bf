"""Runs a pack's build job, in this process or on the cluster: the same assets that the UI runs."""

import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dagster as dg

from sense_pipelines.build.locks import cache_read_lock
from sense_pipelines.dagster_internals import (
    IJob,
    InMemoryJob,
    SerializableErrorInfo,
    execute_run_iterator,
    job_origin,
    pooled_event_log,
)
from sense_pipelines.defs.execution.cluster import BROKER_VARIABLE, broker_url
from sense_pipelines.defs.factory import pack_definitions
from sense_pipelines.defs.packs.group import PackGroup
from sense_pipelines.defs.resources.privacy import WHOLE_MESSAGE
from sense_pipelines.defs.resources.storage import ACCEPT_LOSS_TAG, PACK_FILE_TAG
from sense_pipelines.disk import disk_full_message, explain_disk_full
from sense_pipelines.maintenance.dagster_instance.dead_runs import end_dead_runs
from sense_pipelines.maintenance.dagster_instance.origins import COMMAND_LINE_CONFIG
from sense_pipelines.maintenance.dagster_instance.reporting import RELEASE
from sense_pipelines.maintenance.dagster_instance.run_locks import hold_run_lock
from sense_pipelines.maintenance.dagster_instance.storage import CODE_LOCATION
from sense_pipelines.progress import Progress
from sense_runtime.artifacts.layout import EMBEDDINGS
from sense_runtime.artifacts.manifest import Manifest, read_manifest
from sense_runtime.errors import SenseError
from sense_runtime.hashing import hash_value
from sense_runtime.pack.loading import PackFile, load_pack
from sense_runtime.releases.pointers import build_folder, live_pointer

_INTERRUPTIONS = ("DagsterExecutionInterruptedError", "KeyboardInterrupt")
_BROKER_LOST = re.compile(r"^(redis|kombu)\.exceptions\.(Connection|Timeout|Operational)Error", re.MULTILINE)
_INTERRUPTED = "It was interrupted."


class BuildInterruptedError(SenseError):
    """Dagster turns Ctrl+C into a failed run."""


@dataclass(frozen=True)
class BuildResult:
    manifest: Manifest
    embedded: int
    changed: bool


def build_pack(
    pack_file: PackFile,
    progress: Progress | None = None,
    instance: dg.DagsterInstance | None = None,
    *,
    accept_loss: bool = False,
) -> BuildResult:
    """Run the pack's build job. Without an instance, the run is recorded nowhere and stays in this process."""
    group, name = PackGroup(pack_file), pack_file.pack.name
    tags = {PACK_FILE_TAG: str(pack_file.path)} | ({ACCEPT_LOSS_TAG: "true"} if accept_loss else {})
    with explain_disk_full(), cache_read_lock():
        if instance is None:
            events = _run_unrecorded(_job(pack_file, progress), tags)
        elif broker_url():
            events = _run_on_cluster(pack_file, instance, tags, progress)
        else:
            with pooled_event_log(instance):
                events = list(_run_recorded(InMemoryJob(_job(pack_file, progress)), instance, tags))
    if not any(event.is_job_success for event in events):
        live = live_pointer(name)
        outcome = f"Build {live.build} is still live." if live else "Nothing was released."
        causes = _failure_causes(events)
        error = BuildInterruptedError if _INTERRUPTED in causes else SenseError
        raise error("\n".join([f"The build of '{name}' failed. {outcome}", *causes]))
    metadata: dict[Any, Any] = {
        event.asset_key: event.step_materialization_data.materialization.metadata
        for event in events
        if event.is_step_materialization
    }
    released, embeddings = metadata[group.key(RELEASE)], metadata[group.key(EMBEDDINGS)]
    manifest = read_manifest(build_folder(name, released["build"].value))
    return BuildResult(manifest, embeddings["embedded"].value, released["changed"].value)


def job_at(path: str, version: str) -> dg.JobDefinition:
    """How a worker finds the job. Dagster caches it by these arguments, so they change with the pack."""
    return _job(load_pack(Path(path)))


def _job(pack_file: PackFile, progress: Progress | None = None) -> dg.JobDefinition:
    return pack_definitions(pack_file, progress, for_one_run=True).resolve_job_def(PackGroup(pack_file).build_job)


def _run_unrecorded(job: dg.JobDefinition, tags: dict[str, str]) -> list[dg.DagsterEvent]:
    """Run the job in this process. It takes the run lock itself, since `execute_in_process` skips the executor."""
    with hold_run_lock(run := str(uuid.uuid4())):
        return list(job.execute_in_process(COMMAND_LINE_CONFIG, raise_on_error=False, run_id=run, tags=tags).all_events)


def _run_recorded(job: IJob, instance: dg.DagsterInstance, tags: dict[str, str]) -> Iterator[dg.DagsterEvent]:
    end_dead_runs(instance)
    definition = job.get_definition()
    run = instance.create_run_for_job(
        definition,
        run_config=COMMAND_LINE_CONFIG,
        tags=tags,
        remote_job_origin=job_origin(CODE_LOCATION, definition.name),
    )
    return execute_run_iterator(job, run, instance)


def _run_on_cluster(
    pack_file: PackFile, instance: dg.DagsterInstance, tags: dict[str, str], progress: Progress | None
) -> list[dg.DagsterEvent]:
    """Run the job on the workers, and show each step's progress bar from when the step is queued."""
    from sense_pipelines.defs.execution.cluster.executor import require_worker

    require_worker()
    arguments = {"path": str(pack_file.path), "version": hash_value(pack_file.pack.model_dump())}
    job = dg.build_reconstructable_job(__name__, job_at.__name__, None, arguments, str(pack_file.folder))
    events: list[dg.DagsterEvent] = []
    bars: dict[str, ExitStack] = {}
    for event in _run_recorded(job, instance, tags):
        events.append(event)
        if progress and (step := event.step_key):
            if event.is_engine_event and step not in bars:
                bars[step] = ExitStack()
                bars[step].enter_context(progress.step(step.partition("__")[2]))
            elif event.is_step_success:
                bars[step].close()
    return events


def _failure_causes(events: Sequence[dg.DagsterEvent]) -> list[str]:
    causes = []
    for event in (event for event in events if event.is_step_failure):
        failure = event.step_failure_data
        if failure.user_failure_data:
            causes.append(_whole_message(failure.user_failure_data.description, failure.user_failure_data.metadata))
        elif failure.error:
            causes.append(_explain(failure.error, f" in {event.step_key}"))
    # A run repeats its steps' errors, so its own counts only if it came between two steps.
    for event in () if causes else events:
        if event.is_job_failure and (error := event.job_failure_data.error):
            causes.append(_explain(error, ""))
    return list(dict.fromkeys(causes))


def _whole_message(message: str | None, metadata: Mapping[str, Any]) -> str:
    """The terminal gets the full text of a message that was shortened for the history."""
    with suppress(KeyError, OSError):
        return Path(metadata[WHOLE_MESSAGE].value).read_text(encoding="utf-8")
    return str(message)


def _explain(error: SerializableErrorInfo, where: str) -> str:
    if error.cls_name in _INTERRUPTIONS:
        return _INTERRUPTED
    if error.cls_name == "DagsterSubprocessError" and (match := re.search(r"\bSenseError: (.+)", error.message)):
        return match[1]  # From a worker, outside any step.
    if _BROKER_LOST.search(error.to_string()):
        return f"The server in {BROKER_VARIABLE} stopped answering. Build again once it is back."
    # Not a user's mistake, so the traceback is what helps.
    return disk_full_message(error.to_string()) or f"An internal error{where}:\n{(error.cause or error).to_string()}"
