"""Follows names: from a query to the passages about them, and from one passage to the others that share them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sense_runtime.artifacts.mentions import Role
from sense_runtime.search.space import Space

# A name in more passages than this leads only to those about it, and to no more of those. It bounds a step's cost.
MOST_BEARERS = 64


@dataclass(frozen=True)
class Bearers:
    """One entry for each passage that one of some names stands in."""

    name: NDArray[np.int64]
    """Which of the names."""
    row: NDArray[np.int64]
    role: NDArray[np.int8]
    count: NDArray[np.int64]
    """How many passages the name stands in."""
    subjects: NDArray[np.int64]
    """How many are about it."""

    @property
    def is_subject(self) -> NDArray[np.bool_]:
        return self.role <= Role.ALIAS


def bearers(
    space: Space, keys: NDArray[np.uint64], *, subjects_only: bool = False, most: int = MOST_BEARERS
) -> Bearers:
    found = [segment.index.mentions.find(keys) for segment in space.segments]
    counts, subjects = (np.sum([part[column] for part in found], axis=0) for column in (1, 2))
    parts: list[tuple[NDArray[Any], ...]] = []
    for segment, start, (offsets, here, about) in zip(space.segments, space.starts, found, strict=False):
        taken = np.where((counts > most) | subjects_only, np.minimum(about, most), here)
        name = np.repeat(np.arange(len(keys)), taken)
        entries = np.arange(len(name)) + np.repeat(offsets - (np.cumsum(taken) - taken), taken)
        mentions = segment.index.mentions
        parts.append((name, mentions.bearer_rows[entries].astype(np.int64) + start, mentions.bearer_roles[entries]))
    name, row, role = map(np.concatenate, zip(*parts, strict=True))
    return Bearers(name, row, role, counts[name], subjects[name])


def names_of(space: Space, row: int) -> list[NDArray[Any]]:
    segment, within = space.locate(row)
    return segment.index.mentions.of_passage(within)
