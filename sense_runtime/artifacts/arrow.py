"""Reads and writes Arrow IPC files of one uncompressed record batch, which map into NumPy with no copy."""

from collections.abc import Callable, Mapping
from pathlib import Path
from struct import calcsize
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

# Arrow files by name: a folder of them, or tables held in memory.
ArrowFiles = Path | Mapping[str, pa.Table]

_CACHE_LINE = 64


def write_arrow(path: Path, table: pa.Table) -> None:
    with pa.OSFile(str(path), "wb") as sink:
        _write(sink, table)


def write_arrow_files(folder: Path, tables: Mapping[str, pa.Table]) -> None:
    for name, table in tables.items():
        write_arrow(folder / name, table)


def cache_aligned(table: pa.Table) -> pa.Table:
    """Pad the metadata so that the first column is written at the start of a CPU cache line."""
    for size in range(0, _CACHE_LINE, 8):
        padded = table.replace_schema_metadata({"padding": " " * size})
        _write(sink := pa.BufferOutputStream(), padded.slice(0, 1))
        first = pa.ipc.open_file(written := sink.getvalue()).get_batch(0).column(0).buffers()[-1]
        if not len(table) or (first.address - written.address) % _CACHE_LINE == 0:
            break
    return padded


def map_arrow(path: Path) -> pa.RecordBatch:
    return pa.ipc.open_file(pa.memory_map(str(path))).get_batch(0)


def open_arrow(files: ArrowFiles, name: str) -> pa.RecordBatch:
    return map_arrow(files / name) if isinstance(files, Path) else _one_batch(files[name])


def has_arrow(files: ArrowFiles, name: str) -> bool:
    return (files / name).exists() if isinstance(files, Path) else name in files


def _write(sink: pa.NativeFile, table: pa.Table) -> None:
    with pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_batch(_one_batch(table))


def whole(column: pa.ChunkedArray) -> pa.Array:
    """`combine_chunks`, which copies even a single chunk."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _one_batch(table: pa.Table) -> pa.RecordBatch:
    return pa.record_batch([whole(column) for column in table.columns], schema=table.schema)


def as_numpy(column: pa.Array) -> NDArray[Any]:
    """A read-only view of a numeric column. A column of fixed-size lists becomes a matrix."""
    if pa.types.is_fixed_size_list(column.type):
        return as_numpy(column.flatten()).reshape(len(column), column.type.list_size)
    view = np.from_dlpack(column)  # `to_numpy` would import pandas.
    view.flags.writeable = False  # An empty one too, so that one compiled form of a kernel serves.
    return view


def open_columns(files: ArrowFiles, *names: str) -> list[NDArray[Any]]:
    """Views of every column of these files, in order."""
    return [as_numpy(column) for name in names for column in open_arrow(files, name).columns]


def list_arrays(column: pa.Array) -> tuple[NDArray[Any], NDArray[Any]]:
    """Views of a list column's offsets and of its flattened values."""
    return as_numpy(column.offsets), as_numpy(column.values)


def text_arrays(column: pa.Array) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """Views of a column of large strings: its offsets, and its bytes."""
    ends, text = (memoryview(buffer or b"").toreadonly() for buffer in column.buffers()[1:])
    return np.frombuffer(ends, np.int64, len(ends) // 8)[column.offset :], np.frombuffer(text, np.uint8)


def value_reader(column: pa.Array) -> Callable[[int], Any]:
    """A function from row to value, much quicker than Arrow's. The column is text or integers, without nulls."""
    if pa.types.is_integer(column.type):
        return as_numpy(column).item
    kind: Literal["q", "i"] = "q" if pa.types.is_large_string(column.type) else "i"
    ends, text = (memoryview(buffer or b"") for buffer in column.buffers()[1:])
    ends = ends[: len(ends) - len(ends) % calcsize(kind)].cast(kind)[column.offset :]
    return lambda row: str(text[ends[row] : ends[row + 1]], "utf-8")


def matrix_column(matrix: NDArray[Any]) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(pa.array(matrix.reshape(-1)), matrix.shape[1])


def vector_column(vectors: NDArray[Any]) -> pa.Array:
    return matrix_column(vectors.astype("float32", copy=False))
