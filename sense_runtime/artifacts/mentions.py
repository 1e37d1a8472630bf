"""Reads an index's entity mentions: the names in each passage, and the passages that mention each name."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import ArrowFiles, as_numpy, list_arrays, open_arrow
from sense_runtime.artifacts.phrases import hash_keys
from sense_runtime.kernels.arrays import Keys, Rows, expand_ranges
from sense_runtime.kernels.lookups import find_postings

# Stems differ where a query has the noun and the text the verb, as with `director` and `directed`.
_CUE_LETTERS = 5


class Mentions:
    def __init__(self, files: ArrowFiles) -> None:
        names = open_arrow(files, layout.NAMES_FILE)
        self._keys, self._offsets, self._counts, self._subjects = map(as_numpy, names.columns)
        self.posting_rows, self.posting_roles = map(as_numpy, open_arrow(files, layout.ENTITY_POSTINGS_FILE).columns)
        by_passage = open_arrow(files, layout.MENTIONS_FILE)
        self._starts = as_numpy(by_passage["key"].offsets)
        self._of_passages = [as_numpy(column.values) for column in by_passage.columns]
        self.cue_starts, self.cues = list_arrays(open_arrow(files, layout.CUES_FILE)["cues"])

    def of_passages(self, rows: Rows) -> list[NDArray[Any]]:
        """For each mention in these passages: an index into `rows`, the name's key, its role and its word position."""
        starts = self._starts[rows]
        owner, entries = expand_ranges(starts, self._starts[rows + 1] - starts)
        return [owner, *(column[entries] for column in self._of_passages)]

    def find(self, keys: Keys) -> Rows:
        """Three arrays: where each name's postings start, their count, and how many of the first are about the name."""
        return find_postings(self._keys, self._offsets, self._counts, self._subjects, keys)


def hash_cues(stems: Iterable[str]) -> NDArray[np.uint16]:
    return hash_keys(stem[:_CUE_LETTERS] for stem in stems).astype(np.uint16)
