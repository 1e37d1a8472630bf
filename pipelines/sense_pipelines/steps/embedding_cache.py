"""Vectors by model and text hash, shared by every pack, so that a text is embedded once."""

import hashlib
import os
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from filelock import FileLock
from numpy.typing import NDArray

from sense_pipelines.progress import Progress
from sense_runtime.artifacts.arrow import as_numpy, map_arrow, vector_column, write_arrow
from sense_runtime.embedding.base import Embedder, Vectors
from sense_runtime.hashing import hash_value
from sense_runtime.home import make_folder, sense_home, temporary_name

_FORMAT = 1
# Each block is saved as soon as it is done, so an interrupted run loses at most this many texts.
_BLOCK_TEXTS = 256
# Smaller files are merged. Larger ones are left alone, so that merging never rewrites the whole cache.
_MERGE_BELOW_BYTES = 16_000_000
_MERGED_FILES = 256
# Blocks are written without the lock, so only its age tells that a partial file's writer was killed.
_ABANDONED_SECONDS = 3600


class EmbeddingCache:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        # Hashed again, since a plug-in's digest may be any text, and another plug-in's may be the same.
        model = hash_value([embedder.identity.provider, embedder.identity.digest, embedder.identity.dimension])
        self._folder = make_folder(sense_home() / "cache" / "embeddings" / f"{_FORMAT}-{model[:32]}")
        self._lock = FileLock(self._folder / "lock")

    def embed(self, texts: Sequence[str], progress: Progress) -> tuple[Vectors, int]:
        """A vector for each text, which carries its prefix, and how many texts had to be embedded."""
        keys = _keys(texts)
        vectors = np.zeros((len(texts), self._embedder.identity.dimension), np.float32)
        with self._lock:
            self._merge()  # Shards may have left more files than a process can map.
            missing = np.flatnonzero(~self._look_up(keys, vectors))
        first_use = as_numpy(pc.index_in(keys, keys))
        new = np.unique(first_use[missing])
        if len(new):
            with progress.task("embedding", len(new), "texts") as advance:
                for start in range(0, len(new), _BLOCK_TEXTS):
                    rows = new[start : start + _BLOCK_TEXTS]
                    vectors[rows] = self._embedder.embed([texts[row] for row in rows])
                    self._save(pa.table({"key": keys.take(rows), "vector": vector_column(vectors[rows])}))
                    advance(len(rows))
            vectors[missing] = vectors[first_use[missing]]
            with self._lock:
                self._merge()
        return vectors, len(new)

    def lacking(self, texts: Sequence[str]) -> list[int]:
        """Where each text that has no vector first occurs."""
        keys = _keys(texts)
        with self._lock:
            self._merge()
            known = pa.chunked_array([batch["key"] for batch in self._batches()], keys.type)
            is_known = pc.is_in(keys, known).to_numpy(zero_copy_only=False)
        rows: list[int] = np.unique(as_numpy(pc.index_in(keys, keys))[~is_known]).tolist()
        return rows

    def fill(self, texts: Sequence[str], progress: Progress) -> None:
        """Embed without a lock or a look at the rest of the cache. A second try skips the blocks of the first.

        The blocks are those that `embed` would make, since a model's rounding depends on the texts beside it.
        """
        with progress.task("embedding", len(texts), "texts") as advance:
            for start in range(0, len(texts), _BLOCK_TEXTS):
                block = texts[start : start + _BLOCK_TEXTS]
                if not (self._folder / f"{(name := hash_value(block)[:32])}.arrow").exists():
                    vectors = vector_column(self._embedder.embed(block))
                    self._save(pa.table({"key": _keys(block), "vector": vectors}), name)
                advance(len(block))

    def _batches(self) -> list[pa.RecordBatch]:
        return [batch for file in sorted(self._folder.glob("*.arrow")) if (batch := _read(file)) is not None]

    def _look_up(self, keys: pa.Array, vectors: Vectors) -> NDArray[np.bool_]:
        found = np.zeros(len(keys), np.bool_)
        if not (files := self._batches()):
            return found
        positions = pc.index_in(keys, pa.chunked_array([batch["key"] for batch in files])).fill_null(-1).to_numpy()
        for batch in files:
            here = np.flatnonzero((positions >= 0) & (positions < len(batch)))
            vectors[here] = as_numpy(batch["vector"])[positions[here]]
            found[here] = _are_sound(vectors[here])
            positions = positions - len(batch)
        return found

    def _save(self, table: pa.Table, name: str = "") -> None:
        file = self._folder / f"{name or uuid.uuid4().hex}.arrow"
        partial = temporary_name(file)
        try:
            write_arrow(partial, table)
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            partial.replace(file)
        finally:
            partial.unlink(missing_ok=True)

    def _merge(self) -> None:
        for partial in self._folder.glob(".tmp-*"):
            with suppress(FileNotFoundError):
                if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                    partial.unlink()
        small = [file for file in self._folder.glob("*.arrow") if file.stat().st_size < _MERGE_BELOW_BYTES]
        for start in range(0, len(small) - 1, _MERGED_FILES):
            files = small[start : start + _MERGED_FILES]
            if batches := [batch for file in files if (batch := _read(file)) is not None]:
                self._save(pa.Table.from_batches(map(_sound_rows, batches)))
            del batches  # Windows cannot delete a file that is still mapped.
            for file in files:
                file.unlink()


def _keys(texts: Sequence[str]) -> pa.Array:
    return pa.array([hashlib.sha256(text.encode()).digest() for text in texts], pa.binary(32))


def _are_sound(vectors: Vectors) -> NDArray[np.bool_]:
    """A vector that was damaged on disk is no longer of unit length, and is embedded again."""
    sound: NDArray[np.bool_] = np.isclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-4)
    return sound


def _sound_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    return batch.filter(_are_sound(as_numpy(batch["vector"])))


def _read(file: Path) -> pa.RecordBatch | None:
    try:
        return map_arrow(file)
    except (pa.ArrowInvalid, OSError):
        return None
