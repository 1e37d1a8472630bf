"""Writes the `chunks` artifact."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from sense_pipelines.progress import Advance
from sense_pipelines.sources.base import Fetched
from sense_pipelines.sources.registry import read
from sense_pipelines.steps.chunks.links import resolve_links
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import write_arrow
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.chunking.tables import PassageTables
from sense_runtime.embedding.base import Embedder
from sense_runtime.pack.model import Chunking


def build_chunks(
    sources: Sequence[Fetched], chunking: Chunking, embedder: Embedder, out: Path, report: LoadReport, advance: Advance
) -> None:
    tables = PassageTables(chunking, embedder.count_tokens)
    links = [{"origin": a, "target": b} for source in sources for a, b in _add_source(tables, source, report, advance)]
    write_arrow(out / layout.DOCUMENTS_FILE, tables.documents())
    write_arrow(out / layout.PASSAGES_FILE, tables.passages())
    write_arrow(out / layout.LINKS_FILE, pa.Table.from_pylist(links, layout.LINKS))
    window = embedder.identity.window
    if tables.passage_rows and window and chunking.tokens > window:
        report.notes.append(
            f"chunking.tokens is {chunking.tokens}, but the model reads {window} tokens: "
            "the rest of a longer passage is found by keyword only."
        )


def _add_source(tables: PassageTables, source: Fetched, report: LoadReport, advance: Advance) -> list[tuple[int, int]]:
    """Returns the links between its documents."""
    rows: dict[str, int] = {}
    links: dict[str, Sequence[str]] = {}
    for document in read(source, report):
        if structure := tables.add(source.name, document):
            rows[document.id], links[document.id] = len(tables.document_rows) - 1, structure.links
        else:
            report.skip(source.name, document.id, "it holds no text")
        advance(1)
    return resolve_links(source.name, rows, links, report)
