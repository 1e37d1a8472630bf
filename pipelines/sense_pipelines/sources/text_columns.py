"""Looks at an Arrow column of text as one run of bytes, which is several times quicker than looking at each value."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def as_bytes(text: pa.Array) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """The values' bytes end to end, and where each value starts, followed by where the last one ends.

    A null may have bytes too, which mean nothing.
    """
    if not len(text):
        return np.zeros(0, np.uint8), np.zeros(1, np.int64)
    _, offsets, data = (text := text.cast(pa.large_string())).buffers()
    starts = np.frombuffer(offsets, np.int64, len(text) + 1, 8 * text.offset)
    return np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]], starts - starts[0]


def from_bytes(data: bytes | NDArray[np.uint8], starts: NDArray[np.int64]) -> pa.Array:
    """The reverse of `as_bytes`."""
    return pa.Array.from_buffers(pa.large_string(), len(starts) - 1, [None, pa.py_buffer(starts), pa.py_buffer(data)])


def has_no_letters(text: pa.Array) -> bool:
    """True only if that is so. A few signs, such as `_`, pass for letters."""
    return bool(as_bytes(text)[0].max(initial=0) < ord("A"))


def may_contain(text: pa.Array, pattern: str) -> bool:
    r"""False only if no value has a match for an RE2 pattern, whose only assertions may be `\b`."""
    data, starts = as_bytes(text)
    whole = from_bytes(data, starts[[0, -1]])
    return bool(pc.match_substring_regex(whole, pattern.replace(r"\b", ""))[0].as_py())


def may_be_padded(text: pa.Array) -> bool:
    """False only if no value begins or ends with white space."""
    data, starts = as_bytes(text)
    if not len(data):
        return False
    ends = np.concatenate([data.take(starts, mode="clip"), data.take(starts - 1, mode="clip")])
    return bool(ends.view(np.int8).min() <= ord(" "))  # So is every byte past ASCII.
