"""BM25 keyword scoring of passages, and its fusion with cosine similarity."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sense_runtime.artifacts.phrases import hash_keys
from sense_runtime.kernels.arrays import Keys, Scores
from sense_runtime.kernels.bm25 import bm25_idf
from sense_runtime.retrieval.corpus import Corpus, TermPostings
from sense_runtime.text.words import Word, words

_MIN_SPREAD = 0.25
_LETTERS_OR_DIGITS = re.compile(r"[^\W\d_]{2,}|\d{2,}")
# The question's form, and no part of its subject.
_ASKS_AMOUNT = re.compile(r"\bhow (?:many|much)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Keywords:
    """A query's distinct terms, with their postings and IDF."""

    terms: tuple[str, ...]
    keys: Keys
    postings: TermPostings
    idf: Scores

    @classmethod
    def of(cls, corpus: Corpus, query: str) -> "Keywords":
        query = _ASKS_AMOUNT.sub("", query)
        split = words(query)
        compounds = *_closed_compounds(corpus, split), *_open_compounds(corpus, split)
        found = tuple(dict.fromkeys([*corpus.analyzer.terms(query), *compounds]))
        postings = corpus.terms(keys := hash_keys(found))
        return cls(found, keys, postings, bm25_idf(postings.counts, len(corpus)))

    def weights(self) -> dict[str, float]:
        return dict(zip(self.terms, self.idf.tolist(), strict=True))

    def bm25(self) -> Scores:
        return self.postings.bm25(self.idf)

    def coverage(self) -> Scores:
        """Return the IDF-weighted share of the query's terms that each passage holds."""
        shares = self.postings.bm25(self.idf / (self.idf.sum() or np.float32(1)), binary=True)
        # Rounding can exceed 1, and a probability derived from that would be negative.
        return np.minimum(shares, np.float32(1), out=shares)


def fuse(bm25: Scores, cosines: Scores) -> Scores:
    """Fuse by sum: BM25 over its maximum, plus the cosine over its spread."""
    spread = cosine_spread(float(cosines.max(initial=0)), float(cosines.sum()) / max(len(cosines), 1))
    fused: Scores = bm25 / (bm25.max(initial=0) or np.float32(1)) + cosines / np.float32(spread)
    return fused


def cosine_spread(best: float, mean: float) -> float:
    """The unit in which any model's cosines compare. Its floor keeps noise from growing where nothing is near."""
    return max(best - mean, _MIN_SPREAD * (1 - mean), 1e-3)


def _open_compounds(corpus: Corpus, query: list[Word]) -> list[str]:
    """Return the parts of words like `Model3000`, if the corpus never writes them as one."""
    mixed = [word for word in query if not (word.text.isalpha() or word.text.isdigit())]
    if not mixed:
        return []
    counts = corpus.document_frequencies([corpus.analyzer.term(word.text) for word in mixed])
    unknown = " ".join(word.text for word, count in zip(mixed, counts, strict=True) if not count)
    return corpus.analyzer.terms(" ".join(_LETTERS_OR_DIGITS.findall(unknown)))


def _closed_compounds(corpus: Corpus, query: list[Word]) -> list[str]:
    """Return the pairs of adjacent words that the corpus also writes as one, as with `log in` and `login`."""
    joined = [
        corpus.analyzer.term(first.text + second.text)
        for first, second in pairwise(query)
        if not first.is_stop and len(second.text) > 1 and first.text.isalpha() and second.text.isalpha()
    ]
    return [term for term, count in zip(joined, corpus.document_frequencies(joined), strict=True) if count]
