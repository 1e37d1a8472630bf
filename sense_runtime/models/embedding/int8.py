"""Rounds a linear layer's weights to 8-bit integers, which a processor multiplies several times as fast."""

import numpy as np
from numpy.typing import NDArray

_LARGEST = 127


def quantize_weights(weights: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """The integers, and a scale for each output. `weights` has a row for each output.

    Without VNNI, an x86 processor adds the products of two neighbouring inputs in 16 bits, and clips the sum. So the
    scale also keeps the sum of each two neighbouring weights within 128, and every processor gets the same integers.
    """
    pairs = weights[:, :-1:2] + weights[:, 1::2]
    largest = np.maximum(abs(weights).max(axis=1), abs(pairs).max(axis=1, initial=0))
    scales = np.maximum(largest / np.float32(_LARGEST), np.finfo(np.float32).tiny)
    return np.rint(weights / scales[:, None]).astype(np.int8), scales
