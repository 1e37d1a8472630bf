"""The array types that kernels take, and two NumPy helpers. Importing this module does not load Numba."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float32]
Vectors = NDArray[np.float32]
Rows = NDArray[np.int64]
Numbers = NDArray[np.int32]
Mask = NDArray[np.bool_]
Keys = NDArray[np.uint64]

CODE_LEVELS = 16
# A row of codes is padded to whole vector registers.
CODE_BLOCK_BYTES = 32
# And signs to a multiple of this many 32-bit words.
SIGN_WORDS_AT_ONCE = 4


class MentionRole(IntEnum):
    """How an entity's name occurs in a passage, strongest first. With TITLE or ALIAS, it is the passage's subject."""

    TITLE = 0
    ALIAS = 1
    MENTION = 2
    PART = 3
    """Inside a longer name."""
    PLAIN_WORDS = 4
    """In lower case, so perhaps not meant as the name at all."""


class Codes(NamedTuple):
    """Scalar quantization at four bits a dimension: vector[i] ≈ low[i] + step[i] * code[i]."""

    packed: NDArray[np.uint8]
    """With w bytes in a row, byte j holds dimension j in its low half, and dimension w + j in its high half."""
    errors: Scores
    """Each row's quantization error: the distance from its vector to the decoded one."""
    low: Vectors
    step: Vectors


class Signs(NamedTuple):
    """Binary quantization: vector[i] ≈ mean[i] ± spread[i], corrected to be exact along the mean's direction."""

    bits: NDArray[np.uint32]
    """Bit b of bits[w, row] is set where that row's dimension 32w + b is above the mean."""
    offsets: Scores
    """Each row's distance from the mean, along the axis."""
    axis: Vectors
    """The mean's direction. Most models' vectors all lean that way, and so do their queries."""
    spread: Vectors


class Hnsw(NamedTuple):
    """An HNSW graph as flat arrays. A neighbour list ends at its first -1."""

    links: NDArray[np.int32]
    """Each row's neighbours on layer 0."""
    upper_rows: NDArray[np.int32]
    """The row of each node of the upper layers. The last node is the entry point."""
    upper_below: NDArray[np.int32]
    """The node of the same row one layer down, or -1 on layer 1."""
    upper_links: NDArray[np.int32]
    """For each node, the nodes that are its neighbours."""


class Objective(NamedTuple):
    """What a search maximises: a weighted sum of three measures of a row P, among the rows inside a cone.

    The cosine is P·D. From the apex O, the distance is |P - O|, the alignment is the cosine of the angle between P - O
    and D, and the proximity is 1 - distance / min(depth, 2), since no two unit vectors are further apart than 2.
    """

    cosine: float = 0.0
    alignment: float = 0.0
    proximity: float = 0.0
    constant: float = 0.0
    min_cosine: float = -np.inf
    min_alignment: float = -np.inf
    depth: float = np.inf


class EntityMatches(NamedTuple):
    """The passages whose subject a query names, sorted by row. The other fields are those of an `EntityMatch`."""

    rows: Rows
    start: Rows
    end: Rows
    passage_count: Rows
    subject_count: Rows
    whole: Mask
    share: Scores


def find_sorted(ascending: NDArray[Any], wanted: NDArray[Any]) -> tuple[Rows, Mask]:
    """Return the position of each wanted value, and whether it was found. A missing one's position is arbitrary."""
    positions = np.minimum(ascending.searchsorted(wanted), len(ascending) - 1)
    return positions, ascending[positions] == wanted if len(ascending) else np.zeros(wanted.shape, np.bool_)


def expand_ranges(starts: NDArray[Any], counts: NDArray[Any]) -> tuple[Rows, Rows]:
    """Concatenate the ranges [start, start + count). Returns each element's range number, and the element."""
    owner = np.arange(len(counts)).repeat(counts)
    return owner, np.arange(len(owner)) + (starts + counts - counts.cumsum())[owner]
