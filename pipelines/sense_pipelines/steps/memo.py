"""Memoizes a step's result for each file or passage, so that a rebuild redoes only what has changed."""

import hashlib
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sense_runtime.artifacts.arrow import whole
from sense_runtime.hashing import hash_file, hash_value
from sense_runtime.home import make_folder, removed_after, temporary_path
from sense_runtime.indexing.columns import batches
from sense_runtime.kernels.arrays import Rows

_FORMAT = 1
_DIGITS = 16
_ROWS_PER_RUN = 100
# A sweep alternates between settings, so the memos of other settings are kept for a while.
_UNUSED_SECONDS = 2 * 24 * 3600


class Memo:
    """One Arrow table, replaced whole. Its file is named after its settings and its own hash, so damage is noticed.

    Each version of the code that fills it needs a folder of its own. Shards may `add` tables beside it at any time.
    Call `save` only while holding the step's lock.
    """

    def __init__(self, folder: Path, settings: Any = None) -> None:
        self._folder = folder
        self.saved = ""
        """The name of the file that `save` wrote. It holds nothing that the step's result does not."""
        self._prefix = f"{_FORMAT}-{hash_value(settings)[:_DIGITS]}"

    def load(self) -> pa.Table | None:
        return next(self.tables(), None)

    def tables(self) -> Iterator[pa.Table]:
        """The table that was saved, and those added since."""
        for file in self._folder.glob(f"{self._prefix}-*"):
            with suppress(FileNotFoundError):  # Another run has just saved.
                if file == self._name_of(file):
                    with pa.OSFile(str(file)) as stored:
                        table = pa.ipc.open_file(stored).read_all()
                    yield table

    def rows_for(self, keys: pa.Array, compute: Callable[[Rows], Iterable[pa.Table]]) -> pa.Table:
        """A row for each key: the stored one, or else what `compute` gives for the keys' positions. They are saved."""
        stored = self.load()
        found = pc.index_in(keys, stored["key"] if stored else keys[:0]).fill_null(-1).to_numpy().astype(np.int64)
        new = np.flatnonzero(found < 0)
        found[new] = len(stored or ()) + np.arange(len(new))
        parts = [*([stored] if stored else []), pa.concat_tables(compute(new)).append_column("key", keys.take(new))]
        del stored
        self.save(table := take_rows(parts, found))
        return table

    def add(self, table: pa.Table) -> None:
        self._write(self._folder / f".part-{uuid.uuid4().hex}", table)

    def save(self, table: pa.Table) -> None:
        saved = self._write(temporary_path(self._folder / "memo"), table)
        self.saved = saved.name
        for file in self._folder.iterdir():
            if file != saved and file.name.startswith((self._prefix, ".tmp-")):
                file.unlink(missing_ok=True)

    def _write(self, partial: Path, table: pa.Table) -> Path:
        make_folder(self._folder)
        with removed_after(partial):
            with pa.OSFile(str(partial), "wb") as sink, pa.ipc.new_file(sink, table.schema) as writer:
                writer.write_table(table)
            return partial.replace(self._name_of(partial))

    def _name_of(self, file: Path) -> Path:
        return self._folder / f"{self._prefix}-{hash_file(file)[:_DIGITS]}.arrow"


def remove_unused_memos(folder: Path) -> None:
    """Call it once a step has saved all of its memos."""
    for file in folder.iterdir():
        with suppress(FileNotFoundError):  # A shard has just renamed it.
            if time.time() - file.stat().st_mtime > _UNUSED_SECONDS:
                file.unlink()


def row_keys(*columns: pa.ChunkedArray) -> pa.Array:
    """The SHA-256 of each row. Lengths part its values, which may hold any character."""
    keys = []
    for batch in batches(pa.table({str(number): column for number, column in enumerate(columns)})):
        texts = [whole(column).cast(pa.large_string()) for column in batch.columns]
        lengths = [pc.binary_length(text).cast(pa.large_string()) for text in texts]
        joined = pc.binary_join_element_wise(*lengths, *texts, pa.scalar(" ", pa.large_string()))
        keys += [hashlib.sha256(row).digest() for row in joined.cast(pa.large_binary()).to_pylist()]
    return pa.array(keys, pa.binary(32))


def take_rows(parts: list[pa.Table], rows: Rows) -> pa.Table:
    """These rows of the parts together. It empties `parts`, so that each column is freed once it has been copied."""
    schema, columns = parts[0].schema, pa.concat_tables(parts).columns
    parts.clear()
    # After a small change the rows are a few long runs, which are quicker to copy than to take one at a time.
    starts = np.flatnonzero(np.diff(rows, prepend=-2) != 1)
    runs = list(zip(rows[starts].tolist(), np.diff(starts, append=len(rows)).tolist(), strict=True))
    for number, column in enumerate(columns):
        if 0 < len(runs) * _ROWS_PER_RUN < len(rows):
            columns[number] = pa.concat_arrays([chunk for run in runs for chunk in column.slice(*run).chunks])
        else:
            columns[number] = column.take(rows).combine_chunks()
    return pa.table(columns, schema=schema)
