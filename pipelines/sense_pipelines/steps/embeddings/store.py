"""The vector store: one LanceDB table of text hashes and vectors for each model, shared by every pack in the home.

Builds and cluster shards append to it, and `sense gc` deletes from it. Every operation holds the store's file lock, so
old versions of the table can be removed without breaking a reader.
"""

import hashlib
import shutil
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from filelock import FileLock
from numpy.typing import NDArray

from sense_runtime.artifacts.arrow import as_numpy, map_arrow
from sense_runtime.hashing import hash_value
from sense_runtime.home import make_folder, sense_home
from sense_runtime.kernels.arrays import Vectors
from sense_runtime.pack.embedder import EmbedderIdentity

_T = TypeVar("_T")

_FORMAT = 1
_TABLE = "vectors"
_KEY = pa.binary(32)
# Each append adds a fragment and a version. Compaction merges fragments up to this size and leaves larger ones alone,
# so it never rewrites the whole store.
_COMPACT_EVERY_VERSIONS = 64
_FRAGMENT_ROWS = 16_384
_SALVAGE_ROWS = 256


def text_keys(texts: Sequence[str]) -> pa.Array:
    return pa.array([hashlib.sha256(text.encode()).digest() for text in texts], _KEY)


def store_folder(identity: EmbedderIdentity) -> Path:
    # Hashed again, since a plug-in's digest may be any text, and another plug-in's may be the same.
    model = hash_value([identity.provider, identity.digest, identity.dimension])
    return sense_home() / "cache" / "embeddings" / f"{_FORMAT}-{model[:32]}"


