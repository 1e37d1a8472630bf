"""A query, and what is measured once for it: its keywords, its vector, and the names in it."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sense_runtime.artifacts.phrases import hash_keys
from sense_runtime.kernels.arrays import Keys, Mask, Objective, Rows, Scores, Vectors
from sense_runtime.kernels.lookups import isin_sorted
from sense_runtime.lazy import lazy
from sense_runtime.models.embedding.base import Embedder
from sense_runtime.models.embedding.queries import WordVectors, embed_query
from sense_runtime.retrieval.bm25 import COSINE_WEIGHT, Keywords
from sense_runtime.retrieval.cone import Cone
from sense_runtime.retrieval.corpus import Corpus
from sense_runtime.retrieval.entity_postings import Bearers, bearers
from sense_runtime.retrieval.knn import NEAREST, KnnSearch, Leaders
from sense_runtime.text.language import question_form
from sense_runtime.text.names import MAX_NAME_WORDS, Span
from sense_runtime.text.words import Word, terms, words

_LEAST_SPREAD = 0.25
_HYBRID = Objective(cosine=COSINE_WEIGHT)


@dataclass(frozen=True)
class Naming:
    """The query names what a passage is about."""

    span: Span
    share: float
    """Of the query's terms, by rarity, that the name takes up."""
    count: int
    """How many passages the name stands in."""
    subjects: int
    whole: bool
    """Whether it is not merely part of a longer name in the query."""


class Namings(NamedTuple):
    """The same in columns, by ascending row."""

    rows: Rows
    start: Rows
    end: Rows
    holders: Rows
    subjects: Rows
    whole: Mask
    share: Scores


