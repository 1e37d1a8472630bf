"""Vectors by model and text hash, shared by every pack, so that a text is embedded once."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sense_pipelines.progress import Progress
from sense_pipelines.steps.embeddings.vector_files import VectorFiles, are_sound, keys_of, model_folder
from sense_runtime.artifacts.arrow import as_numpy, vector_column
from sense_runtime.hashing import hash_value
from sense_runtime.models.embedding.base import Embedder, Vectors

# Each block is saved as soon as it is done, so an interrupted run loses at most this many texts.
_BLOCK_TEXTS = 256


class EmbeddingCache:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._files = VectorFiles(model_folder(embedder.identity))

    def embed(self, texts: Sequence[str], progress: Progress) -> tuple[Vectors, int]:
        """A vector for each text, which carries its prefix, and how many texts had to be embedded."""
        keys = keys_of(texts)
        self._files.note_use(keys)
        vectors = np.zeros((len(texts), self._embedder.identity.dimension), np.float32)
        with self._files.lock:
            self._files.merge()  # Shards may have left more files than a process can map.
            missing = np.flatnonzero(~self._look_up(keys, vectors))
        first_use = as_numpy(pc.index_in(keys, keys))
        new = np.unique(first_use[missing])
        if len(new):
            with progress.task("embedding", len(new), "texts") as advance:
                for start in range(0, len(new), _BLOCK_TEXTS):
                    rows = new[start : start + _BLOCK_TEXTS]
                    vectors[rows] = self._embedder.embed([texts[row] for row in rows])
                    self._files.save(pa.table({"key": keys.take(rows), "vector": vector_column(vectors[rows])}))
                    advance(len(rows))
            vectors[missing] = vectors[first_use[missing]]
            with self._files.lock:
                self._files.merge()
        return vectors, len(new)

    def lacking(self, texts: Sequence[str]) -> list[int]:
        """Where each text that has no vector first occurs."""
        keys = keys_of(texts)
        with self._files.lock:
            self._files.merge()
            known = pa.chunked_array([batch["key"] for batch in self._files.batches()], keys.type)
            is_known = pc.is_in(keys, known).to_numpy(zero_copy_only=False)
        rows: list[int] = np.unique(as_numpy(pc.index_in(keys, keys))[~is_known]).tolist()
        return rows

    def fill(self, texts: Sequence[str], progress: Progress) -> None:
        """Embed without a lock or a look at the rest of the cache. A second try skips the blocks of the first.

        The blocks are those that `embed` would make, since a model's rounding depends on the texts beside it.
        """
        self._files.note_use(keys_of(texts))
        with progress.task("embedding", len(texts), "texts") as advance:
            for start in range(0, len(texts), _BLOCK_TEXTS):
                block = texts[start : start + _BLOCK_TEXTS]
                if not (self._files.folder / f"{(name := hash_value(block)[:32])}.arrow").exists():
                    vectors = vector_column(self._embedder.embed(block))
                    self._files.save(pa.table({"key": keys_of(block), "vector": vectors}), name)
                advance(len(block))

    def _look_up(self, keys: pa.Array, vectors: Vectors) -> NDArray[np.bool_]:
        found = np.zeros(len(keys), np.bool_)
        if not (files := self._files.batches()):
            return found
        positions = pc.index_in(keys, pa.chunked_array([batch["key"] for batch in files])).fill_null(-1).to_numpy()
        for batch in files:
            here = np.flatnonzero((positions >= 0) & (positions < len(batch)))
            vectors[here] = as_numpy(batch["vector"])[positions[here]]
            found[here] = are_sound(vectors[here])
            positions = positions - len(batch)
        return found
