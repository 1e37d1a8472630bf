"""Holds chunked documents as Arrow rows, so that those of an unchanged file never become Python objects."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.indexing.columns import flattened
from sense_runtime.indexing.passages import ChunkedDocument, passage_rows, with_distinct_ids

_DOCUMENT = pa.struct([*layout.DOCUMENTS, ("links", pa.list_(pa.string())), ("passages", pa.int32())])
# A row for each file, or batch of records. Its report is JSON, or null if there is nothing to report.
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


def documents_of(parts: pa.Table) -> pa.Table:
    """With each one's `links` as it writes them, and the number of its `passages`."""
    return pa.Table.from_struct_array(flattened(parts["documents"])[1])


def passages_of(parts: pa.Table) -> pa.Table:
    passages = pa.Table.from_struct_array(flattened(parts["passages"])[1])
    counts = pc.struct_field(pc.list_flatten(parts["documents"]), "passages").to_numpy()
    rows = pa.array(np.arange(len(counts), dtype=np.int32).repeat(counts))
    return with_distinct_ids(passages.set_column(layout.PASSAGES.names.index("document_row"), "document_row", rows))
