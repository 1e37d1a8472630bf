"""The one declaration of a build's steps, their inputs and their checks.

Dagster's assets, cluster builds and scratch builds are all derived from `STEPS`. The functions above it only pass a
step's inputs to its code under `steps/`, which they import only then, so that a step that is reused costs no import.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sense_pipelines.build import shards
from sense_pipelines.build.cache import INCOMPLETE
from sense_pipelines.build.checks import definitions, gate, integrity, shifts, volume
from sense_pipelines.build.checks.base import Check
from sense_pipelines.build.checks.expectations.suite import expectation_checks
from sense_pipelines.build.step import Step, StepContext, fetch_source
from sense_pipelines.build.workspace import CANDIDATE, Workspace
from sense_pipelines.steps.tables.imported_keys import imported_keys
from sense_runtime import plugins
from sense_runtime.artifacts.layout import CHUNKS, EMBEDDINGS, GRAPH, INDEX, LEXICONS, ROWS, SEMANTICS, TABLES
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.artifacts.stores import Stores
from sense_runtime.limits import Limit
from sense_runtime.models.embedding.base import open_embedder
from sense_runtime.pack.model import Pack
from sense_runtime.tools.loading import enabled_names, load_tools

STORES = (TABLES, CHUNKS, INDEX, GRAPH, ROWS, SEMANTICS)
"""The steps whose results the tools read."""


def _tables(step: StepContext, out: Path, report: LoadReport) -> dict[str, Any]:
    from sense_pipelines.steps.tables.build import build_tables
    from sense_pipelines.steps.tables.history import History

    last = step.work.cache.latest(TABLES, lambda record: record.metadata.get("code") == step.code_version)
    earlier = (last.folder, History.model_validate_json(last.record.metadata["history"])) if last else None
    keys = imported_keys(step.work.imports)
    history, copied = build_tables(step.sources, out, report, keys, earlier, step.code_version)
    return {"code": step.code_version, "history": history.model_dump_json(exclude_defaults=True), "copied": copied}


def _chunks(step: StepContext, out: Path, report: LoadReport) -> dict[str, Any]:
    from sense_pipelines.steps.chunks.build import build_chunks

    work = step.work
    with work.progress.task("chunking", None, "documents") as advance:
        files = build_chunks(step.sources, work.pack.chunking, work.embedder, out, report, advance, step.memos)
    return {"parsed": files.parsed, "memos": [files.memo.saved], INCOMPLETE: sorted(files.aborted)}


def _embeddings(step: StepContext, out: Path, report: LoadReport) -> dict[str, Any]:
    from sense_pipelines.steps.embeddings.build import build_embeddings

    embedded = build_embeddings(step.inputs[CHUNKS], step.work.embedder, out, step.work.progress)
    return {"embedded": embedded, "embedder": step.work.embedder.identity.model_dump()}


def _index(step: StepContext, out: Path, report: LoadReport) -> dict[str, Any]:
    from sense_pipelines.steps.index.build import build_index

    embedder = open_embedder(step.work.embedder_identity)
    chunks, embeddings = step.inputs[CHUNKS], step.inputs[EMBEDDINGS]
    return build_index(chunks, embeddings, embedder, out, step.work.progress, step.memos)


def _graph(step: StepContext, out: Path, report: LoadReport) -> None:
    from sense_pipelines.steps.graph.build import build_graph

    build_graph(step.sources, step.inputs[TABLES], step.inputs[CHUNKS], out, report)


def _rows(step: StepContext, out: Path, report: LoadReport) -> None:
    from sense_pipelines.steps.rows.build import build_rows

    triples = step.work.sources_of("triples")
    with step.work.progress.task("indexing", None, "rows") as advance:
        build_rows(step.inputs[TABLES], step.inputs[CHUNKS], step.inputs[GRAPH], triples, out, report, advance)


def _semantics(step: StepContext, out: Path, report: LoadReport) -> None:
    from sense_pipelines.steps.semantics.build import build_semantics

    work, tables = step.work, step.inputs[TABLES]
    sources = [work.fetched(name) for name in work.sources_of("tables")]
    build_semantics(work.pack.semantics, work.imports, tables, sources, work.tables_report(), out, report)


def _lexicons(step: StepContext, out: Path, report: LoadReport) -> dict[str, Any]:
    from sense_pipelines.steps.lexicons import build_lexicons

    tools = load_tools(enabled_names(settings := step.work.pack.settings()), settings)
    with step.work.open_stores(STORES) as stores:
        return {"tools": build_lexicons(tools, stores, out)}


def _embedder_modules(work: Workspace) -> list[str]:
    return _modules("embedders", [work.pack.embedder.provider])


def _modules(kind: plugins.Kind, names: Sequence[str]) -> list[str]:
    """One that is not installed is left out, and is reported when the step loads it."""
    return [entry.module for name, entry in plugins.installed(kind).items() if name in names]


def _by_name(*steps: Step) -> dict[str, Step]:
    return {step.name: step for step in steps}


# Each step comes after its inputs.
STEPS = _by_name(
    Step(
        name=TABLES,
        description="Typed tables with their keys, and a profile of each column.",
        kind="duckdb",
        reads="tables",
        build=_tables,
        code="sense_pipelines.steps.tables.build",
        settings=lambda work: repr(imported_keys(work.imports)),
        checks=[integrity.every_row_loaded, volume.no_table_emptied, expectation_checks],
    ),
    Step(
        name=CHUNKS,
        description="Passages split along headings and sentences, with their file and lines.",
        kind="arrow",
        reads="documents",
        build=_chunks,
        code="sense_pipelines.steps.chunks.build",
        plugins=_embedder_modules,
        settings=lambda work: [work.pack.chunking.model_dump(), work.wanted_embedder.digest, Limit.DOCUMENT_MB.get()],
        checks=[integrity.every_source_has_text],
        sharding=shards.PARSING,
    ),
    Step(
        name=EMBEDDINGS,
        description="Passages with their vectors. Only new text is embedded.",
        kind="lancedb",
        inputs=[CHUNKS],
        build=_embeddings,
        code="sense_pipelines.steps.embeddings.build",
        plugins=_embedder_modules,
        settings=lambda work: work.wanted_embedder.model_dump(),
        sharding=shards.EMBEDDING,
    ),
    Step(
        name=INDEX,
        description="What search maps into memory: vectors, keyword postings, filter values, name links and clusters.",
        kind="arrow",
        inputs=[CHUNKS, EMBEDDINGS],
        build=_index,
        code="sense_pipelines.steps.index.build",
        settings=lambda work: Limit.SCANNED_PASSAGES.get(),
        checks=[integrity.vectors_match_passages, integrity.search_finds_nearest],
    ),
    Step(
        name=GRAPH,
        description="Nodes and edges from triples, foreign keys and document links.",
        kind="kuzu",
        reads="triples",
        inputs=[TABLES, CHUNKS],
        build=_graph,
        code="sense_pipelines.steps.graph.build",
        settings=lambda work: Limit.GRAPH_TABLE_ROWS.get(),
        checks=[integrity.engine_holds_edges],
    ),
    Step(
        name=ROWS,
        description="Table rows and graph nodes as keyword items, linked with the passages that their cells name.",
        kind="arrow",
        inputs=[TABLES, CHUNKS, GRAPH],
        build=_rows,
        code="sense_pipelines.steps.rows.build",
        settings=lambda work: Limit.KEYWORD_ROWS.get(),
    ),
    Step(
        name=SEMANTICS,
        description="Business definitions: metrics, segments, synonyms and verified queries.",
        kind="json",
        inputs=[TABLES],
        build=_semantics,
        code="sense_pipelines.steps.semantics.build",
        settings=lambda work: [work.pack.semantics.model_dump_json(), work.imports_digest],
        checks=[definitions.definition_checks],
    ),
    Step(
        name=LEXICONS,
        description="Each tool's routing vocabulary.",
        kind="arrow",
        inputs=STORES,
        build=_lexicons,
        code="sense_pipelines.steps.lexicons",
        plugins=lambda work: [Stores.__module__, *_modules("tools", enabled_names(work.pack.settings()))],
        settings=lambda work: work.pack.settings().model_dump(),
    ),
)
# These need the whole build, so they run once the steps' results are sealed into a candidate.
CANDIDATE_CHECKS = (integrity.files_match_manifest, volume.no_data_collapsed, shifts.no_gross_shift, gate.gate_checks)


def run_steps(work: Workspace, steps: Iterable[Step] = STEPS.values()) -> None:
    """Fetch every source and run the steps in order, without Dagster and without their checks."""
    for name in work.pack.sources:
        fetch_source(work, name)
    for step in steps:
        step.run(work)


def checks_for(pack: Pack) -> list[Check]:
    """Every check that the pack must pass, each with the asset that it is attached to."""
    declared = {name: step.checks for name, step in STEPS.items()} | {CANDIDATE: CANDIDATE_CHECKS}
    return [
        replace(check, asset=asset)
        for asset, entries in declared.items()
        for entry in entries
        for check in ([entry] if isinstance(entry, Check) else entry(pack))
    ]
