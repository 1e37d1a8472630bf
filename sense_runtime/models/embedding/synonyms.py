"""Finds which of a set of names a word is near in meaning, by the cosine similarity of their embeddings."""

from collections.abc import Sequence

import numpy as np

from sense_runtime.kernels.arrays import Vectors
from sense_runtime.models.embedding.base import Embedder


class SynonymMatcher:
    """A name is embedded on first use and its vector is kept. The words of questions are not kept."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._vectors: dict[str, Vectors] = {}

    def similarities(self, words: Sequence[str], names: Sequence[str]) -> Vectors:
        """Cosines, with a row for each word and a column for each name."""
        if not names:
            return np.empty((len(words), 0), np.float32)
        new = [name for name in names if name not in self._vectors]
        vectors = self._embedder.embed_queries([*new, *words])
        self._vectors.update(zip(new, vectors, strict=False))
        return vectors[len(new) :] @ np.stack([self._vectors[name] for name in names]).T

    def nearest(self, words: Sequence[str], names: Sequence[str], k: int) -> list[dict[str, float]]:
        """For each word, the `k` most similar names with their cosines, in ascending order."""
        return [{names[at]: float(row[at]) for at in row.argsort()[-k:]} for row in self.similarities(words, names)]
