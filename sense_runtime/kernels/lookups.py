"""Looks hashes up in an index's sorted keys, and follows names to the passages that bear them."""

import numpy as np
from numpy.typing import NDArray

from sense_runtime.kernels.arrays import Keys, Mask, Rows
from sense_runtime.kernels.compile import kernel, part

Counts = NDArray[np.int32]


@part
def place_of(keys: Keys, key: np.uint64) -> int:
    """Or -1. Hashes are spread evenly, so the search starts where the key should be, and reads few cache lines."""
    if not len(keys):
        return -1
    low = high = min(int(key / 2.0**64 * len(keys)), len(keys) - 1)
    reach = 8
    while low > 0 and keys[low] > key:
        low, high, reach = max(low - reach, 0), low, 4 * reach
    while high < len(keys) - 1 and keys[high] < key:
        low, high, reach = high, min(high + reach, len(keys) - 1), 4 * reach
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return low if keys[low] == key else -1


@kernel
def are_among(keys: Keys, wanted: Keys) -> Mask:
    found = np.empty(len(wanted), np.bool_)
    for item in range(len(wanted)):
        found[item] = place_of(keys, wanted[item]) >= 0
    return found


@kernel
def find_runs(keys: Keys, offsets: Rows, counts: Counts, subjects: Counts, wanted: Keys) -> Rows:
    """Three rows: the offset, count and subjects of each key that is wanted, all 0 where it is missing."""
    found = np.zeros((3, len(wanted)), np.int64)
    for item in range(len(wanted)):
        place = place_of(keys, wanted[item])
        if place >= 0:
            found[0, item], found[1, item], found[2, item] = offsets[place], counts[place], subjects[place]
    return found


@kernel
def follow_names(
    rows: Counts, roles: NDArray[np.int8], first_row: int, here: Rows, overall: Rows, subjects_only: Mask, most: int
) -> Rows:
    """Five rows, with a column for each bearer: which name, its row, its role, and the name's count and subjects.

    `here` is what `find_runs` gave for this segment, and `overall` the sum of that over all segments.
    """
    taken, total = np.empty(len(subjects_only), np.int64), 0
    for name in range(len(taken)):
        taken[name] = min(here[2, name], most) if subjects_only[name] or overall[1, name] > most else here[1, name]
        total += taken[name]
    found, held = np.empty((5, total), np.int64), 0
    for name in range(len(taken)):
        for entry in range(here[0, name], here[0, name] + taken[name]):
            found[0, held], found[1, held], found[2, held] = name, first_row + rows[entry], roles[entry]
            found[3, held], found[4, held] = overall[1, name], overall[2, name]
            held += 1
    return found
