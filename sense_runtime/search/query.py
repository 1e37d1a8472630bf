"""A query, measured once against every passage: its keywords, its vector, and the names in it."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sense_runtime.artifacts.phrases import hash_keys
from sense_runtime.embedding.base import Vectors
from sense_runtime.kernels.scoring import Scores
from sense_runtime.search.keywords import Keywords, fuse
from sense_runtime.search.links import Bearers, bearers
from sense_runtime.search.space import Space
from sense_runtime.text.language import question_form
from sense_runtime.text.names import MAX_NAME_WORDS, Span, span_key
from sense_runtime.text.words import Word, terms, words

_LEAST_SPREAD = 0.25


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


class Query:
    def __init__(self, space: Space, text: str, vector: Vectors, allowed: NDArray[np.bool_] | None = None) -> None:
        self.space = space
        self.text = text
        self.vector = vector
        self.allowed = space.visible if allowed is None else allowed
        self.keywords = Keywords.of(space, text)
        self.cosines = space.cosines(vector, self.allowed)
        bm25 = self.keywords.bm25() * self.allowed
        self.top_bm25 = float(bm25.max(initial=0)) or 1.0
        self.bm25: Scores = bm25 / np.float32(self.top_bm25)

    def within(self, rows: NDArray[np.bool_]) -> "Query":
        """The same measures, on the same scale, with only these rows allowed."""
        narrowed = copy(self)
        narrowed.allowed = self.allowed & rows
        narrowed.hybrid = np.where(rows, self.hybrid, np.float32(-np.inf))
        narrowed.named = self.named
        return narrowed

    def held_by(self, rows: Iterable[int]) -> NDArray[np.bool_]:
        """For each term, whether one of these passages has it."""
        held = {term for row in rows for term in terms(self.space.passage(row).searched_text)}
        return np.array([term in held for term in self.keywords.terms], np.bool_)

    @cached_property
    def hybrid(self) -> Scores:
        return fuse(self.bm25, self.cosines)

    @cached_property
    def coverage(self) -> Scores:
        return self.keywords.coverage()

    @cached_property
    def mean_cosine(self) -> float:
        """Over the whole space, since a filter may leave too few passages to tell what is usual."""
        return float(self.space.centre @ self.vector)

    @cached_property
    def cosine_spread(self) -> float:
        """From the usual cosine to the best. The floor keeps noise from being magnified where nothing is near."""
        return max(float(self.cosines.max(initial=-1)) - self.mean_cosine, _LEAST_SPREAD * (1 - self.mean_cosine), 1e-3)

    @cached_property
    def words(self) -> list[Word]:
        return words(self.text)

    @cached_property
    def _spans(self) -> list[Span]:
        count = len(self.words)
        return [
            (start, end)
            for start in range(count)
            for end in range(start + 1, min(start + MAX_NAME_WORDS, count) + 1)
            if end > start + 1 or not self.words[start].is_stop
        ]

    @cached_property
    def phrase_keys(self) -> NDArray[np.uint64]:
        """Of every run of its words, since any of them may be a name."""
        return hash_keys(span_key(self.words, span) for span in self._spans)

    @cached_property
    def named(self) -> dict[int, Naming]:
        """By row, with the longest name where a passage is named in several ways."""
        found = bearers(self.space, self.phrase_keys, subjects_only=True)
        spans = {span for name in found.name.tolist() if not self._asks_on(span := self._spans[name])}
        shares = {span: self._share_of(span) for span in spans}
        named: dict[int, Naming] = {}
        for name, row, _, count, subjects in zip(*(column.tolist() for column in vars(found).values()), strict=True):
            span = self._spans[name]
            if self.allowed[row] and shares.get(span, 0) > (named[row].share if row in named else 0):
                whole = not any(other != span and other[0] <= span[0] and span[1] <= other[1] for other in spans)
                named[row] = Naming(span, shares[span], count, subjects, whole)
        return named

    @cached_property
    def mentioned(self) -> tuple[Bearers, Scores]:
        """The passages that hold a name of several words from the query, each with the name's share of the query."""
        several = [number for number, (start, end) in enumerate(self._spans) if end - start > 1]
        found = bearers(self.space, self.phrase_keys[several])
        shares = {name: self._share_of(self._spans[several[name]]) for name in set(found.name.tolist())}
        return found, np.array([shares[name] for name in found.name.tolist()], np.float32)

    def _asks_on(self, span: Span) -> bool:
        """A heading that is a question names nothing in a longer one: `What is a pump` in `What is a pump seal`."""
        first, last, following = self.words[span[0]], self.words[span[1] - 1], self.words[span[1] : span[1] + 1]
        is_plain = not last.is_stop and self.text[last.start].islower()
        goes_on = any(not word.is_stop and self.text[last.end : word.start] == " " for word in following)
        return is_plain and goes_on and first.text in question_form("question")

    def _share_of(self, span: Span) -> float:
        weights, text = self.keywords.weights(), self.text[self.words[span[0]].start : self.words[span[1] - 1].end]
        return sum(weights.get(term, 0) for term in set(terms(text))) / (sum(weights.values()) or 1.0)
