"""Seals a run's step results into a candidate: a complete build with a manifest, which is not yet live."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import pyarrow as pa

from sense_pipelines.build.cache import StepResult, combined_report, fingerprints
from sense_pipelines.build.step_table import STEPS, STORES
from sense_pipelines.build.workspace import CANDIDATE, Workspace, source_step
from sense_pipelines.sources.loading import reader_for
from sense_runtime.artifacts.layout import LEXICONS
from sense_runtime.artifacts.manifest import (
    MANIFEST_FILE,
    Counts,
    DamagedError,
    Manifest,
    SourceEntry,
    read_manifest,
)
from sense_runtime.errors import SenseError
from sense_runtime.hashing import hash_file, hash_value
from sense_runtime.home import link_or_copy, replacing_folder, write_atomically
from sense_runtime.pack.sources import Source
from sense_runtime.plugins import DISTRIBUTION
from sense_runtime.releases.pointers import build_folder, pack_lock

_SEALING_VERSION = hash_file(Path(__file__))
_ID_DIGITS = 12
_SELECTION_KEYS = {"type", "include", "exclude", "schemas"}


def seal(work: Workspace) -> Manifest:
    steps = current_results(work)
    build = build_id(work, steps)
    folder = build_folder(work.pack.name, build)
    with pack_lock(work.pack.name):
        if not _is_intact(work, folder):
            _assemble(work, steps, folder)
        work.set_ref(CANDIDATE, build)  # Under the lock, since only this ref keeps `gc` from it.
    return read_manifest(folder)


def seal_scratch(work: Workspace) -> Path:
    """Seal the build inside the run's own folder, where it is not one of the pack's builds."""
    _assemble(work, current_results(work), folder := work.run_folder / "build")
    return folder


def current_results(work: Workspace) -> list[StepResult]:
    """Every step's result. Raises if they are inconsistent, as when some assets were materialized on their own."""
    steps = {name: work.output(name) for name in [*map(source_step, work.pack.sources), *STEPS]}
    unused = set(steps).difference(STEPS, *(step.record.inputs for step in steps.values()))
    current = fingerprints(list(steps.values())).items()
    stale = [step.name for step in steps.values() if not step.record.inputs.items() <= current]
    if stale or unused:
        cause = f"'{stale[0]}' was made from older inputs" if stale else f"nothing was made from '{min(unused)}' yet"
        raise SenseError(f"The assets of '{work.pack.name}' do not fit together: {cause}. Materialize them all.")
    return list(steps.values())


def build_id(work: Workspace, steps: Sequence[StepResult]) -> str:
    """Hash the build's inputs into its id. Its files would not do, since databases never write the same bytes twice."""
    key = [work.pack.settings().model_dump(), work.pack_id, _SEALING_VERSION, fingerprints(steps)]
    return hash_value(key)[:_ID_DIGITS]


def _is_intact(work: Workspace, folder: Path) -> bool:
    with suppress(DamagedError):
        return not work.cache.damaged_files(folder, read_manifest(folder).files)
    return False


def _manifest(work: Workspace, build: str, steps: Sequence[StepResult]) -> Manifest:
    from sense_runtime.graph import graph_of
    from sense_runtime.sql.semantics.model import semantic_model

    records = {step.name: step.record for step in steps}
    with work.open_stores(STORES) as stores:
        counts = Counts(
            tables=len(stores.catalog.tables),
            rows=sum(table.rows for table in stores.catalog.tables),
            documents=len(stores.documents.documents),
            passages=len(stores.documents.passages),
            nodes=graph_of(stores).summary.nodes,
            edges=graph_of(stores).summary.edges,
        )
        documents, passages = _by_source(stores.documents.documents), _by_source(stores.documents.passages)
        edges = _by_source(graph_of(stores).edges)
        model = semantic_model(stores)
        definitions = len(model.metrics) + len(model.segments) + len(model.declared.queries)
    return Manifest(
        id=build,
        created=datetime.now(UTC).replace(microsecond=0),
        sense_version=version(DISTRIBUTION),
        pack=work.settings(),
        embedder=work.embedder_identity,
        sources={
            name: SourceEntry(
                type=spec.type,
                provides=reader_for(spec).provides,
                pinned=bool(spec.url),
                files=records[source_step(name)].metadata["files"],
                selection=_selection(spec),
                documents=documents.get(name, 0),
                passages=passages.get(name, 0),
                edges=edges.get(name, 0),
            )
            for name, spec in work.pack.sources.items()
        },
        counts=counts,
        tools=records[LEXICONS].metadata["tools"],
        report=combined_report(steps),
        files={f"{name}/{file}": entry for name in STEPS for file, entry in records[name].files.items()},
        definitions=definitions,
        pack_id=work.pack_id,
        steps=fingerprints(steps),
    )


def _selection(spec: Source) -> str:
    queries = {"queries"} if getattr(spec, "queries", None) else set()
    return hash_value(spec.model_dump(include=_SELECTION_KEYS | queries))


def _by_source(rows: pa.RecordBatch) -> dict[str, int]:
    return {entry["values"]: entry["counts"] for entry in rows["source"].value_counts().to_pylist()}


def _assemble(work: Workspace, steps: Sequence[StepResult], folder: Path) -> None:
    manifest = _manifest(work, build_id(work, steps), steps)
    with replacing_folder(folder) as partial:
        for step in (step for step in steps if step.name in STEPS):
            shutil.copytree(step.folder, partial / step.name, copy_function=link_or_copy)
        write_atomically(partial / MANIFEST_FILE, manifest.model_dump_json(indent=1))
