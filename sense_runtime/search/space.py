"""The passages that a search runs over: a build's, and any held in memory beside them, under one row numbering."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import as_numpy, vector_column
from sense_runtime.artifacts.documents import Documents, Passage, StoredDocument, one_document
from sense_runtime.artifacts.index import Index
from sense_runtime.artifacts.indexing import field_table, keyword_tables
from sense_runtime.artifacts.linking import mention_tables
from sense_runtime.embedding.base import Vectors
from sense_runtime.kernels.scoring import Scores, best_in_groups, dot_products, sum_postings, sum_presence, top_rows
from sense_runtime.stores import Stores

_CENTRE_SAMPLE = 2_000


@dataclass(frozen=True)
class Segment:
    documents: Documents
    index: Index

    @classmethod
    def in_memory(cls, documents: pa.Table, passages: pa.Table, vectors: Vectors, *, linked: bool = False) -> "Segment":
        tables = keyword_tables(passages) | mention_tables(
            passages if linked else passages.slice(0, 0), whole_corpus=False
        )
        tables |= {
            layout.DOCUMENTS_FILE: documents,
            layout.PASSAGES_FILE: passages,
            layout.VECTORS_FILE: pa.table({"vector": vector_column(vectors)}),
            layout.FIELDS_FILE: field_table(documents),
        }
        return cls(Documents(tables), Index(tables))


class Space:
    def __init__(self, segments: Sequence[Segment], visible: NDArray[np.bool_] | None = None) -> None:
        """A row that is not `visible` was replaced or forgotten, and is never found."""
        self.segments = segments
        self.starts = list(accumulate((len(segment.index) for segment in segments), initial=0))
        self.visible = np.ones(len(self), np.bool_) if visible is None else visible

    def __len__(self) -> int:
        return self.starts[-1]

    def passage(self, row: int) -> Passage:
        segment, within = self.locate(row)
        return segment.documents.passage(within)

    def titles(self, rows: Sequence[int]) -> list[str]:
        return list(
            pa.chunked_array([segment.documents.passages["title"] for segment in self.segments])
            .take(pa.array(rows, pa.int64()))
            .to_pylist()
        )

    def locate(self, row: int) -> tuple[Segment, int]:
        number = bisect_right(self.starts, row) - 1
        return self.segments[number], row - self.starts[number]

    def find(self, passage_id: str) -> int | None:
        """The row of a hit. A later segment comes first, as it does for everything that is looked up by name."""
        rows = self.find_all([passage_id])
        return int(rows[-1]) if len(rows) else None

    def find_all(self, passage_ids: Sequence[str]) -> NDArray[np.int64]:
        """The rows of those that are still there, in ascending order."""
        wanted = pa.array(passage_ids, pa.string())
        parts = [
            start + as_numpy(pc.indices_nonzero(pc.is_in(segment.documents.passages["id"], wanted))).astype(np.int64)
            for segment, start in zip(self.segments, self.starts, strict=False)
        ]
        rows = np.concatenate(parts)
        return rows[self.visible[rows]]

    def find_document(self, name: str) -> int:
        """The first row of the document with this id, or with this `source:id`."""
        rows = [
            row
            for segment, start in zip(self.segments, self.starts, strict=False)
            for row in (
                start + segment.documents.document_rows.searchsorted(segment.documents.rows_named(name))
            ).tolist()
            if self.visible[row]
        ]
        one_document(name, [self.document(row) for row in rows], self.segments[0].documents)
        return int(rows[0])

    def document(self, row: int) -> StoredDocument:
        segment, within = self.locate(row)
        return segment.documents.document(int(segment.documents.document_rows[within]))

    @cached_property
    def document_rows(self) -> NDArray[np.int32]:
        """For each row, a number that the rows of one document share. It never falls."""
        first, *others = (segment.documents.document_rows for segment in self.segments)
        starts = list(accumulate(len(segment.documents.documents) for segment in self.segments))
        return (
            np.concatenate([first, *(rows + start for rows, start in zip(others, starts, strict=False))])
            if others
            else first
        )

    @cached_property
    def importance(self) -> NDArray[np.float32]:
        by_document = np.concatenate([as_numpy(segment.documents.documents["importance"]) for segment in self.segments])
        by_row: NDArray[np.float32] = by_document[self.document_rows]
        return by_row

    @cached_property
    def centre(self) -> Vectors:
        """The mean of an even sample of the vectors."""
        sample = self.vectors(np.arange(0, len(self), len(self) // _CENTRE_SAMPLE + 1))
        centre: Vectors = sample.sum(axis=0) / np.float32(max(len(sample), 1))
        return centre

    @property
    def added_documents(self) -> int:
        """How many documents there are beside the first segment's."""
        first = self.starts[1]
        return len(np.unique(self.document_rows[first:][self.visible[first:]]))

    def best_of_documents(self, scores: Scores, k: int) -> NDArray[np.int64]:
        """The best row of each of the k best documents, best first."""
        return top_rows(best_in_groups(scores, self.document_rows), k)

    def rows_of_document(self, row: int) -> range:
        return range(*self.document_rows.searchsorted([self.document_rows[row], self.document_rows[row] + 1]))

    def neighbours(self, rows: NDArray[np.int64]) -> list[NDArray[np.int64]]:
        """The rows before and the rows after, each within its document: at either end, the row itself."""
        beside = (np.clip(rows + step, 0, len(self) - 1) for step in (-1, 1))
        return [np.where(self.document_rows[near] == self.document_rows[rows], near, rows) for near in beside]

    def vectors(self, rows: Sequence[int] | NDArray[np.int64]) -> Vectors:
        rows = np.asarray(rows, np.int64)
        found = np.empty((len(rows), self.segments[0].index.vectors.shape[1]), np.float32)
        for segment, start in zip(self.segments, self.starts, strict=False):
            here = (rows >= start) & (rows < start + len(segment.index))
            found[here] = segment.index.vectors[rows[here] - start]
        return found

    def cosines(self, direction: Vectors, allowed: NDArray[np.bool_] | None = None) -> Scores:
        """Each row's dot product with `direction`, or -inf where it is not allowed."""
        allowed = self.visible if allowed is None else allowed
        return np.concatenate(
            [
                dot_products(segment.index.vectors, direction, allowed[start : start + len(segment.index)])
                for segment, start in zip(self.segments, self.starts, strict=False)
            ]
        )

    def passages_with(self, terms: Sequence[str]) -> NDArray[np.int64]:
        """How many passages hold each term."""
        counts: NDArray[np.int64] = np.sum([segment.index.postings(terms)[1] for segment in self.segments], axis=0)
        return counts

    def bm25(self, terms: Sequence[str], weights: NDArray[np.float32]) -> Scores:
        indexes = [segment.index for segment in self.segments]
        return np.concatenate(
            [sum_postings(i.posting_rows, i.posting_weights, *i.postings(terms), weights, len(i)) for i in indexes]
        )

    def presence(self, terms: Sequence[str], weights: NDArray[np.float32]) -> Scores:
        """For each row, the sum of the weights of the terms that it holds."""
        indexes = [segment.index for segment in self.segments]
        return np.concatenate([sum_presence(i.posting_rows, *i.postings(terms), weights, len(i)) for i in indexes])


def build_space(stores: Stores) -> Space:
    return Space([Segment(stores.documents, stores.index)])
