"""The mention links of an index, mapped into memory: from a passage to its names, and from a name to its passages."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import ArrowFiles, as_numpy, open_arrow


class Role(IntEnum):
    """How a name stands in a passage, the strongest first. The passage is about a TITLE or an ALIAS."""

    TITLE = 0
    ALIAS = 1
    MENTION = 2
    PART = 3
    """Inside a longer name."""
    PLAIN_WORDS = 4
    """In lower case, so perhaps not meant as the name at all."""


class Mentions:
    def __init__(self, files: ArrowFiles) -> None:
        names = open_arrow(files, layout.NAMES_FILE)
        self._keys, self._offsets, self._counts, self._subjects = map(as_numpy, names.columns)
        self.bearer_rows, self.bearer_roles = map(as_numpy, open_arrow(files, layout.BEARERS_FILE).columns)
        by_passage = open_arrow(files, layout.MENTIONS_FILE)
        self._starts = as_numpy(by_passage["key"].offsets)
        self._of_passages = [as_numpy(column.values) for column in by_passage.columns]

    def of_passage(self, row: int) -> list[NDArray[Any]]:
        """The keys of its names, their roles, and the word at which each stands."""
        return [column[self._starts[row] : self._starts[row + 1]] for column in self._of_passages]

    def find(self, keys: NDArray[np.uint64]) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.int32]]:
        """For each name: where its bearers start, how many there are, and how many of the first are about it."""
        if not len(self._keys):
            return np.zeros(len(keys), np.int64), np.zeros(len(keys), np.int32), np.zeros(len(keys), np.int32)
        rows = np.minimum(self._keys.searchsorted(keys), len(self._keys) - 1)
        known = self._keys[rows] == keys
        return self._offsets[rows], self._counts[rows] * known, self._subjects[rows] * known
