"""Memoizes a step's result for each file or passage, so that a rebuild redoes only what has changed."""

import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from sense_runtime.hashing import hash_file, hash_value
from sense_runtime.home import make_folder, removed_after, temporary_path

_FORMAT = 1
_DIGITS = 16
# A sweep alternates between settings, so the memos of other settings are kept for a while.
_UNUSED_SECONDS = 2 * 24 * 3600


class Memo:
    """One Arrow table, replaced whole. Its file is named after its settings and its own hash, so damage is noticed.

    Each version of the code that fills it needs a folder of its own. Shards may `add` tables beside it at any time.
    Call `save` only while holding the step's lock.
    """

    def __init__(self, folder: Path, settings: Any = None) -> None:
        self._folder = folder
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

    def add(self, table: pa.Table) -> None:
        self._write(self._folder / f".part-{uuid.uuid4().hex}", table)

    def save(self, table: pa.Table) -> None:
        saved = self._write(temporary_path(self._folder / "memo"), table)
        for file in self._folder.iterdir():
            is_replaced = file.name.startswith((self._prefix, ".tmp-"))
            with suppress(FileNotFoundError):  # A shard has just renamed it.
                if file != saved and (is_replaced or time.time() - file.stat().st_mtime > _UNUSED_SECONDS):
                    file.unlink()

    def _write(self, partial: Path, table: pa.Table) -> Path:
        make_folder(self._folder)
        options = pa.ipc.IpcWriteOptions(compression="lz4")
        with removed_after(partial):
            with pa.OSFile(str(partial), "wb") as sink, pa.ipc.new_file(sink, table.schema, options=options) as writer:
                writer.write_table(table)
            return partial.replace(self._name_of(partial))

    def _name_of(self, file: Path) -> Path:
        return self._folder / f"{self._prefix}-{hash_file(file)[:_DIGITS]}.arrow"


def saved_memo(folder: Path) -> str:
    """The name of the file that a step has just saved there. It holds nothing that the step's result does not."""
    return max(folder.glob("*.arrow"), key=lambda file: file.stat().st_mtime_ns).name
