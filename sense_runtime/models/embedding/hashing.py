"""The `hash` provider: sums a pseudo-random vector for each word. It is for tests and knows nothing of meaning."""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import Self

import numpy as np

from sense_runtime.kernels.arrays import Vectors
from sense_runtime.models.embedding.base import Embedder, identify
from sense_runtime.pack.embedder import EmbedderSpec
from sense_runtime.text.words import terms

DIMENSION = 64


class HashEmbedder(Embedder):
    @classmethod
    def from_spec(cls, spec: EmbedderSpec, pack_folder: Path) -> Self:
        return cls(identify(spec, "word-hash", weights="blake2b", dimension=DIMENSION))

    def encode(self, texts: Sequence[str]) -> Vectors:
        return np.array([np.sum([_direction(term) for term in terms(text) or [text]], axis=0) for text in texts])


@lru_cache(maxsize=1 << 16)
def _direction(term: str) -> Vectors:
    return np.frombuffer(blake2b(term.encode(), digest_size=DIMENSION).digest(), np.uint8) - np.float32(127.5)
