"""The steps of a build: what each is made from, which settings it depends on, and the function that makes it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sense_pipelines.build.code_versions import file_version, version_of
from sense_pipelines.build.workspace import Step, Workspace
from sense_pipelines.sources.base import Fetched
from sense_pipelines.sources.fetch.snapshot import Snapshot, take_snapshot
from sense_pipelines.sources.registry import reader_for
from sense_pipelines.steps.chunks import build_chunks
from sense_pipelines.steps.embeddings.build import build_embeddings
from sense_pipelines.steps.graph import build_graph
from sense_pipelines.steps.index.build import build_index
from sense_pipelines.steps.index.mentions import remembered_mentions
from sense_pipelines.steps.lexicons import build_lexicons
from sense_pipelines.steps.memo import saved_memo
from sense_pipelines.steps.rows import build_rows
from sense_pipelines.steps.tables.build import build_tables
from sense_runtime import plugins
from sense_runtime.artifacts.layout import CHUNKS, EMBEDDINGS, GRAPH, INDEX, LEXICONS, ROWS, TABLES
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.artifacts.stores import Stores
from sense_runtime.hashing import hash_value
from sense_runtime.limits import Limit
from sense_runtime.models.embedding.base import open_embedder
from sense_runtime.pack.embedder import EmbedderIdentity
from sense_runtime.pack.model import Pack
from sense_runtime.sql.sandbox import Sandbox
from sense_runtime.tools.registry import enabled_names, load_tools

STORES = (TABLES, CHUNKS, INDEX, GRAPH, ROWS)
ARTIFACTS = (TABLES, CHUNKS, EMBEDDINGS, INDEX, GRAPH, ROWS, LEXICONS)


class _FingerprintChanged(Exception):
    """What a step came upon belongs in its fingerprint, so it must start again under the new one."""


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
    # No code counts, since all that it made is among the settings.
    settings = [how, snapshot.model_dump(), skipped.model_dump()]
    return work.step(source_step(name), [], settings, make)


def tables(work: Workspace) -> Step:
    inputs, sources = fetched(work, "tables")
    code = _code(build_tables, *_readers(work, "tables"))
    return work.step(TABLES, inputs, code, lambda out, report: build_tables(sources, out, report))


def chunks(work: Workspace) -> Step:
    """Files whose reading was aborted are in the fingerprint, so the next build tries them again."""
    inputs, sources = fetched(work, "documents")
    aborted: dict[str, str] = {}
    parsed: list[int] = []

    def make(out: Path, report: LoadReport) -> dict[str, Any]:
        chunking, memos, known = work.pack.chunking, memos_of(work, CHUNKS), len(aborted)
        with work.progress.task("cutting", None, "documents") as advance:
            parsed.append(build_chunks(sources, chunking, work.embedder, out, report, advance, memos, aborted))
        if len(aborted) > known:
            raise _FingerprintChanged
        return {"parsed": sum(parsed), "memo": saved_memo(memos)}

    while True:
        with suppress(_FingerprintChanged):
            return work.step(CHUNKS, inputs, [*chunks_settings(work), *sorted(aborted)], make)


def chunks_settings(work: Workspace) -> Any:
    return [_chunks_code(work), work.pack.chunking.model_dump(), work.embedder.identity.digest, Limit.DOCUMENT_MB.get()]


def embeddings(work: Workspace) -> Step:
    passages, identity = work.output(CHUNKS), work.embedder.identity.model_dump()

    def make(out: Path, report: LoadReport) -> dict[str, Any]:
        return {"embedded": build_embeddings(passages.folder, work.embedder, out, work.progress), "embedder": identity}

    return work.step(EMBEDDINGS, [passages], embeddings_settings(work), make)


def embeddings_settings(work: Workspace) -> Any:
    return [_code(build_embeddings, _embedder(work)), work.embedder.identity.model_dump()]


def index(work: Workspace) -> Step:
    passages, vectors = work.output(CHUNKS), work.output(EMBEDDINGS)

    def make(out: Path, report: LoadReport) -> dict[str, Any]:
        embedder, memos = open_embedder(embedder_of(work)), memos_of(work, INDEX)
        build_index(passages.folder, vectors.folder, embedder, out, work.progress, memos)
        return {"memo": saved_memo(memos)}

    return work.step(INDEX, [passages, vectors], [_code(build_index), Limit.SCANNED_PASSAGES.get()], make)


def graph(work: Workspace) -> Step:
    inputs, sources = fetched(work, "triples")
    rows, passages = work.output(TABLES), work.output(CHUNKS)

    def make(out: Path, report: LoadReport) -> None:
        build_graph(sources, rows.folder, passages.folder, out, report)

    settings = [_code(build_graph, *_readers(work, "triples")), Limit.GRAPH_TABLE_ROWS.get()]
    return work.step(GRAPH, [*inputs, rows, passages], settings, make)


def rows(work: Workspace) -> Step:
    cells, passages, edges = inputs = [work.output(name) for name in (TABLES, CHUNKS, GRAPH)]
    triples = sources_of(work.pack, "triples")

    def make(out: Path, report: LoadReport) -> None:
        with work.progress.task("indexing", None, "rows") as advance:
            build_rows(cells.folder, passages.folder, edges.folder, triples, out, report, advance)

    return work.step(ROWS, inputs, [_code(build_rows), Limit.KEYWORD_ROWS.get()], make)


def lexicons(work: Workspace) -> Step:
    settings = work.pack.settings()
    tools = load_tools(enabled_names(settings), settings)

    def make(out: Path, report: LoadReport) -> dict[str, Any]:
        with open_stores(work, STORES) as stores:
            return {"tools": build_lexicons(tools, stores, out)}

    code = _code(build_lexicons, Stores.__module__, *(type(tool).__module__ for tool in tools))
    return work.step(LEXICONS, [work.output(name) for name in STORES], [code, settings.model_dump()], make)


def embedder_of(work: Workspace) -> EmbedderIdentity:
    return EmbedderIdentity.model_validate(work.output(EMBEDDINGS).record.facts["embedder"])


@contextmanager
def open_stores(work: Workspace, artifacts: Sequence[str]) -> Iterator[Stores]:
    folders = {name: work.output(name).folder for name in artifacts}
    with closing(Stores(folders, work.pack.settings(), embedder_of(work), Sandbox)) as stores:
        yield stores


def memos_of(work: Workspace, step: str) -> Path:
    """A folder for each version of the code that works out what the step remembers."""
    code = _chunks_code(work) if step == CHUNKS else _code(remembered_mentions)
    return work.memos(step, code)


def fetched(work: Workspace, provides: str) -> tuple[list[Step], list[Fetched]]:
    steps = {name: work.output(source_step(name)) for name in sources_of(work.pack, provides)}
    sources = [Snapshot(**step.record.facts).fetched(name, work.pack.sources[name]) for name, step in steps.items()]
    return list(steps.values()), sources


def _code(build: Callable[..., Any], *modules: str) -> str:
    """The version of a step's function, and of the `modules` that it reaches through entry points, not imports."""
    return hash_value([file_version(__name__), version_of(build.__module__, *sorted(set(modules)))])


def _chunks_code(work: Workspace) -> str:
    return _code(build_chunks, _embedder(work), *_readers(work, "documents"))


def _readers(work: Workspace, provides: str) -> list[str]:
    installed = plugins.installed("sources")
    return [installed[work.pack.sources[name].type].module for name in sources_of(work.pack, provides)]


def _embedder(work: Workspace) -> str:
    return type(work.embedder).__module__
