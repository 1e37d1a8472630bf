"""Finds which of a set of names a word is near in meaning, by the cosine similarity of their embeddings."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sense_runtime.kernels.arrays import Vectors
from sense_runtime.models.embedding.base import Embedder
from sense_runtime.text.language import UNRELATED_QUESTIONS

# The scale on which thresholds are set: unrelated words have about this cosine.
_UNRELATED_COSINE = 0.3
# The longest word of each question, since no two of them are on one subject.
_UNRELATED_WORDS = [max(question.lower().strip("?.").split(), key=len) for question in UNRELATED_QUESTIONS]


class SynonymMatcher:
    """A name is embedded on first use and its vector is kept. The words of questions are not kept."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._vectors: dict[str, Vectors] = {}

    def similarities(self, words: Sequence[str], names: Sequence[str]) -> Vectors:
        """Cosines on one scale for every model, with a row for each word and a column for each name."""
        if not names:
            return np.empty((len(words), 0), np.float32)
        new = [name for name in dict.fromkeys([*names, *_UNRELATED_WORDS]) if name not in self._vectors]
        vectors = self._embedder.embed_queries([*new, *words])
        self._vectors.update(zip(new, vectors, strict=False))
        cosines = vectors[len(new) :] @ np.stack([self._vectors[name] for name in names]).T
        return 1 - (1 - cosines) * self._stretch

    @cached_property
    def _stretch(self) -> np.float32:
        """Some models put every pair of words at 0.5 or even 0.8, so their distances are stretched."""
        vectors = np.stack([self._vectors[word] for word in _UNRELATED_WORDS])
        unrelated = float(np.median((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)]))
        return np.float32(max(1, (1 - _UNRELATED_COSINE) / max(1 - unrelated, 1e-3)))

    def nearest(self, words: Sequence[str], names: Sequence[str], k: int) -> list[dict[str, float]]:
        """For each word, the `k` most similar names with their cosines, in ascending order."""
        return [{names[at]: float(row[at]) for at in row.argsort()[-k:]} for row in self.similarities(words, names)]
