"""Arrow files as one uncompressed record batch, the form that maps into NumPy with no copy."""

from pathlib import Path
from typing import Any

import pyarrow as pa
from numpy.typing import NDArray


def write_arrow(path: Path, table: pa.Table) -> None:
    columns = [column.combine_chunks() for column in table.columns]
    with pa.OSFile(str(path), "wb") as sink, pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_batch(pa.record_batch(columns, schema=table.schema))


def map_arrow(path: Path) -> pa.RecordBatch:
    return pa.ipc.open_file(pa.memory_map(str(path))).get_batch(0)


def as_numpy(column: pa.Array) -> NDArray[Any]:
    """A read-only view of a numeric column. A column of fixed-size lists becomes a matrix."""
    if pa.types.is_fixed_size_list(column.type):
        return as_numpy(column.flatten()).reshape(len(column), column.type.list_size)
    view: NDArray[Any] = column.to_numpy(zero_copy_only=True)
    return view


def vector_column(vectors: NDArray[Any]) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(pa.array(vectors.reshape(-1), pa.float32()), vectors.shape[1])
