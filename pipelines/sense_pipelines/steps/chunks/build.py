"""Writes the `chunks` artifact: Arrow tables of documents, passages and links."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from sense_pipelines.progress import Advance
from sense_pipelines.sources.base import Fetched
from sense_pipelines.sources.loading import reader_for
from sense_pipelines.steps.chunks.links import page_names, resolve_links
from sense_pipelines.steps.chunks.parse_cache import ParseCache, is_read_by_file, parse_memo
from sense_pipelines.steps.chunks.splitting import chunk_documents
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import write_arrow
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.indexing.passages import PassageTableBuilder
from sense_runtime.models.embedding.base import Embedder
from sense_runtime.pack.model import Chunking


def build_chunks(
    sources: Sequence[Fetched],
    chunking: Chunking,
    embedder: Embedder,
    out: Path,
    report: LoadReport,
    advance: Advance,
    memos: Path,
) -> ParseCache:
    """Split the sources' documents into passages, and write them to `out`.

    Returns the cache, which tells how many files were parsed instead of found in `memos`, and which were aborted.
    """
    tables = PassageTableBuilder(chunking, embedder.count_tokens)
    files = ParseCache(tables, parse_memo(memos, chunking, embedder))
    finished = False
    try:
        pairs = [pair for source in sources for pair in _add_source(tables, files, source, report, advance)]
        finished = True
    finally:
        files.save(finished=finished)
    links = [{"origin": origin, "target": target} for origin, target in pairs]
    write_arrow(out / layout.DOCUMENTS_FILE, tables.documents())
    write_arrow(out / layout.PASSAGES_FILE, tables.passages())
    write_arrow(out / layout.LINKS_FILE, pa.Table.from_pylist(links, layout.LINKS))
    window = embedder.identity.window
    if tables.passage_rows and window and chunking.tokens > window:
        report.notes.append(
            f"chunking.tokens is {chunking.tokens}, but the model reads {window} tokens: "
            "the rest of a longer passage is found by keyword only."
        )
    return files


def _add_source(
    tables: PassageTableBuilder, files: ParseCache, source: Fetched, report: LoadReport, advance: Advance
) -> list[tuple[int, int]]:
    """Returns the links between its documents."""
    rows: dict[str, int] = {}
    links: dict[str, Sequence[str]] = {}
    if is_read_by_file(source):
        documents = files.documents(source, report)
    else:
        documents = chunk_documents(reader_for(source.spec), source, tables, report)
    names: dict[str, list[str]] = {}
    for chunked in documents:
        names[chunked.row["id"]] = page_names(chunked.row)
        rows[chunked.row["id"]], links[chunked.row["id"]] = len(tables.document_rows), chunked.links
        tables.add_chunked(source.name, chunked)
        advance(1)
    return resolve_links(source.name, rows, links, names, report)
