"""The files in which one model's vectors are cached, each a table of text hashes and vectors."""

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

from sense_runtime.artifacts.arrow import as_numpy, map_arrow, write_arrow
from sense_runtime.hashing import hash_value
from sense_runtime.home import make_folder, sense_home, temporary_path
from sense_runtime.models.embedding.base import Vectors
from sense_runtime.pack.embedder import EmbedderIdentity

_FORMAT = 1
_KEY = pa.binary(32)
# Smaller files are merged. Larger ones are left alone, so that merging never rewrites the whole cache.
_MERGE_BELOW_BYTES = 16_000_000
_MERGED_FILES = 256
# Blocks are written without the lock, so only its age tells that a partial file's writer was killed.
_ABANDONED_SECONDS = 3600


def model_folder(identity: EmbedderIdentity) -> Path:
    # Hashed again, since a plug-in's digest may be any text, and another plug-in's may be the same.
    model = hash_value([identity.provider, identity.digest, identity.dimension])
    return sense_home() / "cache" / "embeddings" / f"{_FORMAT}-{model[:32]}"


def model_folders() -> list[Path]:
    return sorted(sense_home().glob(f"cache/embeddings/{_FORMAT}-*"))


class VectorFiles:
    """Hold `lock` to read, merge or remove them. Files may be added without it."""

    def __init__(self, folder: Path) -> None:
        self.folder = make_folder(folder)
        self.lock = FileLock(folder / "lock")

    def batches(self) -> list[pa.RecordBatch]:
        return [batch for file in sorted(self.folder.glob("*.arrow")) if (batch := _read(file)) is not None]

    def partial_files(self) -> list[Path]:
        return list(self.folder.glob(".tmp-*"))

    def note_use(self, keys: pa.Array) -> None:
        """So that `gc` spares for a while the vectors of a sweep, or of a build that has not been sealed."""
        joined = b"".join(keys.to_pylist())
        (make_folder(self.folder / "used") / hashlib.sha256(joined).hexdigest()[:32]).write_bytes(joined)

    def uses(self) -> list[Path]:
        return list(self.folder.glob("used/*"))

    def keep_only(self, keys: Sequence[pa.Array], *, dry_run: bool) -> tuple[int, int]:
        """Returns how many vectors went, and their bytes."""
        files = {file: _read(file) for file in self.folder.glob("*.arrow")}
        stored = pa.chunked_array([batch["key"] for batch in files.values() if batch is not None], _KEY)
        is_kept = pc.is_in(stored, pa.chunked_array(keys, _KEY)).to_numpy()
        del stored
        vectors = size = 0
        for file in list(files):
            batch = files.pop(file)
            rows = 0 if batch is None else len(batch)
            mask, is_kept = is_kept[:rows], is_kept[rows:]
            if (kept := int(mask.sum())) == rows > 0:
                continue
            vectors += rows - kept
            size += file.stat().st_size * (rows - kept) // rows if rows else file.stat().st_size
            if not dry_run:
                if batch is not None and kept:
                    self.save(pa.table(batch.filter(mask)))
                del batch  # Windows cannot delete a file that is still mapped.
                file.unlink()
        return vectors, size

    def save(self, table: pa.Table, name: str = "") -> None:
        file = self.folder / f"{name or uuid.uuid4().hex}.arrow"
        partial = temporary_path(file)
        try:
            write_arrow(partial, table)
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            partial.replace(file)
        finally:
            partial.unlink(missing_ok=True)

    def merge(self) -> None:
        for partial in self.partial_files():
            with suppress(FileNotFoundError):
                if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                    partial.unlink()
        small = [file for file in self.folder.glob("*.arrow") if file.stat().st_size < _MERGE_BELOW_BYTES]
        for start in range(0, len(small) - 1, _MERGED_FILES):
            files = small[start : start + _MERGED_FILES]
            if batches := [batch for file in files if (batch := _read(file)) is not None]:
                self.save(pa.Table.from_batches(map(_sound_rows, batches)))
            del batches  # Windows cannot delete a file that is still mapped.
            for file in files:
                file.unlink()


def keys_of(texts: Sequence[str]) -> pa.Array:
    return pa.array([hashlib.sha256(text.encode()).digest() for text in texts], _KEY)


def keys_used(use: Path) -> pa.Array:
    """Those that `note_use` wrote, as far as it got."""
    joined = use.read_bytes()
    return pa.Array.from_buffers(_KEY, len(joined) // _KEY.byte_width, [None, pa.py_buffer(joined)])


def are_sound(vectors: Vectors) -> NDArray[np.bool_]:
    """A vector that was damaged on disk is no longer of unit length, and is embedded again."""
    sound: NDArray[np.bool_] = np.isclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-4)
    return sound


def _sound_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    return batch.filter(are_sound(as_numpy(batch["vector"])))


def _read(file: Path) -> pa.RecordBatch | None:
    try:
        return map_arrow(file)
    except (pa.ArrowInvalid, OSError):
        return None