class Query:
    def __init__(
        self, corpus: Corpus, text: str, vector: Vectors, word_vectors: WordVectors, allowed: Mask | None = None
    ) -> None:
        self.corpus = corpus
        self.text = text
        self.vector = vector
        self._word_vectors = word_vectors
        self.allowed = corpus.everything if allowed is None else allowed
        self.keywords = Keywords.of(corpus, text)
        self.aim = KnnSearch(corpus, vector)
        self.cone: Cone | None = None
        self.bm25 = self.permitted(self.keywords.bm25())
        self.top_bm25 = float(self.bm25.max(initial=0)) or 1.0
        self.bm25 /= np.float32(self.top_bm25)

    @classmethod
    def of(cls, corpus: Corpus, embedder: Embedder, text: str, allowed: Mask | None = None) -> "Query":
        return cls(corpus, text, *embed_query(embedder, text), allowed)

    def parts(self, left: Mask) -> Vectors:
        """For each line of `left`, which marks terms: the directions of those words, and of the other words."""
        vectors, terms = self._telling_words
        is_left = np.concatenate([left, np.ones((len(left), 1), np.bool_)], axis=1)[:, terms]
        sums = np.stack([is_left, ~is_left], axis=1).astype(np.float32) @ vectors
        lengths = np.sqrt(np.square(sums).sum(axis=2, keepdims=True))
        return np.where(lengths > 0, sums / np.maximum(lengths, np.float32(1e-12)), self.vector)

    def within(self, cone: Cone) -> "Query":
        """The same measures, on the same scale, with only the rows inside the cone admitted."""
        narrowed = copy(self)
        narrowed.cone, narrowed.top_cosine, narrowed.named = cone, self.top_cosine, self.named
        return narrowed

    def admits(self, rows: Rows) -> Mask:
        return self.cone.scores(rows) > -np.inf if self.cone else self.allowed[rows]

    def permitted(self, scores: Scores) -> Scores:
        """0 for the rows that the filter leaves out."""
        return scores if self.allowed is self.corpus.everything else scores * self.allowed

    def held_by(self, rows: Iterable[int]) -> Mask:
        """For each term, whether one of these passages has it."""
        held = np.zeros(len(self.keywords.keys), np.bool_)
        for row in rows:
            held |= isin_sorted(self.corpus.terms_of(row), self.keywords.keys)
        return held

    def nearest(self, k: int) -> Leaders:
        return self.aim.top_k(NEAREST, k, self.allowed)

    def top_k(self, k: int) -> Leaders:
        """By BM25 and cosine, fused."""
        if self.cone:
            return self.cone.aim.top_k(self.cone.bounding(_HYBRID), k, self.allowed, self.bm25)
        return self.aim.top_k(_HYBRID, k, self.allowed, self.bm25)

    def cosines(self, rows: Sequence[int] | Rows) -> Scores:
        return self.aim.scores(NEAREST, np.asarray(rows, np.int64))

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
        """Over the whole space, since a filter may leave too few passages to tell what is usual."""
        return float(self.corpus.centre @ self.vector)

    @lazy
    def cosine_spread(self) -> float:
        """From the usual cosine to the best. The floor keeps noise from being magnified where nothing is near."""
        return max(self.top_cosine - self.mean_cosine, _LEAST_SPREAD * (1 - self.mean_cosine), 1e-3)

    @lazy
    def words(self) -> list[Word]:
        return words(self.text)

    @lazy
    def _telling_words(self) -> tuple[Vectors, Rows]:
        """The vector of each word that is no stop word, and which of the terms it is, or -1."""
        telling = [word for word in self.words if not word.is_stop]
        places = {term: place for place, term in enumerate(self.keywords.terms)}
        vectors = self._word_vectors([(word.start, word.end) for word in telling])
        return vectors, np.array([places.get(word.stem, -1) for word in telling], np.int64)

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
        """Of every run of its words, since any of them may be a name."""
        stems = [word.stem for word in self.words]
        return hash_keys([" ".join(stems[start:end]) for start, end in self._spans])

    @lazy
    def named(self) -> dict[int, Naming]:
        """By row, with the longest name where a passage is named in several ways."""
        found = bearers(self.corpus, self.phrase_keys, subjects_only=np.ones(len(self.phrase_keys), np.bool_))
        spans = {span for name in found.name.tolist() if not self._asks_on(span := self._spans[name])}
        shares = {span: self._share_of(span) for span in spans}
        named: dict[int, Naming] = {}
        for name, row, _, count, subjects in zip(*(column.tolist() for column in found), strict=True):
            span = self._spans[name]
            if self.allowed[row] and shares.get(span, 0) > (named[row].share if row in named else 0):
                whole = not any(other != span and other[0] <= span[0] and span[1] <= other[1] for other in spans)
                named[row] = Naming(span, shares[span], count, subjects, whole)
        return named

    @lazy
    def namings(self) -> Namings:
        named = sorted(self.named.items())
        numbers = np.array([(row, *n.span, n.count, n.subjects, n.whole) for row, n in named], np.int64).reshape(-1, 6)
        rows, start, end, count, subjects, whole = numbers.T.copy()
        return Namings(rows, start, end, count, subjects, whole > 0, np.array([n.share for _, n in named], np.float32))

    @lazy
    def mentioned(self) -> tuple[Bearers, Scores]:
        """The passages that hold a name of several words from the query, each with the name's share of the query."""
        several = [number for number, (start, end) in enumerate(self._spans) if end - start > 1]
        found = bearers(self.corpus, self.phrase_keys[several])
        shares = {name: self._share_of(self._spans[several[name]]) for name in set(found.name.tolist())}
        return found, np.array([shares[name] for name in found.name.tolist()], np.float32)

    def _asks_on(self, span: Span) -> bool:
        """A heading that is a question names nothing in a longer one: `What is a pump` in `What is a pump seal`."""
        first, last, following = self.words[span[0]], self.words[span[1] - 1], self.words[span[1] : span[1] + 1]
        is_plain = not last.is_stop and self.text[last.start].islower()
        goes_on = any(not word.is_stop and self.text[last.end : word.start] == " " for word in following)
        return is_plain and goes_on and first.text in question_form("question")

    def _share_of(self, span: Span) -> float:
        text = self.text[self.words[span[0]].start : self.words[span[1] - 1].end]
        return sum(self._term_shares.get(term, 0) for term in set(terms(text)))

    @lazy
    def _term_shares(self) -> dict[str, float]:
        total = sum((weights := self.keywords.weights()).values()) or 1.0
        return {term: weight / total for term, weight in weights.items()}
