"""Lookups in an inverted index whose keys are sorted hashes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sense_runtime.kernels.arrays import Keys, Mask, Rows
from sense_runtime.kernels.compile import inlined, kernel


@inlined
def lower_bound(ascending: NDArray[Any], start: int, end: int, value: Any) -> int:
    """The first position from `start` to `end` whose value is no less, found without branches."""
    left = end - start
    while left > 1:
        half = left >> 1
        start += half if ascending[np.uint64(start + half - 1)] < value else 0
        left -= half
    return start + int(left > 0 and ascending[start] < value)


@inlined
def position_of(ascending: Rows, value: int) -> int:
    at = lower_bound(ascending, 0, len(ascending), value)
    return at if at < len(ascending) and ascending[at] == value else -1


@inlined
def interpolation_search(keys: Keys, key: np.uint64) -> int:
    """Return the key's position, or -1. Hashes are uniform, so the search gallops from where the key should be."""
    if not len(keys):
        return -1
    low = high = min(int(key / 2.0**64 * len(keys)), len(keys) - 1)
    stride = 8
    while low > 0 and keys[low] > key:
        low, high, stride = max(low - stride, 0), low, 4 * stride
    while high < len(keys) - 1 and keys[high] < key:
        low, high, stride = high, min(high + stride, len(keys) - 1), 4 * stride
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return low if keys[low] == key else -1


@kernel
def isin_sorted(keys: Keys, wanted: Keys) -> Mask:
    found = np.empty(len(wanted), np.bool_)
    for item in range(len(wanted)):
        found[item] = interpolation_search(keys, wanted[item]) >= 0
    return found


@kernel
def find_postings(keys: Keys, offsets: Rows, counts: NDArray[np.int32], wanted: Keys) -> Rows:
    """Return two rows: the offset and the count of each wanted key, both 0 where it is missing."""
    found = np.zeros((2, len(wanted)), np.int64)
    for item in range(len(wanted)):
        at = interpolation_search(keys, wanted[item])
        if at >= 0:
            found[0, item], found[1, item] = offsets[at], counts[at]
    return found
