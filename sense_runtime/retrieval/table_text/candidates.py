"""The rows that a question may be about, and which of its terms each row, header and linked passage holds."""

import numpy as np
from numpy.typing import NDArray

from sense_runtime.artifacts.phrases import hash_keys
from sense_runtime.artifacts.postings import Postings
from sense_runtime.artifacts.rows import Numbers, RowIndex
from sense_runtime.kernels.arrays import Scores
from sense_runtime.kernels.bm25 import sum_postings, weights_at
from sense_runtime.kernels.top_k import top_rows
from sense_runtime.retrieval.bm25 import bm25_idf
from sense_runtime.retrieval.multihop.beam_search import ScoredPassages
from sense_runtime.retrieval.query import Query
from sense_runtime.text.language import particles
from sense_runtime.text.names import MAX_NAME_WORDS, name_spans, span_key
from sense_runtime.text.sentences import SENTENCE_END, split_after
from sense_runtime.text.words import stem, terms, words

_BY_KEYWORD = 40
_FROM_PASSAGES = 12
_ROWS_OF_A_NAME = 8
_PASSAGES_OF_A_CELL = 6
_READ_FOR_NAMES = 3
# What a term counts for a mentioned row when it is in the passage, but not in the sentence of the mention.
_ELSEWHERE = 0.4
# The rows of the likeliest few tables are all candidates where those are this short, since a question may pick its
# row by rank or by a linked passage, with no word of the row itself.
_WHOLE_SHEETS = 4
_SHORT_SHEET = 60


class RowCandidates:
    """Matrices have a row for each of the question's terms."""

    def __init__(self, index: RowIndex, query: Query, passages: ScoredPassages) -> None:
        self.index, self.query = index, query
        self.found = {row: passage.score for row, passage in passages.items()}
        """What multi-hop search found among the passages, best first."""
        sought, corpus = query.keywords.terms, query.corpus
        in_rows = index.cells.postings(sought)[1]
        self.idf = bm25_idf(corpus.document_frequencies(sought) + in_rows, len(corpus) + len(index))
        self.share: Scores = self.idf / (self.idf.sum() or np.float32(1))
        self.header_bm25 = self._bm25(index.headers, len(index.table_sizes), by_own_rarity=True)
        self.mentions = self._mentioned()
        self.rows = self._gather()
        self.sheets = index.table_of[self.rows]
        self.cells = index.cells_of(self.rows)
        self.links = index.links_of(self.rows, _PASSAGES_OF_A_CELL)
        self.in_header = self._weights(index.headers, self.sheets) > 0
        self.in_cells = self._weights(index.cells, self.rows) > 0
        self.in_links = self._weights(corpus.segments[0].index, self.links.passage)
        own = self.in_cells | self.in_header
        self.further_in_links = self.best_link(np.minimum(self.in_links, 1) * self.links.strength) * ~own
        self.further_in_mentions = np.zeros(own.shape)
        for row, held in self.mentions.items():
            self.further_in_mentions[:, self.rows.searchsorted(row)] = held
        self.further_in_mentions *= ~own
        self.held = own + np.maximum(self.further_in_links, self.further_in_mentions)

    def best_link(self, values: NDArray[np.floating], none: float = 0) -> NDArray[np.float64]:
        """For each row, the greatest of its links' values, which run along the last axis."""
        best = np.full((len(self.rows), *values.shape[:-1]), none, np.float64)
        np.maximum.at(best, self.links.row, values.T)
        return best.T

    def named(self, most_each: int) -> NDArray[np.bool_]:
        """For each row, whether the question holds one of its cells whole, with or without a particle after it."""
        parts = self.query.words
        bare = hash_keys(
            " ".join([*(word.stem for word in parts[start:last]), stem(without)])
            for last, ending in enumerate(parts)
            for without in particles().stripped_forms(ending.text)
            for start in range(max(0, last + 1 - MAX_NAME_WORDS), last + 1)
        )
        return np.isin(self.rows, self.index.named(np.concatenate([self.query.phrase_keys, bare]), most_each)[1])

    def _gather(self) -> Numbers:
        index = self.index
        scores = self._bm25(index.cells, len(index), by_own_rarity=False)
        with_header = np.where(scores > 0, scores + self.header_bm25[index.table_of], np.float32(-np.inf))
        near = np.array([*self.found, *self.query.top_k(_FROM_PASSAGES)[0].tolist()], np.int64)
        linked = index.linked_to(near[near < self.query.corpus.starts[1]], _ROWS_OF_A_NAME)
        rows = np.unique(
            np.concatenate([top_rows(with_header, _BY_KEYWORD), linked, np.array(list(self.mentions), np.int64)])
        )
        by_sheet = self.header_bm25.copy()
        np.maximum.at(by_sheet, index.table_of[rows], with_header[rows])
        by_sheet += self.idf.max(initial=0) * np.isin(np.arange(len(by_sheet)), index.table_of[linked])
        sheets = top_rows(np.where(by_sheet > 0, by_sheet, np.float32(-np.inf)), _WHOLE_SHEETS).tolist()
        short = [sheet for sheet in map(index.table, sheets) if sheet.count <= _SHORT_SHEET]
        return np.unique(
            np.concatenate([rows, *(np.arange(sheet.start, sheet.start + sheet.count) for sheet in short)])
        )

    def _mentioned(self) -> dict[int, Scores]:
        """The rows that the best passages mention by a whole cell, each with how well the mention holds each term."""
        query = self.query
        mentions: dict[int, Scores] = {}
        for passage, probability in list(self.found.items())[:_READ_FOR_NAMES]:
            text, in_passage = query.corpus.passage(passage).text, query.terms_in([passage])
            for sentence in split_after(text, SENTENCE_END):
                parts = words(sentence)
                keys = hash_keys({span_key(parts, span): None for span in name_spans(sentence, parts)})
                name, rows = self.index.named(keys, _ROWS_OF_A_NAME + 1)
                in_sentence = np.isin(query.keywords.terms, terms(sentence))
                held = np.float32(min(probability, 1) ** 0.25) * np.maximum(
                    in_sentence, _ELSEWHERE * in_passage, dtype=np.float32
                )
                for row in rows[np.bincount(name)[name] <= _ROWS_OF_A_NAME].tolist():
                    mentions[row] = np.maximum(mentions.get(row, held), held)
        return mentions

    def _bm25(self, postings: Postings, size: int, *, by_own_rarity: bool) -> Scores:
        offsets, counts = postings.postings(self.query.keywords.terms)
        idf = bm25_idf(counts.astype(np.int64), size) if by_own_rarity else self.idf
        return sum_postings(postings.posting_rows, postings.posting_weights, offsets, counts, idf, size)

    def _weights(self, postings: Postings, items: NDArray[np.integer]) -> Scores:
        spans = postings.postings(self.query.keywords.terms)
        return weights_at(postings.posting_rows, postings.posting_weights, *spans, items.astype(np.int64))
