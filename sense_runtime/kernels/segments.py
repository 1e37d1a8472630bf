"""The arrays of a corpus's segments, in a list that kernels walk, so that ingested items cost a search few calls."""

from collections.abc import MutableSequence, Sequence
from typing import NamedTuple

import numpy as np
from numba.typed import List
from numpy.typing import NDArray

from sense_runtime.kernels.arrays import Keys, Numbers, Rows, Scores, Vectors
from sense_runtime.kernels.compile import kernel

Roles = NDArray[np.int8]
Cues = NDArray[np.uint16]


class SegmentArrays(NamedTuple):
    """A segment holds the corpus's rows from `start` to `stop`. Its arrays are read-only, and number them from 0.

    A field called `x_starts` has the offsets into `x` of each row's entries.
    """

    start: int
    stop: int
    vectors: Vectors
    documents: Numbers
    text_starts: Rows
    text: NDArray[np.uint8]
    # The inverted index of terms, sorted by key.
    term_keys: Keys
    term_offsets: Rows
    term_counts: Numbers
    posting_rows: Numbers
    posting_weights: Scores
    # Each row's terms as indexes into that, in ascending order, and the keys of its title's terms.
    terms_starts: Rows
    terms: Numbers
    title_starts: Rows
    title: Keys
    # The inverted index of names. The first `name_subjects` of a name's rows are about it.
    name_keys: Keys
    name_offsets: Rows
    name_counts: Numbers
    name_subjects: Numbers
    name_rows: Numbers
    name_roles: Roles
    # Each row's names, and a short hash of each of its words.
    mentions_starts: Rows
    mentions: Keys
    mention_roles: Roles
    mention_positions: Numbers
    cues_starts: Rows
    cues: Cues


Segments = Sequence[SegmentArrays]


def segment_list(segments: Segments) -> Segments:
    """Made by cached kernels, since the list's own methods would be compiled in every process."""
    found = _empty_list(segments[0])
    for segment in segments:
        _append(found, segment)
    return found


@kernel
def _empty_list(example: SegmentArrays) -> MutableSequence[SegmentArrays]:
    segments: MutableSequence[SegmentArrays] = List()
    if example.start < 0:  # Never, but it tells Numba the type.
        segments.append(example)
    return segments


@kernel
def _append(segments: MutableSequence[SegmentArrays], segment: SegmentArrays) -> None:
    segments.append(segment)
