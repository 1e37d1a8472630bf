"""Reads an inverted index: for each term, the rows that contain it and their BM25 weights."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import ArrowFiles, as_numpy, open_arrow
from sense_runtime.artifacts.phrases import hash_keys
from sense_runtime.kernels.arrays import Keys, Rows
from sense_runtime.kernels.lookups import find_postings


class Postings:
    def __init__(self, files: ArrowFiles) -> None:
        terms = open_arrow(files, layout.TERMS_FILE)
        self._keys, self._offsets, self._counts = (as_numpy(terms[name]) for name in layout.TERMS.names)
        postings = open_arrow(files, layout.POSTINGS_FILE)
        self.posting_rows: NDArray[np.int32] = as_numpy(postings["passage"])
        self.posting_weights: NDArray[np.float32] = as_numpy(postings["weight"])

    def postings(self, terms: Sequence[str]) -> tuple[Rows, Rows]:
        return self.postings_of(hash_keys(terms))

    def postings_of(self, keys: Keys) -> tuple[Rows, Rows]:
        """Where each term's postings start, and how many there are: 0 for a term that nothing has."""
        found = find_postings(self._keys, self._offsets, self._counts, self._counts, keys)
        return found[0], found[1]
