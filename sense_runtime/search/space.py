"""The passages that a search runs over: a build's, and any held in memory beside them, under one row numbering."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import vector_column
from sense_runtime.artifacts.documents import Documents, Passage
from sense_runtime.artifacts.index import Index
from sense_runtime.artifacts.indexing import field_table, keyword_tables
from sense_runtime.embedding.base import Vectors
from sense_runtime.kernels.scoring import Scores, dot_products, sum_postings
from sense_runtime.stores import Stores


@dataclass(frozen=True)
class Segment:
    documents: Documents
    index: Index

    @classmethod
    def in_memory(cls, documents: pa.Table, passages: pa.Table, vectors: Vectors) -> "Segment":
        tables = keyword_tables(passages) | {
            layout.DOCUMENTS_FILE: documents,
            layout.PASSAGES_FILE: passages,
            layout.VECTORS_FILE: pa.table({"vector": vector_column(vectors)}),
            layout.FIELDS_FILE: field_table(documents),
        }
        return cls(Documents(tables), Index(tables))


class Space:
    def __init__(self, segments: Sequence[Segment]) -> None:
        self.segments = segments
        self.starts = list(accumulate((len(segment.index) for segment in segments), initial=0))

    def __len__(self) -> int:
        return self.starts[-1]

    def passage(self, row: int) -> Passage:
        segment, within = self.locate(row)
        return segment.documents.passage(within)

    def locate(self, row: int) -> tuple[Segment, int]:
        number = bisect_right(self.starts, row) - 1
        return self.segments[number], row - self.starts[number]

    def vectors(self, rows: Sequence[int]) -> Vectors:
        found = [segment.index.vectors[within] for segment, within in map(self.locate, rows)]
        return np.array(found, np.float32).reshape(len(found), self.segments[0].index.vectors.shape[1])

    def cosines(self, direction: Vectors, allowed: NDArray[np.bool_] | None = None) -> Scores:
        """Each row's dot product with `direction`, or -inf where it is not allowed."""
        allowed = np.ones(len(self), np.bool_) if allowed is None else allowed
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


def build_space(stores: Stores) -> Space:
    return Space([Segment(stores.documents, stores.index)])
