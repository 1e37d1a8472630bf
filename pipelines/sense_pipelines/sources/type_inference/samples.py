"""Picks a few values that stand for a whole batch of numbers or ISO dates, so that the parsers need read only those.

Nothing is left to chance: every value is looked at, and is written just as one of those picked.
"""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sense_pipelines.sources.text_columns import as_bytes

# The digits that the parsers of numbers and `versions` tell apart. Any other byte stays as it is.
_DIGIT_CLASSES = bytes.maketrans(b"0123456789", b"0111444444")
_ISO_DATE = "[12][0-9]{3}-[0-9]{2}-[0-9]{2}"
_ISO_CLOCK = r"[ T][0-2][0-9]:[0-5][0-9](?::[0-5][0-9](?:\.[0-9]{1,6})?)?"
_ISO_FORMS = {
    pa.date32(): f"^{_ISO_DATE}$",
    pa.timestamp("us"): f"^{_ISO_DATE}{_ISO_CLOCK}$",
    pa.timestamp("us", "UTC"): f"^{_ISO_DATE}{_ISO_CLOCK}(?:Z|[+-][01][0-9](?::?[0-5][0-9])?)$",
}


@dataclass(frozen=True)
class Sample:
    values: pa.Array
    forms: frozenset[Hashable]
    """The ways in which the batch's values are written."""


def number_sample(values: pa.Array) -> Sample:
    """The first value of each shape.

    A value's shape hides the digits inside each run of digits, and keeps only the classes of those at its ends.
    """
    data, starts = as_bytes(values)
    shapes = np.frombuffer(bytearray(data).translate(_DIGIT_CLASSES), np.uint8)
    is_digit = data - np.uint8(ord("0")) < 10
    is_inside = np.zeros(len(data) + 1, np.bool_)
    is_inside[1:-2] = is_digit[:-2] & is_digit[1:-1] & is_digit[2:]
    is_inside[starts] = is_inside[starts - 1] = False
    shapes |= is_inside[:-1] * np.uint8(7)  # Each class becomes a 7.
    buffers = [None, pa.py_buffer(starts), pa.py_buffer(shapes)]
    encoded = pa.Array.from_buffers(pa.large_string(), len(values), buffers).dictionary_encode()
    # Shapes are numbered in the order in which they first occur.
    firsts = np.maximum.accumulate(encoded.indices.to_numpy()).searchsorted(
        np.arange(len(encoded.dictionary), dtype="i4")
    )
    return Sample(values.take(firsts), frozenset(encoded.dictionary.to_pylist()))


def iso_sample(values: pa.Array) -> Sample | None:
    """The first value, if all are real dates in the same one of ISO 8601's forms. The form is its Arrow type."""
    for kind, pattern in _ISO_FORMS.items():
        if all(pc.match_substring_regex(some, pattern).false_count == 0 for some in (values[:1], values)):
            with suppress(pa.ArrowInvalid):
                values.cast(kind)
                return Sample(values[:1], frozenset([kind]))
    return None
