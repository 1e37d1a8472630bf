"""Writes the `chunks` artifact: Arrow tables of documents, passages and links."""

from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from sense_pipelines.progress import Advance
from sense_pipelines.sources.base import Fetched
from sense_pipelines.sources.batching import in_batches
from sense_pipelines.sources.loading import reader_for
from sense_pipelines.steps.chunks.links import page_names, resolve_links
from sense_pipelines.steps.chunks.parse_cache import ParseCache, is_read_by_file, parse_memo
from sense_pipelines.steps.chunks.parts import Parts, documents_of, passages_of
from sense_pipelines.steps.chunks.splitting import chunk_documents
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import write_arrow
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.indexing.passages import PassageTableBuilder
from sense_runtime.models.embedding.base import Embedder
from sense_runtime.pack.model import Chunking

_BATCH_DOCUMENTS = 256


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
    others: dict[str, pa.Table] = {}
    counts, reports = {}, {source.name: LoadReport() for source in sources}
    finished = False
    try:
        for source in sources:
            if is_read_by_file(source):
                counts[source.name] = files.add(source, reports[source.name], advance)
            else:
                others[source.name] = _read_whole(source, tables, reports[source.name], advance)
        finished = True
    finally:
        parsed = files.save(finished=finished)
    starts = dict(zip(counts, accumulate(counts.values(), initial=0), strict=False))
    by_source = others | {name: parsed.slice(starts[name], count) for name, count in counts.items()}
    pairs, first_row = [], 0
    for source in sources:
        report.extend(reports[source.name])
        pairs += _links(source.name, documents := documents_of(by_source[source.name]), first_row, report)
        first_row += len(documents)
    parts = pa.concat_tables([by_source[source.name] for source in sources] or [parsed])
    links = [{"origin": origin, "target": target} for origin, target in pairs]
    write_arrow(out / layout.DOCUMENTS_FILE, documents_of(parts).select(layout.DOCUMENTS.names))
    write_arrow(out / layout.PASSAGES_FILE, passages_of(parts))
    write_arrow(out / layout.LINKS_FILE, pa.Table.from_pylist(links, layout.LINKS))
    window = embedder.identity.window
    if first_row and window and chunking.tokens > window:
        report.notes.append(
            f"chunking.tokens is {chunking.tokens}, but the model reads {window} tokens: "
            "the rest of a longer passage is found by keyword only."
        )
    return files


def _read_whole(source: Fetched, tables: PassageTableBuilder, report: LoadReport, advance: Advance) -> pa.Table:
    parts = Parts()
    for documents in in_batches(chunk_documents(reader_for(source.spec), source, tables, report), _BATCH_DOCUMENTS):
        parts.add("", source.name, documents)
        advance(len(documents))
    return parts.table()


def _links(source: str, documents: pa.Table, first_row: int, report: LoadReport) -> list[tuple[int, int]]:
    """The links between the documents of one source."""
    if not len(pc.list_flatten(documents["links"])):
        return []
    listed = {row["id"]: row for row in documents.select(["id", "title", "metadata", "links"]).to_pylist()}
    rows = {name: row for row, name in enumerate(documents["id"].to_pylist(), first_row)}
    links = {name: row["links"] for name, row in listed.items()}
    names = {name: page_names(row) for name, row in listed.items()}
    return resolve_links(source, rows, links, names, report)
