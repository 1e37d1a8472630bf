"""Asymmetric distance computation: dot products estimated from four-bit codes, an eighth of the vectors' size."""

import numpy as np
from numpy.typing import NDArray

from sense_runtime.kernels.arrays import CODE_LEVELS, Codes, Rows, Scores, Vectors
from sense_runtime.kernels.compile import kernel
from sense_runtime.kernels.intrinsics import packed_dot, prefetch

# The columns of what `quantize_targets` returns beside the weights.
SCALE, OFFSET, SLACK = range(3)
# The error of an estimate is a sum over the dimensions, and so nearly normal. Approximate search allows so many of its
# standard deviations when it chooses what to rescore.
DEVIATIONS = 4
_MIDDLE_CODE = (CODE_LEVELS - 1) / 2
# Covers the rounding of float32 sums, in the estimate and in the exact product.
_ROUNDING = 2e-5
_PREFETCH_AHEAD = 12


@kernel
def quantize_targets(codes: Codes, targets: Vectors) -> tuple[NDArray[np.int8], Scores]:
    """For each target T, bytes w such that P·T = scale * Σ w[i] code[i] + offset, give or take error(P) |T| + slack."""
    weights = np.zeros((len(targets), 2 * codes.packed.shape[1]), np.int8)
    affine = np.zeros((len(targets), 3), np.float32)
    for target in range(len(targets)):
        largest, offset = 1e-20, 0.0
        for i in range(targets.shape[1]):
            largest = max(largest, abs(targets[target, i] * codes.step[i]))
            offset += targets[target, i] * codes.low[i]
        scale = largest / 127
        rounding = abs_rounding = 0.0
        for i in range(targets.shape[1]):
            unrounded = targets[target, i] * codes.step[i] / scale
            weights[target, i] = np.rint(unrounded)
            rounding += unrounded - np.rint(unrounded)
            abs_rounding += abs(unrounded - np.rint(unrounded))
        affine[target, SCALE] = scale
        affine[target, OFFSET] = offset + _MIDDLE_CODE * scale * rounding
        affine[target, SLACK] = _MIDDLE_CODE * scale * abs_rounding + _ROUNDING
    return weights, affine


@kernel
def estimate_dots(
    packed: NDArray[np.uint8], weights: NDArray[np.int8], affine: Scores, rows: Rows, start: int, stop: int, out: Scores
) -> None:
    """out[t, i] ≈ P·T[t] for i from start to stop, where P is rows[i] or, if no rows are given, row i. In one pass."""
    has_rows = len(rows) > 0
    for item in range(start, stop):
        ahead = min(item + _PREFETCH_AHEAD, stop - 1)
        prefetch(packed, rows[ahead] if has_rows else ahead)
        row = rows[item] if has_rows else item
        for target in range(len(weights)):
            total = np.float32(packed_dot(packed, row, weights, target))
            out[target, item] = affine[target, SCALE] * total + affine[target, OFFSET]
