"""The tables that a build would make of some documents, without a build."""

import pyarrow as pa

from sense_runtime.artifacts import layout
from sense_runtime.indexing.passages import PassageTableBuilder, with_distinct_ids


class PassageTables(PassageTableBuilder):
    def documents(self):
        return pa.Table.from_pylist(self.document_rows, layout.DOCUMENTS)

    def passages(self):
        return with_distinct_ids(pa.Table.from_pylist(self.passage_rows, layout.PASSAGES))
