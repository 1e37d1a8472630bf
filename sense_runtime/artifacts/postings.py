"""Keyword postings, mapped into memory."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import ArrowFiles, as_numpy, open_arrow
from sense_runtime.artifacts.phrases import hash_keys


class Postings:
    def __init__(self, files: ArrowFiles) -> None:
        terms = open_arrow(files, layout.TERMS_FILE)
        self._keys, self._offsets, self._counts = (as_numpy(terms[name]) for name in layout.TERMS.names)
        postings = open_arrow(files, layout.POSTINGS_FILE)
        self.posting_rows: NDArray[np.int32] = as_numpy(postings["passage"])
        self.posting_weights: NDArray[np.float32] = as_numpy(postings["weight"])

    def postings(self, terms: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        """Where each term's postings start, and how many there are: 0 for a term that nothing has."""
        if not len(self._keys):
            return np.zeros(len(terms), np.int64), np.zeros(len(terms), np.int32)
        keys = hash_keys(terms)
        rows = np.minimum(self._keys.searchsorted(keys), len(self._keys) - 1)
        return self._offsets[rows], self._counts[rows] * (self._keys[rows] == keys)
