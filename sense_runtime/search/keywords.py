"""A query's keyword terms, and their BM25 scores."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from sense_runtime.kernels.scoring import Scores
from sense_runtime.search.space import Space
from sense_runtime.text.words import stem, terms, words


@dataclass(frozen=True)
class Keywords:
    space: Space
    terms: tuple[str, ...]
    rarity: NDArray[np.float32]
    """BM25's inverse document frequency."""

    @classmethod
    def of(cls, space: Space, query: str) -> "Keywords":
        found = tuple(dict.fromkeys([*terms(query), *_closed_compounds(space, query)]))
        counts = space.passages_with(found)
        return cls(space, found, np.log1p((len(space) - counts + 0.5) / (counts + 0.5)).astype(np.float32))

    def weights(self) -> dict[str, float]:
        return dict(zip(self.terms, self.rarity.tolist(), strict=True))

    def bm25(self) -> Scores:
        return self.space.bm25(self.terms, self.rarity)

    def coverage(self, text: str) -> float:
        """The share of the query's terms that `text` holds, each weighted by its rarity."""
        held = set(terms(text))
        total = float(self.rarity.sum())
        return sum(weight for term, weight in self.weights().items() if term in held) / total if total else 0.0


def _closed_compounds(space: Space, query: str) -> list[str]:
    """Neighbouring words that the corpus also writes as one, as with `log in` and `login`."""
    joined = [
        stem(first.text + second.text)
        for first, second in pairwise(words(query))
        if not first.is_stop and len(second.text) > 1 and first.text.isalpha() and second.text.isalpha()
    ]
    return [term for term, count in zip(joined, space.passages_with(joined), strict=True) if count]
