"""Operations on whole columns that the index builders share."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sense_runtime.artifacts.arrow import whole
from sense_runtime.kernels.arrays import Rows

Advance = Callable[[int], None]

# Python's objects take many times the memory of Arrow's, so they are made for only this many rows at a time.
BATCH_ROWS = 20_000
_LOW_BITS = 32


def batches(table: pa.Table, advance: Advance = lambda done: None) -> Iterator[pa.Table]:
    """There is at least one, which may be empty."""
    for start in range(0, max(len(table), 1), BATCH_ROWS):
        yield (batch := table.slice(start, BATCH_ROWS))
        advance(len(batch))


def flattened(column: pa.ChunkedArray) -> tuple[Rows, pa.Array]:
    """Where each row's list starts and the last one ends, and the lists' items."""
    starts = (lists := whole(column)).offsets.to_numpy()
    return starts - starts[0], lists.flatten()


def list_column(rows: NDArray[Any], count: int, values: NDArray[Any]) -> pa.Array:
    """A list for each of `count` rows, of the values that belong to it. `rows` ascends."""
    return pa.LargeListArray.from_arrays(np.searchsorted(rows, np.arange(count + 1, dtype=rows.dtype)), values)


def pair_up(high: NDArray[Any], low: NDArray[Any]) -> Rows:
    """One number that sorts as the pair does. Both are under 2³¹."""
    pairs = high.astype(np.int64)
    pairs <<= _LOW_BITS
    pairs |= low
    return pairs


def split_up(pairs: Rows) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    return (pairs >> _LOW_BITS).astype(np.int32), pairs.astype(np.int32)


def stable_order(numbers: NDArray[Any]) -> NDArray[np.int32]:
    """A stable `argsort`, ten times as quick, since NumPy's sort of plain numbers is vectorized."""
    pairs = pair_up(numbers, np.arange(len(numbers), dtype=np.int32))
    pairs.sort()
    return pairs.astype(np.int32)


def ranks(keys: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """The distinct keys in order, and each key's place among them."""
    distinct, places = np.unique(keys, return_inverse=True)
    return distinct, places.astype(np.int32)
