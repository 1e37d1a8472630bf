"""What each asset does: it runs one stage and attaches metadata. Its docstring is its description in the UI."""

from collections.abc import Callable
from typing import Any

import dagster as dg

from sense_pipelines.build import publish
from sense_pipelines.build.cache import StepResult
from sense_pipelines.build.candidate import seal
from sense_pipelines.build.step import Step, fetch_source
from sense_pipelines.build.workspace import Workspace, end_run
from sense_pipelines.defs.assets import metadata
from sense_pipelines.maintenance.dagster_instance.reporting import build_metadata, release_metadata
from sense_runtime.artifacts.manifest import read_manifest

Materialize = Callable[[Workspace], dg.MaterializeResult[Any]]


def _result(step: StepResult, shown: metadata.Metadata) -> dg.MaterializeResult[Any]:
    common = {label: value for label, value in metadata.common(step).items() if label not in shown}
    return dg.MaterializeResult(metadata=shown | common, data_version=dg.DataVersion(step.fingerprint))


def source(name: str) -> Materialize:
    def fetch(work: Workspace) -> dg.MaterializeResult[Any]:
        """The source's files, hashed and cached. A pinned file must have its SHA-256."""
        with publish.recording_stamp(work, name):
            step = fetch_source(work, name)
        return _result(step, metadata.source(step, name, work.pack.sources[name]))

    return fetch


def step(step: Step) -> Materialize:
    def run(work: Workspace) -> dg.MaterializeResult[Any]:
        return _result(result := step.run(work), metadata.of_step(result, work))

    run.__doc__ = step.description
    return run


def candidate(work: Workspace) -> dg.MaterializeResult[Any]:
    """The sealed build, with the SHA-256 of every file."""
    manifest = seal(work)
    shown = (
        build_metadata(manifest)
        | metadata.remarks(manifest.report)
        | {"folder": dg.MetadataValue.path(work.candidate_folder)}
    )
    return dg.MaterializeResult(metadata=shown, data_version=dg.DataVersion(manifest.id))


def release(work: Workspace) -> dg.MaterializeResult[Any]:
    """The live build, swapped in once every check has passed."""
    pointer, changed = publish.release(work)
    manifest = read_manifest(work.candidate_folder)
    shown = release_metadata(manifest, changed) | metadata.remarks(manifest.report)
    end_run(work.pack.name, work.run_folder.name)
    return dg.MaterializeResult(metadata=shown, data_version=dg.DataVersion(pointer.build))
