"""`Embedder`, the interface that every provider and plug-in implements, and the functions that open one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from sense_runtime import plugins
from sense_runtime.errors import SenseError
from sense_runtime.hashing import hash_value
from sense_runtime.kernels.arrays import Vectors
from sense_runtime.pack.embedder import EmbedderIdentity, EmbedderSpec
from sense_runtime.text.budget import count_tokens
from sense_runtime.text.words import well_formed


class Embedder(ABC):
    def __init__(self, identity: EmbedderIdentity) -> None:
        """Open the very model that `identity` describes, with no download, or raise `SenseError`."""
        self.identity = identity

    @classmethod
    @abstractmethod
    def from_spec(cls, spec: EmbedderSpec, pack_folder: Path) -> Self:
        """Get the model that a pack asks for, at build time."""

    @classmethod
    def model_version(cls, spec: EmbedderSpec, pack_folder: Path) -> Any:
        """A JSON value that changes with the model that `from_spec` would get, or None if only that can tell."""
        return None

    @abstractmethod
    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return one vector for each text. There is at least one text, and the vectors need not be normalized."""

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return [count_tokens(text) for text in texts]

    def embed_queries(self, texts: Sequence[str]) -> Vectors:
        return self.embed([self.identity.query_prefix + well_formed(text) for text in texts])

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Unit vectors for texts that already carry their prefix."""
        if not texts:
            return np.empty((0, self.identity.dimension), np.float32)
        vectors = np.asarray(self.encode(texts), np.float32)
        if vectors.shape != (len(texts), self.identity.dimension) or not np.isfinite(vectors).all():
            raise SenseError(
                f"The embedder {self.identity} should give {len(texts)} finite vectors of {self.identity.dimension} "
                f"dimensions, but gave an array of shape {vectors.shape} or values that are not numbers."
            )
        return normalize(vectors)


def normalize(vectors: Vectors) -> Vectors:
    unit: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32(1e-12))
    return unit


def identify(
    spec: EmbedderSpec, model: str, weights: Any, dimension: int, window: int | None = None, **details: Any
) -> EmbedderIdentity:
    """An identity whose digest covers the prefixes and `weights`, a JSON value that stands for the model itself."""
    prefixes = {"query_prefix": spec.query_prefix or "", "passage_prefix": spec.passage_prefix or ""}
    digest = hash_value([spec.provider, weights, dimension, window, prefixes])
    return EmbedderIdentity(
        provider=spec.provider,
        model=model,
        digest=digest,
        dimension=dimension,
        window=window,
        details=details,
        **prefixes,
    )


def prepare_embedder(spec: EmbedderSpec, pack_folder: Path) -> Embedder:
    embedder: Embedder = plugins.load("embedders", spec.provider).from_spec(spec, pack_folder)
    return embedder


def open_embedder(identity: EmbedderIdentity) -> Embedder:
    embedder: Embedder = plugins.load("embedders", identity.provider)(identity)
    return embedder


def model_mismatch_error(identity: EmbedderIdentity, found: str) -> SenseError:
    return SenseError(
        f"This build was embedded with {identity}, but its queries would be embedded with {found}. "
        "Their vectors cannot be compared: restore the first, or build the pack again."
    )
