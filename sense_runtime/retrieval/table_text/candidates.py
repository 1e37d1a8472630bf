"""Gathers the rows that a question may be about, and records which of its terms each row and its links hold."""

import numpy as np
from numpy.typing import NDArray

from sense_runtime.artifacts.index import Postings
from sense_runtime.artifacts.phrases import hash_keys
from sense_runtime.artifacts.rows import RowIndex
from sense_runtime.kernels.arrays import Rows, Scores
from sense_runtime.kernels.bm25 import bm25_idf, sum_postings, weights_at
from sense_runtime.kernels.top_k import top_rows
from sense_runtime.retrieval.multihop.beam_search import ScoredPassages
from sense_runtime.retrieval.query import Query
from sense_runtime.text.language import particles
from sense_runtime.text.names import MAX_NAME_WORDS, name_spans, span_key
from sense_runtime.text.sentences import SENTENCE_END, split_after
from sense_runtime.text.words import stem, words

_BM25_ROWS = 40
_HYBRID_PASSAGES = 12
_MAX_ROWS_PER_NAME = 8
_MAX_PASSAGES_PER_CELL = 6
_PASSAGES_READ_FOR_MENTIONS = 3
# The weight of a term that is in a passage which mentions the row, but not in the sentence of the mention.
_OUTSIDE_SENTENCE_WEIGHT = 0.4
# The rows of the likeliest few tables are all candidates where those are this short, since a question may pick its
# row by rank or by a linked passage, with no word of the row itself.
_WHOLE_TABLES = 4
_MAX_WHOLE_TABLE_ROWS = 60


class RowCandidates:
    """The candidate rows. Each `in_*` and `only_in_*` matrix has a line for each of the question's terms."""

    def __init__(self, index: RowIndex, query: Query, passages: ScoredPassages) -> None:
        self.index, self.query = index, query
        self.passage_scores = {row: passage.score for row, passage in passages.items()}
        """What multi-hop search found among the passages, best first."""
        query_terms, corpus = query.keywords.terms, query.corpus
        in_rows = index.cells.postings(query_terms)[1]
        self.idf = bm25_idf(corpus.document_frequencies(query_terms) + in_rows, len(corpus) + len(index))
        self.share: Scores = self.idf / (self.idf.sum() or np.float32(1))
        self.header_bm25 = self._bm25(index.headers, len(index.table_sizes), local_idf=True)
        self.mentions = self._mentioned_rows()
        self.rows = self._candidate_rows()
        self.tables = index.table_of[self.rows]
        self.cells = index.cells_of(self.rows)
        self.links = index.links_of(self.rows, _MAX_PASSAGES_PER_CELL)
        self.in_header = self._weights(index.headers, self.tables) > 0
        self.in_cells = self._weights(index.cells, self.rows) > 0
        self.in_links = self._weights(corpus.segments[0].index, self.links.passage)
        self.in_row = self.in_cells | self.in_header
        self.link_bm25 = self.share @ (self.in_links * ~self.in_row[:, self.links.row])
        self.only_in_links = self.best_link(np.minimum(self.in_links, 1) * self.links.strength) * ~self.in_row
        self.only_in_mentions = np.zeros(self.in_row.shape)
        for row, term_weights in self.mentions.items():
            self.only_in_mentions[:, self.rows.searchsorted(row)] = term_weights
        self.only_in_mentions *= ~self.in_row
        self.covered = self.in_row + np.maximum(self.only_in_links, self.only_in_mentions)

    def best_link(self, values: NDArray[np.floating], default: float = 0) -> NDArray[np.float64]:
        """For each row, the greatest of its links' values, which run along the last axis."""
        best = np.full((len(self.rows), *values.shape[:-1]), default, np.float64)
        np.maximum.at(best, self.links.row, values.T)
        return best.T

    def has_cell_in_question(self, limit: int) -> NDArray[np.bool_]:
        """For each row, whether the question holds one of its cells whole, with or without a particle after it."""
        parts = self.query.words
        bare = hash_keys(
            " ".join([*(word.stem for word in parts[start:last]), stem(without)])
            for last, ending in enumerate(parts)
            for without in particles().stripped_forms(ending.text)
            for start in range(max(0, last + 1 - MAX_NAME_WORDS), last + 1)
        )
        return np.isin(self.rows, self.index.named(np.concatenate([self.query.phrase_keys, bare]), limit)[1])

    def _candidate_rows(self) -> Rows:
        index = self.index
        scores = self._bm25(index.cells, len(index), local_idf=False)
        with_header = np.where(scores > 0, scores + self.header_bm25[index.table_of], np.float32(-np.inf))
        near = np.array([*self.passage_scores, *self.query.top_k(_HYBRID_PASSAGES)[0].tolist()], np.int64)
        linked = index.linked_to(near[near < self.query.corpus.starts[1]], _MAX_ROWS_PER_NAME)
        rows = np.array([*top_rows(with_header, _BM25_ROWS), *linked, *self.mentions], np.int64)
        by_table = self.header_bm25.copy()
        np.maximum.at(by_table, index.table_of[rows], with_header[rows])
        by_table += self.idf.max(initial=0) * np.isin(np.arange(len(by_table)), index.table_of[linked])
        tables = top_rows(np.where(by_table > 0, by_table, np.float32(-np.inf)), _WHOLE_TABLES).tolist()
        short = [table for table in map(index.table, tables) if table.count <= _MAX_WHOLE_TABLE_ROWS]
        return np.unique(np.concatenate([rows, *(table.start + np.arange(table.count) for table in short)]))

    def _mentioned_rows(self) -> dict[int, Scores]:
        """Find the rows whose cells the best passages mention, each with the weight of each term near the mention."""
        query = self.query
        mentions: dict[int, Scores] = {}
        for passage, probability in list(self.passage_scores.items())[:_PASSAGES_READ_FOR_MENTIONS]:
            text, in_passage = query.corpus.passage(passage).text, query.terms_in([passage])
            for sentence in split_after(text, SENTENCE_END):
                parts = words(sentence)
                keys = hash_keys({span_key(parts, span): None for span in name_spans(sentence, parts)})
                name, rows = self.index.named(keys, _MAX_ROWS_PER_NAME + 1)
                in_sentence = np.isin(query.keywords.terms, query.corpus.analyzer.terms(sentence))
                nearness = np.maximum(in_sentence, _OUTSIDE_SENTENCE_WEIGHT * in_passage, dtype=np.float32)
                term_weights = np.float32(min(probability, 1) ** 0.25) * nearness
                for row in rows[np.bincount(name)[name] <= _MAX_ROWS_PER_NAME].tolist():
                    mentions[row] = np.maximum(mentions.get(row, term_weights), term_weights)
        return mentions

    def _bm25(self, postings: Postings, size: int, *, local_idf: bool) -> Scores:
        offsets, counts = postings.postings(self.query.keywords.terms)
        idf = bm25_idf(counts.astype(np.int64), size) if local_idf else self.idf
        return sum_postings(postings.posting_rows, postings.posting_weights, offsets, counts, idf, size)

    def _weights(self, postings: Postings, items: NDArray[np.integer]) -> Scores:
        spans = postings.postings(self.query.keywords.terms)
        return weights_at(postings.posting_rows, postings.posting_weights, *spans, items.astype(np.int64))
