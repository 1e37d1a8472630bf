"""Query analysis: a query's terms, embedding and entity matches, each computed once for all retrieval stages."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sense_runtime.artifacts.phrases import hash_keys
from sense_runtime.kernels.arrays import EntityMatches, Keys, Mask, Objective, Rows, Scores, Vectors
from sense_runtime.kernels.bm25 import bm25_idf, terms_held
from sense_runtime.kernels.lookups import isin_sorted
from sense_runtime.lazy import lazy
from sense_runtime.models.embedding.base import Embedder
from sense_runtime.retrieval.bm25 import Keywords, cosine_spread
from sense_runtime.retrieval.cone import Cone
from sense_runtime.retrieval.corpus import Corpus
from sense_runtime.retrieval.entity_postings import EntityPostings, entity_postings
from sense_runtime.retrieval.knn import NEAREST, KnnSearch, TopK
from sense_runtime.retrieval.named_documents import NamedDocuments
from sense_runtime.text.language import question_form
from sense_runtime.text.names import MAX_NAME_WORDS, Span
from sense_runtime.text.words import Word, words


@dataclass(frozen=True)
class EntityMatch:
    """A span of the query that names a passage's subject."""

    span: Span
    share: float
    """The IDF-weighted share of the query's terms that the name takes up."""
    passage_count: int
    """How many passages hold the name."""
    subject_count: int
    whole: bool
    """Whether it is not merely part of a longer name in the query."""