class VectorStore:
    def __init__(self, folder: Path) -> None:
        self.folder = make_folder(folder)
        self.lock = FileLock(folder / "lock")

    @classmethod
    def all(cls) -> list[Self]:
        return [cls(folder) for folder in sorted(sense_home().glob(f"cache/embeddings/{_FORMAT}-*"))]

    def keys(self) -> pa.ChunkedArray:
        return self._run(lambda table: _scan_keys(table)["key"], pa.chunked_array([], _KEY))

    def read_into(self, vectors: Vectors, keys: pa.Array) -> NDArray[np.bool_]:
        """Copy each key's vector to the row where the key first occurs, and return a mask of those rows."""
        found = np.zeros(len(keys), np.bool_)

        def read(table: Any) -> None:
            stored = _scan_keys(table)
            matches = stored.append_column("row", pc.index_in(stored["key"], keys)).drop_null().sort_by("_rowid")
            ids, rows = matches["_rowid"].to_numpy(), matches["row"].to_numpy()
            for start in range(0, len(ids), _FRAGMENT_ROWS):
                query = table.take_row_ids(ids[start : start + _FRAGMENT_ROWS].tolist(), with_row_id=True)
                for batch in query.select(["vector"]).to_batches():
                    valid = batch.filter(_is_unit_length(batch))
                    targets = rows[ids.searchsorted(as_numpy(valid["_rowid"]))]
                    vectors[targets], found[targets] = as_numpy(valid["vector"]), True

        self._run(read, None)
        return found

    def add(self, batch: pa.RecordBatch) -> None:
        """Append the columns `key` and `vector` in one commit."""
        with self.lock:
            self._run(lambda table: None, None)  # This repairs a table that does not open.
            if self._append(batch) % _COMPACT_EVERY_VERSIONS == 0:
                self._run(_compact, None)

    def retain(self, keys: Sequence[pa.Array], *, dry_run: bool) -> tuple[int, int]:
        """Erase every other vector from the disk. Returns how many there were, and their bytes."""

        def delete(table: Any) -> tuple[int, int]:
            stored = _scan_keys(table)
            ids = stored["_rowid"].filter(pc.invert(pc.is_in(stored["key"], pa.chunked_array(keys, _KEY))))
            if not dry_run:
                for start in range(0, len(ids), _FRAGMENT_ROWS):
                    table.delete(f"_rowid IN ({','.join(map(str, ids[start : start + _FRAGMENT_ROWS].to_pylist()))})")
                # LanceDB cleans up only files older than its last commit, and a killed append may have left a newer.
                table.delete("false")
                _compact(table)
            return len(ids), len(ids) * (_KEY.byte_width + 4 * table.schema.field("vector").type.list_size)

        return self._run(delete, (0, 0))

    def record_use(self, keys: pa.Array) -> bool:
        """Keep `gc` from these keys for a while, though no build may have them. True if they were recorded before."""
        joined = b"".join(keys.to_pylist())
        record = make_folder(self.folder / "used") / hashlib.sha256(joined).hexdigest()[:32]
        existed = record.exists()
        record.write_bytes(joined)
        return existed

    def use_records(self) -> list[Path]:
        return list(self.folder.glob("used/*"))

    def _run(self, operation: Callable[[Any], _T], if_empty: _T) -> _T:
        """Apply `operation` to the latest version of the table, repairing the table if it turns out to be damaged."""
        with self.lock:
            self._import_arrow_files()
            try:
                return operation(self._open()) if self._manifests() else if_empty
            except RuntimeError as error:
                if "os error" in str(error):  # The system refused, as when the disk is full. The data may be intact.
                    raise OSError(f"Cannot use the vector store in {self.folder}: {error}") from None
            self._salvage()
            return operation(self._open()) if self._manifests() else if_empty

    def _connect(self) -> Any:
        import lancedb  # It takes a second, which a pack without documents is spared.

        return lancedb.connect(self.folder)

    def _open(self) -> Any:
        return self._connect().open_table(_TABLE)

    def _manifests(self) -> list[Path]:
        """LanceDB's file for each version of the table, the newest first."""
        return sorted(self.folder.glob(f"{_TABLE}.lance/_versions/*.manifest"))

    def _append(self, batch: pa.RecordBatch) -> int:
        table = self._connect().create_table(_TABLE, schema=batch.schema, exist_ok=True)
        return int(table.add(pa.table(batch.filter(_is_unit_length(batch)))).version)

    def _salvage(self) -> None:
        """Keep what can still be read. A power cut can leave the newest versions and fragments empty."""
        for manifest in self._manifests():
            try:
                table = self._open()
            except RuntimeError:
                manifest.unlink()
                continue
            readable, offsets = [table.schema.empty_table()], range(table.count_rows())
            for start in offsets[::_SALVAGE_ROWS]:
                with suppress(RuntimeError):
                    readable.append(table.take_offsets(list(offsets[start : start + _SALVAGE_ROWS])).to_arrow())
            table.add(pa.concat_tables(readable), mode="overwrite", on_bad_vectors="drop")
            for older in self._manifests()[1:]:  # A damaged one would stop every later cleanup.
                older.unlink()
            return
        shutil.rmtree(self.folder / f"{_TABLE}.lance")

    def _import_arrow_files(self) -> None:
        """Sense 0.1 kept a model's vectors in Arrow files in this folder. Each moves into the table once."""
        for file in [*self.folder.glob("*.arrow"), *self.folder.glob(".tmp-*")]:
            if (batch := _read_if_intact(file)) is not None:
                self._append(batch)
            del batch  # Windows cannot delete a file that is still mapped.
            file.unlink()


def recorded_keys(record: Path) -> pa.Array:
    """The keys that `record_use` wrote, as far as it got."""
    joined = record.read_bytes()
    return pa.Array.from_buffers(_KEY, len(joined) // _KEY.byte_width, [None, pa.py_buffer(joined)])


def _read_if_intact(file: Path) -> pa.RecordBatch | None:
    with suppress(pa.ArrowInvalid, OSError):
        return map_arrow(file)
    return None


def _scan_keys(table: Any) -> pa.Table:
    return table.search().select(["key"]).with_row_id(True).limit(None).to_arrow()


def _is_unit_length(batch: pa.RecordBatch) -> NDArray[np.bool_]:
    """A vector that was damaged on disk no longer has unit length, so it is passed over and embedded again."""
    vectors = as_numpy(batch["vector"])
    valid: NDArray[np.bool_] = np.isclose(np.einsum("ij,ij->i", vectors, vectors), 1, atol=2e-4)
    return valid


def _compact(table: Any) -> None:
    """Merge small fragments, rewrite those with deleted rows, and remove every file that the result does not use."""
    options = {"target_rows_per_fragment": _FRAGMENT_ROWS, "materialize_deletions_threshold": 0.0}
    with warnings.catch_warnings(action="ignore"):  # It warns of other readers, which the lock keeps out.
        table.optimize(cleanup_older_than=timedelta(0), delete_unverified=True, compaction_options=options)
