"""Writes the `rows` artifact."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from itertools import accumulate
from pathlib import Path

import pyarrow as pa

from sense_pipelines.steps.rows.sheets import Cells, SheetText, node_sheets, table_sheets
from sense_pipelines.steps.rows.subjects import Subjects, stems_of
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import map_arrow, write_arrow
from sense_runtime.artifacts.phrases import hash_keys
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.graph.store import Graph
from sense_runtime.indexing.index import bm25_tables
from sense_runtime.text.names import MAX_NAME_WORDS
from sense_runtime.text.words import phrase_key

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
        sheets = [*table_sheets(tables, report), *node_sheets(stored, triples, report)]
    rows = [(number, cells) for number, sheet in enumerate(sheets) for cells in sheet.rows]
    starts = accumulate((len(sheet.rows) for sheet in sheets), initial=0)
    listed = [
        vars(sheet) | {"start": start, "count": len(sheet.rows)} for sheet, start in zip(sheets, starts, strict=False)
    ]
    write_arrow(out / layout.INDEXED_TABLES_FILE, pa.Table.from_pylist(listed, layout.INDEXED_TABLES))
    write_arrow(out / layout.ROWS_FILE, _table(rows, layout.ROW_ITEMS))
    _write_terms(out / layout.HEADER_TERMS, [sheet.header for sheet in sheets], lambda done: None)
    texts = ["\n".join(text for _, text in _values(sheets[number], cells)) for number, cells in rows]
    _write_terms(out / layout.CELL_TERMS, texts, advance)

    names = [(key, row) for row, (number, cells) in enumerate(rows) for key in _name_keys(sheets[number], cells)]
    keys = pa.array(hash_keys(key for key, _ in names), pa.uint64())
    write_arrow(
        out / layout.ROW_NAMES_FILE, pa.table([keys, [row for _, row in names]], layout.ROW_NAMES).sort_by("key")
    )
    links = _table(list(_links(sheets, rows, Subjects(map_arrow(chunks / layout.PASSAGES_FILE)))), layout.ROW_LINKS)
    write_arrow(out / layout.ROW_LINKS_FILE, links)
    by_passage = links.sort_by([("passage", "ascending"), ("strength", "descending")])
    write_arrow(out / layout.PASSAGE_LINKS_FILE, by_passage.select(["passage", "row"]))


def _values(sheet: SheetText, cells: Cells) -> Iterator[tuple[int, str]]:
    """The cells that are neither empty nor, in a node, a relation's name."""
    return ((place, text) for place, text in enumerate(cells) if text and (sheet.columns or place % 2 == 0))


def _name_keys(sheet: SheetText, cells: Cells) -> set[str]:
    return {key for _, text in _values(sheet, cells) if (key := _name_key(text))}


@lru_cache(maxsize=1 << 16)
def _name_key(text: str) -> str:
    if len(text) > _NAME_CHARS or not any(map(str.isalpha, text)) or not stems_of(text):
        return ""
    return key if (key := phrase_key(text)).count(" ") < MAX_NAME_WORDS else ""


def _links(
    sheets: Sequence[SheetText], rows: Sequence[tuple[int, Cells]], subjects: Subjects
) -> Iterator[tuple[int, int, int, int, float]]:
    for row, (number, cells) in enumerate(rows if subjects else []):
        values = [(place, text) for place, text in _values(sheets[number], cells) if len(text) <= _NAME_CHARS]
        context = stems_of(sheets[number].header).union(*(stems_of(text) for _, text in values))
        for place, text in values:
            for subject, strength in subjects.named_by(text, context):
                yield row, place, subject.first, subject.count, strength


def _write_terms(folder: Path, texts: list[str], advance: Callable[[int], None]) -> None:
    folder.mkdir()
    blank = pa.repeat("", len(texts))
    items = pa.table({"text": pa.array(texts, pa.large_string()), "context": blank, "section": blank})
    for name, table in bm25_tables(items, advance).items():
        write_arrow(folder / name, table)


def _table(rows: Sequence[Sequence[object]], schema: pa.Schema) -> pa.Table:
    return pa.table(list(zip(*rows, strict=True)) or [()] * len(schema), schema=schema)
