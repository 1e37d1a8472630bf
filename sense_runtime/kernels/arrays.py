"""The arrays that kernels take, and two ways to look into them. This module imports no compiler."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float32]
Vectors = NDArray[np.float32]
Rows = NDArray[np.int64]
Mask = NDArray[np.bool_]
Keys = NDArray[np.uint64]

CODE_LEVELS = 16
# A row of codes is padded to whole vector registers.
CODE_BLOCK_BYTES = 32


class Role(IntEnum):
    """How a name stands in a passage, the strongest first. The passage is about a TITLE or an ALIAS."""

    TITLE = 0
    ALIAS = 1
    MENTION = 2
    PART = 3
    """Inside a longer name."""
    PLAIN_WORDS = 4
    """In lower case, so perhaps not meant as the name at all."""


class Codes(NamedTuple):
    """Vectors at four bits a dimension: vector[i] ≈ low[i] + step[i] * code[i]."""

    packed: NDArray[np.uint8]
    """With w bytes in a row, byte j holds dimension j in its low half, and dimension w + j in its high half."""
    errors: Scores
    """For each row, the distance from its vector to what its codes stand for."""
    low: Vectors
    step: Vectors


class Hnsw(NamedTuple):
    """A list of links ends at its first -1."""

    links: NDArray[np.int32]
    """For each row, its neighbours on the ground layer."""
    upper_rows: NDArray[np.int32]
    """A node is a row on one of the layers above. The last node is the entry."""
    upper_below: NDArray[np.int32]
    """The node of the same row one layer down, or -1 over the ground."""
    upper_links: NDArray[np.int32]
    """For each node, the nodes that are its neighbours."""


class Goal(NamedTuple):
    """What a search maximises: a weighted sum of three measures of a row P, among the rows inside a cone.

    The cosine is P·D. From the apex O, the distance is |P - O|, the alignment is the cosine of the angle between P - O
    and D, and the proximity is 1 - distance / min(depth, 2), since no two unit vectors are further apart than 2.
    """

    cosine: float = 0.0
    alignment: float = 0.0
    proximity: float = 0.0
    constant: float = 0.0
    least_cosine: float = -np.inf
    least_alignment: float = -np.inf
    depth: float = np.inf


def find_sorted(ascending: NDArray[Any], wanted: NDArray[Any]) -> tuple[Rows, Mask]:
    """Where each of `wanted` is, and whether it is there at all. The place of a missing one is some other's."""
    places = np.minimum(ascending.searchsorted(wanted), len(ascending) - 1)
    return places, ascending[places] == wanted if len(ascending) else np.zeros(wanted.shape, np.bool_)


def runs(starts: NDArray[Any], counts: NDArray[Any]) -> tuple[Rows, Rows]:
    """For every place in runs of `counts` places from `starts`: which run it is in, and the place."""
    run = np.arange(len(counts)).repeat(counts)
    return run, np.arange(len(run)) + (starts + counts - counts.cumsum())[run]
