"""What each asset does: it runs one stage and attaches metadata. Its docstring is its description in the UI."""

from collections.abc import Callable
from typing import Any

import dagster as dg

from sense_pipelines.build import publish, step_table
from sense_pipelines.build.candidate import candidate_folder, seal
from sense_pipelines.build.workspace import Step, Workspace, end_run
from sense_pipelines.defs import metadata
from sense_pipelines.maintenance.dagster_instance.reporting import build_facts, release_facts
from sense_runtime.artifacts.layout import CHUNKS
from sense_runtime.artifacts.manifest import read_manifest

Materialize = Callable[[Workspace], dg.MaterializeResult[Any]]


def _result(step: Step, shown: metadata.Metadata) -> dg.MaterializeResult[Any]:
    common = {label: value for label, value in metadata.common(step).items() if label not in shown}
    return dg.MaterializeResult(metadata=shown | common, data_version=dg.DataVersion(step.fingerprint))


def source(name: str) -> Materialize:
    def fetch(work: Workspace) -> dg.MaterializeResult[Any]:
        """The source's files, hashed and cached. A pinned file must have its SHA-256."""
        with publish.stamping(work, name):
            step = step_table.source(work, name)
        return _result(step, metadata.source(step, name, work.pack.sources[name]))

    return fetch


def tables(work: Workspace) -> dg.MaterializeResult[Any]:
    """Typed tables with their keys, and a profile of each column."""
    return _result(step := step_table.tables(work), metadata.tables(step))


def chunks(work: Workspace) -> dg.MaterializeResult[Any]:
    """Passages cut along headings and sentences, with their file and lines."""
    return _result(step := step_table.chunks(work), metadata.chunks(step))


def embeddings(work: Workspace) -> dg.MaterializeResult[Any]:
    """Passages with their vectors. Only new text is embedded."""
    return _result(step := step_table.embeddings(work), metadata.embeddings(step, work.output(CHUNKS)))


def index(work: Workspace) -> dg.MaterializeResult[Any]:
    """What search maps into memory: vectors, keyword postings, filter values, links by name, and clusters."""
    return _result(step := step_table.index(work), metadata.index(step, work.output(CHUNKS)))


def graph(work: Workspace) -> dg.MaterializeResult[Any]:
    """Nodes and edges from triples, foreign keys and document links."""
    return _result(step := step_table.graph(work), metadata.graph(step))


def rows(work: Workspace) -> dg.MaterializeResult[Any]:
    """Table rows and graph nodes as keyword items, linked with the passages that their cells name."""
    return _result(step := step_table.rows(work), metadata.rows(step, work.output(CHUNKS)))


def lexicons(work: Workspace) -> dg.MaterializeResult[Any]:
    """Each tool's routing vocabulary."""
    return _result(step := step_table.lexicons(work), metadata.lexicons(step))


def candidate(work: Workspace) -> dg.MaterializeResult[Any]:
    """The sealed build, with the SHA-256 of every file."""
    manifest = seal(work)
    shown = (
        build_facts(manifest)
        | metadata.remarks(manifest.report)
        | {"folder": dg.MetadataValue.path(candidate_folder(work))}
    )
    return dg.MaterializeResult(metadata=shown, data_version=dg.DataVersion(manifest.id))


def release(work: Workspace) -> dg.MaterializeResult[Any]:
    """The live build, swapped in once every check has passed."""
    pointer, changed = publish.release(work)
    manifest = read_manifest(candidate_folder(work))
    shown = release_facts(manifest, changed) | metadata.remarks(manifest.report)
    end_run(work.pack.name, work.run_folder.name)
    return dg.MaterializeResult(metadata=shown, data_version=dg.DataVersion(pointer.build))
