"""The `hash` provider: sums a pseudo-random vector for each word. It is for tests and knows nothing of meaning."""

import re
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
_SIZED = re.compile(r"word-hash-([1-9]\d{0,3})")


class HashEmbedder(Embedder):
    @classmethod
    def from_spec(cls, spec: EmbedderSpec, pack_folder: Path) -> Self:
        if sized := _SIZED.fullmatch(spec.model or ""):
            return cls(identify(spec, sized[0], weights="blake2b", dimension=int(sized[1])))
        return cls(identify(spec, "word-hash", weights="blake2b", dimension=DIMENSION))

    def encode(self, texts: Sequence[str]) -> Vectors:
        size = self.identity.dimension
        return np.array([np.sum([_direction(term, size) for term in terms(text) or [text]], axis=0) for text in texts])


@lru_cache(maxsize=1 << 16)
def _direction(term: str, size: int) -> Vectors:
    blocks = (blake2b(term.encode(), salt=bytes([block])).digest() for block in range(-(-size // DIMENSION)))
    return np.frombuffer(b"".join(blocks)[:size], np.uint8) - np.float32(127.5)
