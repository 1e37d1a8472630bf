"""Makes the four-bit codes of an index's vectors, and maps them into memory."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import cache_aligned, matrix_column
from sense_runtime.kernels.arrays import CODE_BLOCK_BYTES, CODE_LEVELS, Vectors

_FITTED = 2_000
_CODED_AT_ONCE = 4_096
# Half the range that the levels cover, in standard deviations. The first is best for a normal distribution, and the
# others suit dimensions with long tails.
_REACHES = (2.5, 3.5, 6.0)


def quantize(vectors: Vectors) -> dict[str, pa.Table]:
    """By file name. A poor fit only makes a search slower, since each row's error is measured and stored."""
    low, step = _levels(vectors[:: len(vectors) // _FITTED + 1])
    width = -(-vectors.shape[1] // (2 * CODE_BLOCK_BYTES)) * CODE_BLOCK_BYTES
    packed, errors = np.empty((len(vectors), width), np.uint8), np.empty(len(vectors), np.float32)
    for start in range(0, len(vectors), _CODED_AT_ONCE):
        rows = slice(start, start + _CODED_AT_ONCE)
        codes, missed = _coded(vectors[rows], low, step)
        padded = np.pad(codes, [(0, 0), (0, 2 * width - codes.shape[1])])
        packed[rows], errors[rows] = padded[:, :width] | padded[:, width:] << 4, np.linalg.norm(missed, axis=1)
    return {
        layout.CODES_FILE: cache_aligned(pa.table({"code": matrix_column(packed), "error": errors})),
        layout.LEVELS_FILE: pa.table({"low": low, "step": step}),
    }


def _levels(sample: Vectors) -> tuple[Vectors, Vectors]:
    """For each dimension, the lowest level and the step that lose least."""
    if not len(sample):
        sample = np.zeros((1, sample.shape[1]), np.float32)
    mean, reach = sample.mean(axis=0), np.outer(np.array(_REACHES, np.float32), sample.std(axis=0))
    lows = np.maximum(mean - reach, sample.min(axis=0))
    steps = np.maximum((np.minimum(mean + reach, sample.max(axis=0)) - lows) / (CODE_LEVELS - 1), np.float32(1e-6))
    losses = [np.square(_coded(sample, low, step)[1]).sum(axis=0) for low, step in zip(lows, steps, strict=True)]
    best = np.argmin(losses, axis=0), np.arange(len(mean))
    return lows[best], steps[best]


def _coded(vectors: Vectors, low: Vectors, step: Vectors) -> tuple[NDArray[np.uint8], Vectors]:
    """The codes, and what they miss."""
    codes = np.rint((vectors - low) / step).clip(0, CODE_LEVELS - 1)
    return codes.astype(np.uint8), vectors - low - step * codes
