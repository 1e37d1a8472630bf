"""Query-focused excerpts: one unbroken run of a text's sentences, grown from the one that best matches a query.

Scattered sentences would hold more of the query's words, but a list with a step taken out misleads.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from sense_runtime.text.budget import ELLIPSIS
from sense_runtime.text.sentences import SENTENCE_END, split_after
from sense_runtime.text.words import ENGLISH, Analyzer

# How likely a sentence is to be part of the answer if neither it nor its neighbours have a query word.
_BASE_VALUE = 0.1
# The share of a sentence's match that passes to the next one, and to the one before. An answer tends to follow the
# words that announce it.
_FORWARD = 0.6
_BACKWARD = 0.3
# A shorter sentence, such as a table's rule, recurs without being a copy.
_MIN_COPIED_TERMS = 5
_COPY_VALUE = 0.01
_HEADING = re.compile(r"\s*#{1,6} [^\n]*\s*")
_TABLE_RULE = re.compile(r"\|[-:| ]+\n")


@dataclass(frozen=True)
class Sentence:
    text: str
    terms: tuple[str, ...]

    @property
    def wording(self) -> str:
        """What a copy of it has too, or nothing if it is too short to count as one."""
        return " ".join(self.text.split()) if len(self.terms) >= _MIN_COPIED_TERMS else ""


@lru_cache(maxsize=256)
def sentences_of(text: str, analyzer: Analyzer = ENGLISH) -> tuple[Sentence, ...]:
    """A result is rendered several times while its budget is fitted."""
    return tuple(
        Sentence(part, tuple(dict.fromkeys(analyzer.terms(part)))) for part in split_after(text, SENTENCE_END) or [""]
    )


@dataclass(frozen=True)
class Excerpt:
    sentences: Sequence[Sentence]
    values: Sequence[float]
    """For each sentence, from 0 to 1, how likely it is to be part of the answer."""
    start: int
    end: int

    @classmethod
    def of(
        cls,
        text: str,
        term_weights: Mapping[str, float],
        head_start: float = 0,
        shown: Collection[str] = (),
        analyzer: Analyzer = ENGLISH,
    ) -> "Excerpt":
        """The best sentence. The first gets `head_start`, and one whose wording is in `shown` counts for little."""
        sentences = sentences_of(text, analyzer)
        # A term that is all over the text points to no one part of it.
        counts = Counter(term for sentence in sentences for term in sentence.terms if term in term_weights)
        weights = {term: term_weights[term] / count**0.5 for term, count in counts.items()}
        scores = [sum(weights.get(term, 0) for term in sentence.terms) for sentence in sentences]
        scores[0] += head_start
        top = max(scores) or 1
        spread = [score / top for score in scores]
        for at in range(1, len(spread)):
            spread[at] = max(spread[at], _FORWARD * spread[at - 1])
        for at in reversed(range(len(spread) - 1)):
            spread[at] = max(spread[at], _BACKWARD * spread[at + 1])
        values = [
            _COPY_VALUE if sentence.wording in shown else _BASE_VALUE + (1 - _BASE_VALUE) * value
            for sentence, value in zip(sentences, spread, strict=True)
        ]
        best = values.index(max(values))
        return cls(sentences, values, best, best)._with_next()

    @property
    def text(self) -> str:
        """Rows from the middle of a table come under its header, without which they mean nothing."""
        if (self.start, self.end) == (0, len(self.sentences)):
            return self._joined(0, self.end)
        rule = self._rule_above
        start = self.start if rule is None or self.start > rule + 1 else rule - 1
        lead = f"{ELLIPSIS} " if start else ""
        if rule is not None and start > rule:
            lead = self._joined(rule - 1, rule + 1) + lead
        after = f" {ELLIPSIS}" if self.end < len(self.sentences) else ""
        return lead + self._joined(start, self.end).strip() + after

    @property
    def value(self) -> float:
        """The expected number of the answer's characters that it holds."""
        return sum(self.values[at] * len(self.sentences[at].text) for at in range(self.start, self.end))

    def longer(self) -> Iterator["Excerpt"]:
        """The excerpts with one more sentence at the end, and at the start."""
        if self.end < len(self.sentences):
            yield self._with_next()
        if self.start:
            yield replace(self, start=self.start - 1)

    def _with_next(self) -> "Excerpt":
        """A heading comes with the sentence under it."""
        end = self.end + 1
        while end < len(self.sentences) and _HEADING.fullmatch(self.sentences[end - 1].text):
            end += 1
        return replace(self, end=end)

    @property
    def _rule_above(self) -> int | None:
        """The line under the header of the table that the excerpt starts in."""
        for at in range(self.start, 0, -1):
            sentence = self.sentences[at]
            if _TABLE_RULE.fullmatch(sentence.text):
                return at
            if "|" not in sentence.text or (at < self.start and "\n\n" in sentence.text):
                break
        return None

    def _joined(self, start: int, end: int) -> str:
        return "".join(sentence.text for sentence in self.sentences[start:end])
