"""Reads a safetensors file. The library's reader needs `ml_dtypes` for bfloat16, which takes 0.6 s to import."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

# A bfloat16 is the upper half of a float32, and is read as those bits.
_TYPES = {"BF16": "<u2", "F16": "<f2", "F32": "<f4", "F64": "<f8"}
_LENGTH_BYTES = 8


class Checkpoint:
    """A safetensors file, whose tensors are read when they are asked for."""

    def __init__(self, file: Path) -> None:
        self._file = file
        with file.open("rb") as stream:
            self._start = _LENGTH_BYTES + int.from_bytes(stream.read(_LENGTH_BYTES), "little")
            if self._start > file.stat().st_size:
                raise ValueError("it has no safetensors header")
            header = json.loads(stream.read(self._start - _LENGTH_BYTES))
        # A model that was saved with a task's head has its encoder under a prefix.
        self._entries = {
            name.removeprefix("bert.").removeprefix("roberta.").removeprefix("model."): entry
            for name, entry in header.items()
        }

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        return as_float32(self.stored(name))

    def stored(self, name: str) -> NDArray[Any]:
        """The tensor, mapped from the file, for `as_float32` to read and widen a part at a time."""
        entry = self._entries[name]
        shape, offset = tuple(entry["shape"]), self._start + entry["data_offsets"][0]
        return np.asarray(np.memmap(self._file, _TYPES[entry["dtype"]], "r", offset, shape))


def as_float32(stored: NDArray[Any]) -> NDArray[np.float32]:
    if stored.dtype == _TYPES["BF16"]:
        return (stored.astype(np.uint32) << 16).view(np.float32)
    return stored.astype(np.float32)
