"""Holds chunked documents as Arrow rows, so that those of an unchanged file never become Python objects."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.documents import format_location
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.indexing.columns import batches, flattened
from sense_runtime.indexing.passages import ChunkedDocument, passage_id, passage_rows

_DOCUMENT = pa.struct([*layout.DOCUMENTS, ("links", pa.list_(pa.string())), ("passages", pa.int32())])
# A row for each file or record. Its report is JSON, or null if there is nothing to report.
PARTS = pa.schema(
    [
        ("key", pa.string()),
        ("report", pa.large_string()),
        ("documents", pa.large_list(_DOCUMENT)),
        ("passages", pa.large_list(pa.struct(layout.PASSAGES))),
    ]
)
_BATCH_PASSAGES = 2_000


class Parts:
    def __init__(self) -> None:
        self._tables = [PARTS.empty_table()]
        self._rows: list[tuple[object, ...]] = []
        self._passages = 0

    def add(
        self, key: str, source: str, documents: Iterable[ChunkedDocument], report: LoadReport | None = None
    ) -> None:
        rows, passages = [], []
        for document in documents:
            rows.append(document.row | {"source": source, "links": document.links, "passages": len(document.passages)})
            passages += passage_rows(source, document, 0)
        self._rows.append(
            (key, report.model_dump_json() if report and report != LoadReport() else None, rows, passages)
        )
        self._passages += len(passages)
        if self._passages > _BATCH_PASSAGES:
            self._flush()

    def table(self) -> pa.Table:
        self._flush()
        return pa.concat_tables(self._tables)

    def _flush(self) -> None:
        if self._rows:
            self._tables.append(pa.table(list(zip(*self._rows, strict=True)), schema=PARTS))
        self._rows, self._passages = [], 0


def unnested(parts: pa.Table, first_row: int) -> tuple[pa.Table, pa.Table]:
    """The documents, each with its `links` as it writes them, and the passages. `first_row` is the first document's."""
    documents, passages = (pa.Table.from_struct_array(flattened(parts[name])[1]) for name in ("documents", "passages"))
    rows = np.arange(first_row, first_row + len(documents), dtype=np.int32).repeat(documents["passages"].to_numpy())
    return documents, _with(passages, document_row=rows)


def identified(documents: pa.Table, passages: pa.Table, ids: list[str], places: list[str]) -> tuple[pa.Table, pa.Table]:
    """Give records, and their passages, what follows from their ids and places."""
    documents = _with(documents, id=ids, place=places)
    own = documents.select(["id", "file", "place"]).take(np.arange(len(ids)).repeat(documents["passages"].to_numpy()))
    passages, parts = _with(passages, document=own["id"]), []
    for batch, owners in zip(batches(passages), batches(own), strict=True):
        identities = (batch[name].to_pylist() for name in ("source", "document", "text"))
        where = zip(owners["file"].to_pylist(), owners["place"].to_pylist(), batch["location"].to_pylist(), strict=True)
        locations = [format_location(file, place, 0, 0) if place else by_lines for file, place, by_lines in where]
        parts.append(_with(batch, id=list(map(passage_id, *identities)), location=locations))
    return documents, pa.concat_tables(parts)


def _with(table: pa.Table, **columns: object) -> pa.Table:
    return pa.table([columns.get(name, table[name]) for name in table.column_names], schema=table.schema)
