"""Quantizes vectors: to four bits a dimension, with each row's reconstruction error, and to one bit."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import cache_aligned, matrix_column
from sense_runtime.kernels.arrays import CODE_BLOCK_BYTES, CODE_LEVELS, SIGN_WORDS_AT_ONCE, Vectors

_TRAINING_ROWS = 2_000
_BATCH_ROWS = 4_096
# Half the range that the levels cover, in standard deviations. The first is best for a normal distribution, and the
# others suit dimensions with long tails.
_CLIP_SIGMAS = (2.5, 3.5, 6.0)


def quantize(vectors: Vectors) -> dict[str, pa.Table]:
    """The tables by file name. A poor fit only slows a search, since each row's error is measured and stored."""
    low, step = _fit_levels(vectors[:: len(vectors) // _TRAINING_ROWS + 1])
    width = -(-vectors.shape[1] // (2 * CODE_BLOCK_BYTES)) * CODE_BLOCK_BYTES
    packed, errors = np.empty((len(vectors), width), np.uint8), np.empty(len(vectors), np.float32)
    for start in range(0, len(vectors), _BATCH_ROWS):
        rows = slice(start, start + _BATCH_ROWS)
        codes, residuals = _encode(vectors[rows], low, step)
        padded = np.pad(codes, [(0, 0), (0, 2 * width - codes.shape[1])])
        packed[rows], errors[rows] = padded[:, :width] | padded[:, width:] << 4, np.linalg.norm(residuals, axis=1)
    return {
        layout.CODES_FILE: cache_aligned(pa.table({"code": matrix_column(packed), "error": errors})),
        layout.LEVELS_FILE: pa.table({"low": low, "step": step}),
    }


def sign_tables(vectors: Vectors) -> dict[str, pa.Table]:
    """Binary quantization, by file name."""
    sample = vectors[:: len(vectors) // _TRAINING_ROWS + 1]
    mean = sample.mean(axis=0)
    axis = mean / max(np.linalg.norm(mean), np.float32(1e-12))
    words = -(-vectors.shape[1] // (32 * SIGN_WORDS_AT_ONCE)) * SIGN_WORDS_AT_ONCE
    bits, offsets = np.empty((words, len(vectors)), np.uint32), np.empty(len(vectors), np.float32)
    for start in range(0, len(vectors), _BATCH_ROWS):
        centred = vectors[(rows := slice(start, start + _BATCH_ROWS))] - mean
        above = np.pad(centred > 0, [(0, 0), (0, 32 * words - len(mean))])
        bits[:, rows], offsets[rows] = np.packbits(above, axis=1, bitorder="little").view("<u4").T, centred @ axis
    # With this factor, an estimate from normally distributed values has no bias.
    spread = sample.std(axis=0) * np.float32(np.sqrt(np.pi / 2))
    columns = {"bits": matrix_column(bits)}, {"offset": offsets}, {"axis": axis, "spread": spread}
    return dict(zip(layout.SIGN_FILES, map(pa.table, columns), strict=True))


def _fit_levels(sample: Vectors) -> tuple[Vectors, Vectors]:
    """For each dimension, the lowest level and the step with the least squared error."""
    if not len(sample):
        sample = np.zeros((1, sample.shape[1]), np.float32)
    mean, clip = sample.mean(axis=0), np.outer(np.array(_CLIP_SIGMAS, np.float32), sample.std(axis=0))
    lows = np.maximum(mean - clip, sample.min(axis=0))
    steps = np.maximum((np.minimum(mean + clip, sample.max(axis=0)) - lows) / (CODE_LEVELS - 1), np.float32(1e-6))
    losses = [np.square(_encode(sample, low, step)[1]).sum(axis=0) for low, step in zip(lows, steps, strict=True)]
    best = np.argmin(losses, axis=0), np.arange(len(mean))
    return lows[best], steps[best]


def _encode(vectors: Vectors, low: Vectors, step: Vectors) -> tuple[NDArray[np.uint8], Vectors]:
    """The codes and the residuals."""
    codes = np.rint((vectors - low) / step).clip(0, CODE_LEVELS - 1)
    return codes.astype(np.uint8), vectors - low - step * codes
