"""Dot products estimated from four-bit codes, which are an eighth of the bytes of the vectors."""

import numpy as np
from numpy.typing import NDArray

from sense_runtime.kernels.arrays import CODE_LEVELS, Codes, Rows, Scores, Vectors
from sense_runtime.kernels.compile import kernel
from sense_runtime.kernels.intrinsics import packed_dot, prefetch

# The columns of what `quantised` returns beside the weights.
SCALE, OFFSET, SLACK = range(3)
_MIDDLE_CODE = (CODE_LEVELS - 1) / 2
# Covers the rounding of float32 sums, in the estimate and in the exact product.
_ROUNDING = 2e-5
_ROWS_AHEAD = 12


@kernel
def quantised(codes: Codes, targets: Vectors) -> tuple[NDArray[np.int8], Scores]:
    """For each target T, bytes w such that P·T = scale * Σ w[i] code[i] + offset, give or take error(P) |T| + slack."""
    weights = np.zeros((len(targets), 2 * codes.packed.shape[1]), np.int8)
    terms = np.zeros((len(targets), 3), np.float32)
    for which in range(len(targets)):
        largest, offset = 1e-20, 0.0
        for i in range(targets.shape[1]):
            largest = max(largest, abs(targets[which, i] * codes.step[i]))
            offset += targets[which, i] * codes.low[i]
        scale = largest / 127
        lost = lost_size = 0.0
        for i in range(targets.shape[1]):
            wanted = targets[which, i] * codes.step[i] / scale
            weights[which, i] = np.rint(wanted)
            lost += wanted - np.rint(wanted)
            lost_size += abs(wanted - np.rint(wanted))
        terms[which, SCALE] = scale
        terms[which, OFFSET] = offset + _MIDDLE_CODE * scale * lost
        terms[which, SLACK] = _MIDDLE_CODE * scale * lost_size + _ROUNDING
    return weights, terms


@kernel
def estimate(
    packed: NDArray[np.uint8], weights: NDArray[np.int8], terms: Scores, rows: Rows, start: int, stop: int, out: Scores
) -> None:
    """out[t, i] ≈ P·T[t] for i from start to stop, where P is rows[i] or, if no rows are given, row i. In one pass."""
    listed = len(rows) > 0
    for item in range(start, stop):
        ahead = min(item + _ROWS_AHEAD, stop - 1)
        prefetch(packed, rows[ahead] if listed else ahead)
        row = rows[item] if listed else item
        for which in range(len(weights)):
            total = np.float32(packed_dot(packed, row, weights, which))
            out[which, item] = terms[which, SCALE] * total + terms[which, OFFSET]
