"""A query's keyword terms, and their BM25 scores."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from sense_runtime.artifacts.index import Index
from sense_runtime.kernels.scoring import Scores, sum_postings
from sense_runtime.text.words import stem, terms, words


@dataclass(frozen=True)
class Keywords:
    index: Index
    terms: tuple[str, ...]
    offsets: NDArray[np.int64]
    counts: NDArray[np.int32]
    rarity: NDArray[np.float32]
    """BM25's inverse document frequency."""

    @classmethod
    def of(cls, index: Index, query: str) -> "Keywords":
        found = list(dict.fromkeys([*terms(query), *_closed_compounds(index, query)]))
        offsets, counts = index.postings(found)
        rarity = np.log1p((len(index) - counts + 0.5) / (counts + 0.5)).astype(np.float32)
        return cls(index, tuple(found), offsets, counts, rarity)

    def weights(self) -> dict[str, float]:
        return dict(zip(self.terms, self.rarity.tolist(), strict=True))

    def bm25(self) -> Scores:
        index = self.index
        return sum_postings(
            index.posting_rows, index.posting_weights, self.offsets, self.counts, self.rarity, len(index)
        )

    def coverage(self, text: str) -> float:
        """The share of the query's terms that `text` holds, each weighted by its rarity."""
        held = set(terms(text))
        total = float(self.rarity.sum())
        return sum(weight for term, weight in self.weights().items() if term in held) / total if total else 0.0


def _closed_compounds(index: Index, query: str) -> list[str]:
    """Neighbouring words that the corpus also writes as one, as with `log in` and `login`."""
    joined = [
        stem(first.text + second.text)
        for first, second in pairwise(words(query))
        if not first.is_stop and len(second.text) > 1 and first.text.isalpha() and second.text.isalpha()
    ]
    return [term for term, count in zip(joined, index.postings(joined)[1], strict=True) if count]
