"""The searchable passages: the build's index and any in-memory segments, under one row numbering."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import as_numpy, text_arrays
from sense_runtime.artifacts.documents import Documents, Passage, StoredDocument
from sense_runtime.artifacts.index import Index
from sense_runtime.artifacts.phrases import hash_keys
from sense_runtime.artifacts.stores import Stores
from sense_runtime.errors import SenseError, suggest
from sense_runtime.indexing.index import index_tables
from sense_runtime.indexing.mentions import mention_tables
from sense_runtime.kernels.arrays import Keys, Mask, Rows, Scores, Vectors
from sense_runtime.kernels.bm25 import find_terms, sum_segments
from sense_runtime.kernels.exact import dot_products
from sense_runtime.kernels.segments import SegmentArrays, Segments, segment_list
from sense_runtime.retrieval.parents import Parents
from sense_runtime.text.words import ENGLISH, Analyzer, well_formed

_MEAN_SAMPLE = 2_000
_PAIR_SAMPLE = 256
_LOW_QUANTILE = 0.05


@dataclass(frozen=True)
class Segment:
    documents: Documents
    index: Index

    @classmethod
    def of(cls, tables: Mapping[str, pa.Table]) -> "Segment":
        return cls(Documents(tables), Index(tables))

    @classmethod
    def in_memory(
        cls, documents: pa.Table, passages: pa.Table, vectors: Vectors, analyzer: Analyzer = ENGLISH
    ) -> "Segment":
        """Index passages in memory, without entity links."""
        return cls.of(segment_tables(documents, passages, vectors, analyzer, linked=False))

    @cached_property
    def mean_vector(self) -> Vectors:
        """The mean of an even sample of the vectors."""
        sample = self.index.vectors[:: len(self.index) // _MEAN_SAMPLE + 1]
        mean_vector: Vectors = sample.sum(axis=0) / np.float32(max(len(sample), 1))
        return mean_vector

    def arrays(self, start: int) -> SegmentArrays:
        index, names = self.index, self.index.mentions
        return SegmentArrays._make(
            [
                *(start, start + len(index), index.vectors, self.documents.document_rows),
                *text_arrays(self.documents.passages["text"]),
                *(index.keys, index.offsets, index.counts, index.posting_rows, index.posting_weights),
                *(index.term_starts, index.terms, index.title_starts, index.title_terms),
                *(names.keys, names.offsets, names.counts, names.subjects, names.posting_rows, names.posting_roles),
                *(names.starts, *names.of_passages, names.cue_starts, names.cues),
            ]
        )


def segment_tables(
    documents: pa.Table,
    passages: pa.Table,
    vectors: Vectors,
    analyzer: Analyzer,
    *,
    linked: bool,
    mean_length: float | None = None,
) -> dict[str, pa.Table]:
    tables = index_tables(documents, passages, vectors, analyzer, mean_length=mean_length)
    tables |= mention_tables(passages if linked else _without_text(passages), whole_corpus=False)
    return tables | {layout.DOCUMENTS_FILE: documents, layout.PASSAGES_FILE: passages}


def _without_text(passages: pa.Table) -> pa.Table:
    """They have no names to link, but the kernels still read a row of mentions for each."""
    blank = pa.repeat("", len(passages))
    return pa.table({"document_row": passages["document_row"], "title": blank, "section": blank, "text": blank})


class Corpus:
    """A sequence of segments. The first is the build's, and the rest hold ingested items."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        self.segments = segments
        self.analyzer = segments[0].index.analyzer
        self.starts = list(accumulate((len(segment.index) for segment in segments), initial=0))
        self.with_starts = list(zip(segments, self.starts, strict=False))
        """Each segment with its first row."""
        self.everything = np.ones(len(self), np.bool_)
        """The mask of no filter."""

    def __len__(self) -> int:
        return self.starts[-1]

    def passage(self, row: int) -> Passage:
        segment, local_row = self.locate(row)
        return segment.documents.passage(local_row)

    def locate(self, row: int) -> tuple[Segment, int]:
        number = bisect_right(self.starts, row) - 1
        return self.segments[number], row - self.starts[number]

    def find(self, passage_id: str) -> int | None:
        """Return a passage's row. If several segments have the id, the latest wins."""
        rows = self.find_all([passage_id])
        return int(rows[-1]) if len(rows) else None

    def find_all(self, passage_ids: Sequence[str]) -> Rows:
        """Return the rows of the ids that exist, in ascending order."""
        keys = np.unique(hash_keys(map(well_formed, passage_ids)))
        return np.sort(
            np.concatenate([start + segment.index.rows_with_ids(keys) for segment, start in self.with_starts])
        )

    def find_document(self, name: str) -> int:
        """The first row of the document with this id, or with this `source:id`."""
        rows = []
        for segment, start in self.with_starts:
            rows += (start + segment.documents.document_rows.searchsorted(segment.documents.rows_named(name))).tolist()
        if len(rows) > 1:
            choices = ", ".join(f"{document.source}:{document.id}" for document in map(self.document, rows))
            raise SenseError(f"Several sources have a document '{name}'. Use one of: {choices}.")
        if not rows:
            # Fuzzy matching is slow, so suggestions come from the first ids only.
            offered = self.segments[0].documents.documents["id"][:20_000].to_pylist()
            raise SenseError(f"There is no hit or document '{name}'. {suggest(name, offered)}")
        return int(rows[0])

    def document(self, row: int) -> StoredDocument:
        segment, local_row = self.locate(row)
        return segment.documents.document(int(segment.documents.document_rows[local_row]))

    @cached_property
    def document_rows(self) -> NDArray[np.int32]:
        """Each row's document number. The numbers never decrease."""
        first, *others = (segment.documents.document_rows for segment in self.segments)
        starts = accumulate(len(segment.documents.documents) for segment in self.segments)
        return np.concatenate([first, *map(np.add, others, starts)]) if others else first

    @cached_property
    def importance(self) -> Scores:
        by_document = np.concatenate([as_numpy(segment.documents.documents["importance"]) for segment in self.segments])
        return by_document[self.document_rows]

    @cached_property
    def uniform_importance(self) -> float | None:
        """The importance that every row has, or None if they differ."""
        return None if not len(self) or np.ptp(self.importance) else float(self.importance[0])

    @cached_property
    def mean_vector(self) -> Vectors:
        shares = np.diff(self.starts).astype(np.float32) / max(len(self), 1)
        mean_vector: Vectors = shares @ np.array([segment.mean_vector for segment in self.segments])
        return mean_vector

    @property
    def added_documents(self) -> int:
        """The number of documents outside the first segment."""
        return sum(len(segment.documents.documents) for segment in self.segments[1:])

    @cached_property
    def parents(self) -> Parents:
        return Parents.of(self.document_rows, [segment.documents.passages["section"] for segment in self.segments])

    @cached_property
    def low_cosine(self) -> float:
        """The cosine of two passages that are about as unlike as any here. For some models it is far above zero."""
        sample = self.vectors(np.arange(0, len(self), len(self) // _PAIR_SAMPLE + 1))
        return float(np.quantile(sample @ sample.T, _LOW_QUANTILE)) if len(sample) else 0.0

    def rows_of_document(self, row: int) -> range:
        return range(*self.document_rows.searchsorted([self.document_rows[row], self.document_rows[row] + 1]))

    def opens_document(self, rows: Rows) -> Mask:
        opens: Mask = (rows == 0) | (self.document_rows[rows - 1] != self.document_rows[rows])
        return opens

    def vectors(self, rows: Sequence[int] | Rows) -> Vectors:
        rows = np.asarray(rows, np.int64)
        built = self.segments[0].index.vectors
        if rows.max(initial=-1) < len(built):
            return built[rows]
        found = np.empty((len(rows), built.shape[1]), np.float32)
        for segment, (start, stop) in zip(self.segments, pairwise(self.starts), strict=True):
            inside = (rows >= start) & (rows < stop)
            found[inside] = segment.index.vectors[rows[inside] - start]
        return found

    def cosines(self, direction: Vectors) -> Scores:
        """Each row's dot product with `direction`, from the vectors themselves."""
        target = np.array([direction], np.float32)
        return np.concatenate([dot_products(segment.index.vectors, target)[0] for segment in self.segments])

    @cached_property
    def arrays(self) -> Segments:
        """For kernels."""
        return segment_list([segment.arrays(start) for segment, start in self.with_starts])

    def document_frequencies(self, terms: Sequence[str]) -> Rows:
        return self.terms(hash_keys(terms)).counts

    def terms(self, keys: Keys) -> "TermPostings":
        return TermPostings(self, *find_terms(self.arrays, keys))


class TermPostings(NamedTuple):
    """The postings of some terms, in every segment."""

    corpus: Corpus
    offsets: Rows
    segment_counts: Rows
    counts: Rows
    """Each term's document frequency, counted in passages."""

    def bm25(self, idf: Scores, *, binary: bool = False) -> Scores:
        """Score every row. With `binary`, a term counts its `idf` however often it occurs."""
        return sum_segments(self.corpus.arrays, self.offsets, self.segment_counts, idf, binary, len(self.corpus))


def base_corpus(stores: Stores) -> Corpus:
    """Return the build's own passages, without anything that was ingested."""
    return Corpus([Segment(stores.documents, stores.index)])
