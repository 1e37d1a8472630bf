"""Picks a few values that stand for a whole batch of numbers or ISO dates, so that the parsers need read only those.

Nothing is left to chance: every value is looked at, and is written just as one of those picked.
"""

import re
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sense_pipelines.sources.text_columns import as_bytes, from_bytes

# The digits that the parsers of numbers and `versions` tell apart. Any other byte stays as it is.
_DIGIT_CLASSES = bytes.maketrans(b"0123456789", b"0111444444")
_ANY_DIGIT = bytes.maketrans(b"0123456789", b"0000000000")
_ISO_DATE = "0000-00-00"
_ISO_CLOCK = r"[ T]00:00(?::00(?:\.0{1,6})?)?"
_ISO_FORMS = {
    pa.date32(): re.compile(_ISO_DATE),
    pa.timestamp("us"): re.compile(f"{_ISO_DATE}{_ISO_CLOCK}"),
    pa.timestamp("us", "UTC"): re.compile(f"{_ISO_DATE}{_ISO_CLOCK}(?:Z|[+-]00(?::?00)?)"),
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
    encoded = from_bytes(shapes, starts).dictionary_encode()
    # Shapes are numbered in the order in which they first occur.
    firsts = np.maximum.accumulate(encoded.indices.to_numpy()).searchsorted(
        np.arange(len(encoded.dictionary), dtype="i4")
    )
    return Sample(values.take(firsts), frozenset(encoded.dictionary.to_pylist()))


def iso_sample(values: pa.Array) -> Sample | None:
    """The first value, if all are real dates in the same one of ISO 8601's forms. The form is its Arrow type."""
    first = values[0].as_py().encode().translate(_ANY_DIGIT).decode()
    if (kind := next((kind for kind, form in _ISO_FORMS.items() if form.fullmatch(first)), None)) is None:
        return None
    data, starts = as_bytes(values)
    shapes = from_bytes(data.tobytes().translate(_ANY_DIGIT), starts).unique()
    # In the first and the last years, a zone can move a time out of the years that have four digits.
    if not all(map(_ISO_FORMS[kind].fullmatch, shapes.to_pylist())) or (data[starts[:-1]] - ord("1") > 1).any():
        return None
    try:
        values.cast(kind)
    except pa.ArrowInvalid:
        return None
    return Sample(values[:1], frozenset([kind]))
