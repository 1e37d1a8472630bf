"""The steps of a build: what each is made from, which settings it depends on, and the function that makes it."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sense_pipelines.fetch.snapshot import Snapshot, take_snapshot
from sense_pipelines.sources.base import Fetched
from sense_pipelines.sources.registry import reader_for
from sense_pipelines.steps.chunks import build_chunks
from sense_pipelines.steps.embeddings import build_embeddings
from sense_pipelines.steps.graph import build_graph
from sense_pipelines.steps.index import build_index
from sense_pipelines.steps.lexicons import build_lexicons
from sense_pipelines.steps.rows import build_rows
from sense_pipelines.steps.tables import build_tables
from sense_pipelines.workspace import Step, Workspace
from sense_runtime import plugins
from sense_runtime.artifacts.layout import CHUNKS, EMBEDDINGS, GRAPH, INDEX, LEXICONS, ROWS, TABLES
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.embedding.base import open_embedder
from sense_runtime.hashing import hash_file
from sense_runtime.limits import Limit
from sense_runtime.pack.embedder import EmbedderIdentity
from sense_runtime.pack.model import Pack
from sense_runtime.routing.registry import enabled_names, load_tools
from sense_runtime.stores import Stores

STORES = (TABLES, CHUNKS, INDEX, GRAPH, ROWS)
ARTIFACTS = (TABLES, CHUNKS, EMBEDDINGS, INDEX, GRAPH, ROWS, LEXICONS)


def source_step(name: str) -> str:
    return f"source-{name}"


def sources_of(pack: Pack, provides: str) -> list[str]:
    return [name for name, spec in pack.sources.items() if reader_for(spec).provides == provides]


def source(work: Workspace, name: str) -> Step:
    """Always looks at the source, since only its files can tell whether it has changed."""
    spec, skipped = work.pack.sources[name], LoadReport()
    snapshot = take_snapshot(name, work.pack_file, skipped, work.progress)

    def make(out: Path, report: LoadReport) -> dict[str, Any]:
        report.extend(skipped)
        return snapshot.model_dump()

    # Where the files are does not change what is built from them.
    how = spec.model_dump(exclude={"path", "dsn", "url", "sha256", "sums"}) | {"pinned": spec.url is not None}
    settings = [
        how,
        snapshot.model_dump(),
        skipped.model_dump(),
        _plugin_version("sources", spec.type, reader_for(spec).read),
    ]
    return work.step(source_step(name), [], settings, make)


def tables(work: Workspace) -> Step:
    inputs, sources = fetched(work, "tables")
    return work.step(TABLES, inputs, None, lambda out, report: build_tables(sources, out, report))


def chunks(work: Workspace) -> Step:
    inputs, sources = fetched(work, "documents")

    def make(out: Path, report: LoadReport) -> dict[str, Any]:
        chunking, memos = work.pack.chunking, memos_of(work, CHUNKS)
        with work.progress.task("cutting", None, "documents") as advance:
            return {"parsed": build_chunks(sources, chunking, work.embedder, out, report, advance, memos)}

    return work.step(CHUNKS, inputs, chunks_settings(work), make)


def chunks_settings(work: Workspace) -> Any:
    return [work.pack.chunking.model_dump(), work.embedder.identity.digest, Limit.DOCUMENT_MB.get()]


def embeddings(work: Workspace) -> Step:
    passages, identity = work.output(CHUNKS), embeddings_settings(work)

    def make(out: Path, report: LoadReport) -> dict[str, Any]:
        return {"embedded": build_embeddings(passages.folder, work.embedder, out, work.progress), "embedder": identity}

    return work.step(EMBEDDINGS, [passages], identity, make)


def embeddings_settings(work: Workspace) -> Any:
    return work.embedder.identity.model_dump()


def index(work: Workspace) -> Step:
    passages, vectors = work.output(CHUNKS), work.output(EMBEDDINGS)

    def make(out: Path, report: LoadReport) -> None:
        embedder = open_embedder(embedder_of(work))
        build_index(passages.folder, vectors.folder, embedder, out, work.progress, memos_of(work, INDEX))

    return work.step(INDEX, [passages, vectors], Limit.SCANNED_PASSAGES.get(), make)


def graph(work: Workspace) -> Step:
    inputs, sources = fetched(work, "triples")
    rows, passages = work.output(TABLES), work.output(CHUNKS)

    def make(out: Path, report: LoadReport) -> None:
        build_graph(sources, rows.folder, passages.folder, out, report)

    return work.step(GRAPH, [*inputs, rows, passages], Limit.GRAPH_TABLE_ROWS.get(), make)


def rows(work: Workspace) -> Step:
    cells, passages, edges = inputs = [work.output(name) for name in (TABLES, CHUNKS, GRAPH)]
    triples = sources_of(work.pack, "triples")

    def make(out: Path, report: LoadReport) -> None:
        with work.progress.task("indexing", None, "rows") as advance:
            build_rows(cells.folder, passages.folder, edges.folder, triples, out, report, advance)

    return work.step(ROWS, inputs, Limit.KEYWORD_ROWS.get(), make)


def lexicons(work: Workspace) -> Step:
    settings = work.pack.settings()
    tools = load_tools(enabled_names(settings), settings)

    def make(out: Path, report: LoadReport) -> dict[str, Any]:
        with open_stores(work, STORES) as stores:
            return {"tools": build_lexicons(tools, stores, out)}

    versions = [_plugin_version("tools", tool.name, type(tool)) for tool in tools]
    return work.step(LEXICONS, [work.output(name) for name in STORES], [settings.model_dump(), versions], make)


def embedder_of(work: Workspace) -> EmbedderIdentity:
    return EmbedderIdentity.model_validate(work.output(EMBEDDINGS).record.facts["embedder"])


@contextmanager
def open_stores(work: Workspace, artifacts: Sequence[str]) -> Iterator[Stores]:
    folders = {name: work.output(name).folder for name in artifacts}
    with closing(Stores(folders, work.pack.settings(), embedder_of(work))) as stores:
        yield stores


def memos_of(work: Workspace, step: str) -> Path:
    return work.root / "memos" / step


def fetched(work: Workspace, provides: str) -> tuple[list[Step], list[Fetched]]:
    steps = {name: work.output(source_step(name)) for name in sources_of(work.pack, provides)}
    sources = [Snapshot(**step.record.facts).fetched(name, work.pack.sources[name]) for name, step in steps.items()]
    return list(steps.values()), sources


def _plugin_version(kind: plugins.Kind, name: str, code: Any) -> list[str]:
    """Its package's version and its own file, so that editing a plug-in rebuilds what it made."""
    package = plugins.installed(kind)[name].dist
    file = getattr(inspect.getmodule(code), "__file__", None)
    return [name, package.version if package else "", hash_file(Path(file)) if file else ""]
