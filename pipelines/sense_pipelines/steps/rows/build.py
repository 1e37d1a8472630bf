"""Writes the `rows` artifact: each row's cells, BM25 postings over them, and their links to passages."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from itertools import accumulate
from pathlib import Path

import pyarrow as pa

from sense_pipelines.steps.languages import choose_analyzer
from sense_pipelines.steps.rows.cells import Cells, TableCells, node_cells, table_cells
from sense_pipelines.steps.rows.entity_linking import CellLinker, stems_of
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import map_arrow, write_arrow, write_arrow_files
from sense_runtime.artifacts.phrases import hash_keys
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.graph.store.reader import Graph
from sense_runtime.indexing.terms import bm25_tables
from sense_runtime.text.names import MAX_NAME_WORDS
from sense_runtime.text.words import Analyzer, phrase_key

_NAME_CHARS = 300


def build_rows(
    tables: Path,
    chunks: Path,
    graph: Path,
    triples: Sequence[str],
    out: Path,
    report: LoadReport,
    advance: Callable[[int], None],
) -> None:
    with closing(Graph(graph)) as stored:
        parts = list(table_cells(tables, report))
        tabulated = {part.table.id.partition(".")[0] for part in parts}
        parts += node_cells(stored, [source for source in triples if source not in tabulated], report)
    rows = [(number, cells) for number, part in enumerate(parts) for cells in part.rows]
    starts = accumulate((len(part.rows) for part in parts), initial=0)
    listed = [vars(part.table) | {"start": start} for part, start in zip(parts, starts, strict=False)]
    write_arrow(out / layout.INDEXED_TABLES_FILE, pa.Table.from_pylist(listed, layout.INDEXED_TABLES))
    write_arrow(out / layout.ROWS_FILE, _table(rows, layout.ROW_ITEMS))
    passages = map_arrow(chunks / layout.PASSAGES_FILE)
    analyzer = choose_analyzer(passages)  # The index's, since one set of a query's terms is looked up in both.
    _write_terms(out / layout.HEADER_TERMS, [part.header for part in parts], analyzer, lambda done: None)
    texts = ["\n".join(text for _, text in _values(parts[number], cells)) for number, cells in rows]
    _write_terms(out / layout.CELL_TERMS, texts, analyzer, advance)

    names = [(key, row) for row, (number, cells) in enumerate(rows) for key in _name_keys(parts[number], cells)]
    keys = pa.array(hash_keys(key for key, _ in names), pa.uint64())
    by_key = pa.table([keys, [row for _, row in names]], layout.ROW_NAMES).sort_by("key")
    write_arrow(out / layout.ROW_NAMES_FILE, by_key)
    links = _table(list(_links(parts, rows, CellLinker(passages))) if rows else [], layout.ROW_LINKS)
    write_arrow(out / layout.ROW_LINKS_FILE, links)
    by_passage = links.sort_by([("passage", "ascending"), ("strength", "descending")])
    write_arrow(out / layout.PASSAGE_LINKS_FILE, by_passage.select(["passage", "row"]))


def _values(part: TableCells, cells: Cells) -> Iterator[tuple[int, str]]:
    """The cells that are neither empty nor, in a node, a relation's name."""
    return ((column, text) for column, text in enumerate(cells) if text and (part.table.columns or column % 2 == 0))


def _name_keys(part: TableCells, cells: Cells) -> set[str]:
    return {key for _, text in _values(part, cells) if (key := _name_key(text))}


@lru_cache(maxsize=1 << 16)
def _name_key(text: str) -> str:
    if len(text) > _NAME_CHARS or not any(map(str.isalpha, text)) or not stems_of(text):
        return ""
    return key if (key := phrase_key(text)).count(" ") < MAX_NAME_WORDS else ""


def _links(
    parts: Sequence[TableCells], rows: Sequence[tuple[int, Cells]], linker: CellLinker
) -> Iterator[tuple[int, int, int, int, float]]:
    for row, (number, cells) in enumerate(rows if linker else []):
        values = [(column, text) for column, text in _values(parts[number], cells) if len(text) <= _NAME_CHARS]
        context = stems_of(parts[number].header).union(*(stems_of(text) for _, text in values))
        for column, text in values:
            for subject, strength in linker.named_by(text, context):
                yield row, column, subject.first, subject.count, strength


def _write_terms(folder: Path, texts: list[str], analyzer: Analyzer, advance: Callable[[int], None]) -> None:
    folder.mkdir()
    blank = pa.repeat("", len(texts))
    items = pa.table({"text": pa.array(texts, pa.large_string()), "context": blank, "section": blank})
    write_arrow_files(folder, bm25_tables(items, analyzer, advance))


def _table(rows: Sequence[Sequence[object]], schema: pa.Schema) -> pa.Table:
    return pa.table(list(zip(*rows, strict=True)) or [()] * len(schema), schema=schema)
