"""Writes the `chunks` artifact: Arrow tables of documents, passages and links."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from sense_pipelines.progress import Advance
from sense_pipelines.sources.base import Fetched
from sense_pipelines.steps.chunks.links import page_names, resolve_links
from sense_pipelines.steps.chunks.parse_cache import ParseCache, is_read_by_file, parse_memo
from sense_pipelines.steps.chunks.parts import identified, unnested
from sense_pipelines.steps.memo import remove_unused_memos
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import write_arrow
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.indexing.passages import PassageTableBuilder, with_distinct_ids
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
    counts, records, reports = {}, {}, {source.name: LoadReport() for source in sources}
    finished = False
    try:
        for source in sources:
            if is_read_by_file(source):
                counts[source.name] = files.add_files(source, reports[source.name], advance)
            else:
                records[source.name] = files.add_records(source, reports[source.name], advance)
                counts[source.name] = len(records[source.name][0])
        finished = True
    finally:
        parts = files.save(finished=finished)
    remove_unused_memos(memos)
    documents, passages, pairs, first_row = [layout.DOCUMENTS.empty_table()], [layout.PASSAGES.empty_table()], [], 0
    for name, count in counts.items():
        own, parts = unnested(parts[:count], first_row), parts[count:]
        own = identified(*own, *records[name]) if name in records else own
        report.extend(reports[name])
        pairs += _links(name, own[0], first_row, report)
        documents.append(own[0].select(layout.DOCUMENTS.names))
        passages.append(own[1])
        first_row += len(own[0])
    links = [{"origin": origin, "target": target} for origin, target in pairs]
    write_arrow(out / layout.DOCUMENTS_FILE, _joined(documents))
    write_arrow(out / layout.PASSAGES_FILE, with_distinct_ids(_joined(passages)))
    write_arrow(out / layout.LINKS_FILE, pa.Table.from_pylist(links, layout.LINKS))
    window = embedder.identity.window
    if first_row and window and chunking.tokens > window:
        report.notes.append(
            f"chunking.tokens is {chunking.tokens}, but the model reads {window} tokens: "
            "the rest of a longer passage is found by keyword only."
        )
    return files


def _joined(tables: list[pa.Table]) -> pa.Table:
    """The first is empty. It is left out where there are others, so that one source's columns are not copied."""
    return pa.concat_tables(tables[1:] or tables)


def _links(source: str, documents: pa.Table, first_row: int, report: LoadReport) -> list[tuple[int, int]]:
    """The links between the documents of one source."""
    if not len(pc.list_flatten(documents["links"])):
        return []
    listed = {row["id"]: row for row in documents.select(["id", "title", "metadata", "links"]).to_pylist()}
    rows = {name: row for row, name in enumerate(documents["id"].to_pylist(), first_row)}
    links = {name: row["links"] for name, row in listed.items()}
    names = {name: page_names(row) for name, row in listed.items()}
    return resolve_links(source, rows, links, names, report)