class Query:
    """A search's text, filter and scores over one corpus. Call `embed` or `set_vector` before using any cosine."""

    def __init__(self, corpus: Corpus, text: str, allowed: Mask | None = None) -> None:
        self.corpus = corpus
        self.text = text
        self.allowed = corpus.everything if allowed is None else allowed
        self.keywords = Keywords.of(corpus, text)
        self.cone: Cone | None = None
        self.bm25 = self.masked(self.keywords.bm25())
        self.top_bm25 = float(self.bm25.max(initial=0)) or 1.0
        self.bm25 /= np.float32(self.top_bm25)

    def embed(self, embedder: Embedder) -> Self:
        return self.set_vector(embedder.embed_queries([self.text])[0])

    def set_vector(self, vector: Vectors) -> Self:
        self.vector, self.knn = vector, KnnSearch(self.corpus, vector, repeats=True)
        return self

    def within(self, cone: Cone) -> "Query":
        """Return a copy that allows only the rows inside the cone, with its scores on the same scale."""
        narrowed = copy(self)
        narrowed.cone, narrowed.top_cosine, narrowed.entity_matches = cone, self.top_cosine, self.entity_matches
        return narrowed

    def allows(self, rows: Rows) -> Mask:
        return self.cone.scores(rows) > -np.inf if self.cone else self.allowed[rows]

    def masked(self, scores: Scores) -> Scores:
        """Zero the scores of the rows that the filter leaves out."""
        return scores if self.allowed is self.corpus.everything else scores * self.allowed

    def term_of(self, word: Word) -> str:
        """The keyword term of one of `words`. Its `stem`, by which names are matched, is English in every pack."""
        return self.corpus.analyzer.term(self.text[word.start : word.end])

    def terms_in(self, rows: Sequence[int]) -> Mask:
        """For each term, whether one of these passages has it."""
        held: Mask = terms_held(self.corpus.arrays, np.array([rows], np.int64), self.keywords.keys)[0]
        return held

    def nearest(self, k: int) -> TopK:
        return self.knn.top_k(NEAREST, k, self.allowed)

    def top_k(self, k: int) -> TopK:
        """Hybrid search: return the k best rows by BM25 and cosine, fused."""
        return self._fused_top_k(k, self.bm25)

    def candidates(self, k: int) -> TopK:
        """The first stage of multi-hop search: hybrid search that heeds named documents and abbreviations."""
        bonus = self.topic_bm25 if self.other_form_bm25 is None else self.topic_bm25 + self.other_form_bm25
        penalties = self.named_documents.penalties
        return self._fused_top_k(k, bonus if penalties is None else bonus + (penalties.max() - penalties))

    def _fused_top_k(self, k: int, bonus: Scores) -> TopK:
        objective = Objective(cosine=1 / self.cosine_spread, constant=-self.mean_cosine / self.cosine_spread)
        if self.cone:
            return self.cone.knn.top_k(self.cone.constrain(objective), k, self.allowed, bonus)
        return self.knn.top_k(objective, k, self.allowed, bonus)

    @lazy
    def named_documents(self) -> NamedDocuments:
        names = " ".join(word for word in self.text.split() if not word.islower() or any(map(str.isdigit, word)))
        plain = set(self.corpus.analyzer.terms(self.text)).difference(self.corpus.analyzer.terms(names))
        return NamedDocuments.of(self.corpus, self.keywords.postings, [t not in plain for t in self.keywords.terms])

    @lazy
    def topic_idf(self) -> Scores:
        """The IDF of each term, less as much of it as goes to naming a document."""
        return self.keywords.idf * (1 - self.named_documents.sureness)

    @lazy
    def topic_bm25(self) -> Scores:
        """BM25 by `topic_idf`, over its maximum."""
        if self.named_documents.penalties is None:
            return self.bm25
        scores = self.masked(self.keywords.postings.bm25(self.topic_idf))
        return scores / (scores.max() or np.float32(1))

    @lazy
    def other_form_bm25(self) -> Scores | None:
        """BM25 of the long forms of the query's abbreviations, and the reverse, where a passage holds all of one.

        None if there are no such forms.
        """
        scores = []
        for keys in (form for part in self.corpus.segments for form in part.index.other_forms(self.phrase_keys)):
            if not isin_sorted(self.sorted_keys, keys).all():
                postings = self.corpus.terms(keys)
                held = postings.bm25(np.ones(len(keys), np.float32), binary=True) == len(keys)
                scores.append(held * bm25_idf(held.sum(keepdims=True), len(self.corpus)) / np.float32(self.top_bm25))
        return np.sum(scores, axis=0).clip(max=np.float32(1)) if scores else None

    def cosines(self, rows: Sequence[int] | Rows) -> Scores:
        return self.knn.scores(NEAREST, np.asarray(rows, np.int64))

    @lazy
    def sorted_keys(self) -> Keys:
        return np.sort(self.keywords.keys)

    @lazy
    def top_cosine(self) -> float:
        return float(self.nearest(1)[1].max(initial=-1))

    @lazy
    def coverage(self) -> Scores:
        return self.keywords.coverage()

    @lazy
    def mean_cosine(self) -> float:
        """The query's mean cosine to the whole corpus. A filter may leave too few passages for a baseline."""
        return float(self.corpus.mean_vector @ self.vector)

    @lazy
    def cosine_spread(self) -> float:
        return cosine_spread(self.top_cosine, self.mean_cosine)

    @lazy
    def words(self) -> list[Word]:
        return words(self.text)

    @lazy
    def _spans(self) -> list[Span]:
        count, is_stop = len(self.words), [word.is_stop for word in self.words]
        return [
            (start, end)
            for start in range(count)
            for end in range(start + 1 + is_stop[start], min(start + MAX_NAME_WORDS, count) + 1)
        ]

    @lazy
    def phrase_keys(self) -> NDArray[np.uint64]:
        """The hash of every n-gram of the query, since any of them may be a name."""
        stems = [word.stem for word in self.words]
        return hash_keys([" ".join(stems[start:end]) for start, end in self._spans])

    @lazy
    def entity_matches(self) -> dict[int, EntityMatch]:
        """The passages whose subject the query names, by row. Of several names, the weightiest is kept."""
        found = entity_postings(self.corpus, self.phrase_keys, subjects_only=np.ones(len(self.phrase_keys), np.bool_))
        spans = {span for name in found.name.tolist() if not self._is_question_prefix(span := self._spans[name])}
        shares = {span: self._share_of(span) for span in spans}
        entity_matches: dict[int, EntityMatch] = {}
        for name, row, _, passage_count, subject_count in zip(*(column.tolist() for column in found), strict=True):
            span = self._spans[name]
            if self.allowed[row] and shares.get(span, 0) > (entity_matches[row].share if row in entity_matches else 0):
                whole = not any(other != span and other[0] <= span[0] and span[1] <= other[1] for other in spans)
                entity_matches[row] = EntityMatch(span, shares[span], passage_count, subject_count, whole)
        return entity_matches

    @lazy
    def entity_match_columns(self) -> EntityMatches:
        matches = sorted(self.entity_matches.items())
        numbers = np.array([(row, *m.span, m.passage_count, m.subject_count, m.whole) for row, m in matches], np.int64)
        rows, start, end, passages, subjects, whole = numbers.reshape(-1, 6).T.copy()
        shares = np.array([match.share for _, match in matches], np.float32)
        return EntityMatches(rows, start, end, passages, subjects, whole > 0, shares)

    @lazy
    def entity_mentions(self) -> tuple[EntityPostings, Scores]:
        """The passages that hold a name of several words from the query, each with the name's share of the query."""
        multi_word = [number for number, (start, end) in enumerate(self._spans) if end - start > 1]
        found = entity_postings(self.corpus, self.phrase_keys[multi_word])
        shares = {name: self._share_of(self._spans[multi_word[name]]) for name in set(found.name.tolist())}
        return found, np.array([shares[name] for name in found.name.tolist()], np.float32)

    def _is_question_prefix(self, span: Span) -> bool:
        """Whether the span is only the start of a longer question, as `What is a pump` is of `What is a pump seal`."""
        first, last, following = self.words[span[0]], self.words[span[1] - 1], self.words[span[1] : span[1] + 1]
        is_plain = not last.is_stop and self.text[last.start].islower()
        goes_on = any(not word.is_stop and self.text[last.end : word.start] == " " for word in following)
        return is_plain and goes_on and first.text in question_form("question")

    def _share_of(self, span: Span) -> float:
        text = self.text[self.words[span[0]].start : self.words[span[1] - 1].end]
        return sum(self._term_shares.get(term, 0) for term in set(self.corpus.analyzer.terms(text)))

    @lazy
    def _term_shares(self) -> dict[str, float]:
        total = sum((weights := self.keywords.weights()).values()) or 1.0
        return {term: weight / total for term, weight in weights.items()}
