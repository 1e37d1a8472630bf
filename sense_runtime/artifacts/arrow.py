"""Arrow files as one uncompressed record batch, the form that maps into NumPy with no copy."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
from numpy.typing import NDArray

# Arrow files by name: a folder of them, or tables held in memory.
ArrowFiles = Path | Mapping[str, pa.Table]


def write_arrow(path: Path, table: pa.Table) -> None:
    with pa.OSFile(str(path), "wb") as sink, pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_batch(_one_batch(table))


def map_arrow(path: Path) -> pa.RecordBatch:
    return pa.ipc.open_file(pa.memory_map(str(path))).get_batch(0)


def open_arrow(files: ArrowFiles, name: str) -> pa.RecordBatch:
    return map_arrow(files / name) if isinstance(files, Path) else _one_batch(files[name])


def _one_batch(table: pa.Table) -> pa.RecordBatch:
    return pa.record_batch([column.combine_chunks() for column in table.columns], schema=table.schema)


def as_numpy(column: pa.Array) -> NDArray[Any]:
    """A read-only view of a numeric column. A column of fixed-size lists becomes a matrix."""
    if pa.types.is_fixed_size_list(column.type):
        return as_numpy(column.flatten()).reshape(len(column), column.type.list_size)
    view: NDArray[Any] = column.to_numpy(zero_copy_only=True)
    return view


def vector_column(vectors: NDArray[Any]) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(pa.array(vectors.reshape(-1), pa.float32()), vectors.shape[1])
