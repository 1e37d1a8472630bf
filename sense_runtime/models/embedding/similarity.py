"""How near in meaning a text is to the phrases that describe a pack's data, on one scale for every embedder."""

from collections.abc import Iterable, Sequence

import numpy as np

from sense_runtime.kernels.arrays import Vectors
from sense_runtime.models.embedding.base import Embedder, normalize

# The mean of these words is the origin, and the cosine of a pair is then `_SYNONYM_SIMILARITY` on average.
_SYNONYMS = (
    "sofa couch, doctor physician, river stream, jump leap, quick fast, gift present, error mistake, hill mountain, "
    "begin start, shut close, road street, angry furious, stone rock, forest woods, shout yell, tiny small, "
    "sleep nap, rain drizzle, choose select, bread loaf, coat jacket, laugh giggle, fix repair, cold chilly"
)
_SYNONYM_SIMILARITY = 0.7
_PROBES = _SYNONYMS.replace(",", "").split()
# An embedder whose synonyms are no nearer than this knows nothing of meaning, and its cosines are only noise.
_MIN_SYNONYM_COSINE = 0.2
_MAX_WORDS = 5_000


class Similarity:
    """The vectors of the pack's own phrases are kept. So are those of some single words, but not those of questions."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._kept: dict[str, Vectors] = {}
        self._words: dict[str, Vectors] = {}
        probes = embedder.embed_queries(_PROBES)
        self._origin = probes.mean(axis=0)
        centred = normalize(probes - self._origin)
        synonyms = float((centred[::2] * centred[1::2]).sum(axis=1).mean())
        self.scale = _SYNONYM_SIMILARITY / synonyms if synonyms > _MIN_SYNONYM_COSINE else 0.0

    def vectors(self, texts: Sequence[str]) -> Vectors:
        return normalize(self._embedder.embed_queries(texts) - self._origin) * np.float32(self.scale**0.5)

    def word_vectors(self, words: Sequence[str]) -> Vectors:
        known = self._words = self._words if len(self._words) < _MAX_WORDS else {}
        if new := [word for word in dict.fromkeys(words) if word not in known]:
            known.update(zip(new, self.vectors(new), strict=True))
        return np.array([known[word] for word in words], np.float32).reshape(len(words), len(self._origin))

    def keep(self, texts: Iterable[str]) -> None:
        """Embed those of the pack's phrases that are new, in one batch."""
        if new := [text for text in dict.fromkeys(texts) if text not in self._kept]:
            self._kept.update(zip(new, self.vectors(new), strict=True))

    def nearest(self, vectors: Vectors, texts: Sequence[str]) -> list[float]:
        """For each vector, its similarity to the nearest of the pack's phrases `texts`, from 0 to 1."""
        self.keep(texts)
        found = vectors @ np.array([self._kept[text] for text in texts]).reshape(len(texts), vectors.shape[1]).T
        return list(found.max(axis=1, initial=0).clip(0, 1).tolist())
