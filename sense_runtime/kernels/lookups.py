"""Lookups in an inverted index whose keys are sorted hashes."""

import numpy as np
from numpy.typing import NDArray

from sense_runtime.kernels.arrays import Keys, Mask, Rows
from sense_runtime.kernels.compile import inlined, kernel

Counts = NDArray[np.int32]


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
def find_postings(keys: Keys, offsets: Rows, counts: Counts, subjects: Counts, wanted: Keys) -> Rows:
    """Return three rows: the offset, count and subject count of each wanted key, all 0 where it is missing."""
    found = np.zeros((3, len(wanted)), np.int64)
    for item in range(len(wanted)):
        at = interpolation_search(keys, wanted[item])
        if at >= 0:
            found[0, item], found[1, item], found[2, item] = offsets[at], counts[at], subjects[at]
    return found


@kernel
def gather_entity_postings(
    rows: Counts, roles: NDArray[np.int8], first_row: int, local: Rows, overall: Rows, subjects_only: Mask, limit: int
) -> Rows:
    """Return a column for each posting: the entity, the row, the role, and the entity's passage and subject counts.

    `local` is what `find_postings` gave for this segment, and `overall` is the sum of that over all segments.
    """
    lengths, total = np.empty(len(subjects_only), np.int64), 0
    for name in range(len(lengths)):
        is_limited = subjects_only[name] or overall[1, name] > limit
        lengths[name] = min(local[2, name], limit) if is_limited else local[1, name]
        total += lengths[name]
    found, column = np.empty((5, total), np.int64), 0
    for name in range(len(lengths)):
        for entry in range(local[0, name], local[0, name] + lengths[name]):
            found[0, column], found[1, column], found[2, column] = name, first_row + rows[entry], roles[entry]
            found[3, column], found[4, column] = overall[1, name], overall[2, name]
            column += 1
    return found
