"""Groups passages into parent chunks, each of which can be taken to have one subject.

A short document is one parent. A long one, such as a manual or an annual report, has many subjects, so its parents
are runs of a few passages within one section.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sense_runtime.kernels.arrays import Mask, Rows, Scores
from sense_runtime.kernels.top_k import best_in_groups, top_rows

_MAX_SHORT_PASSAGES = 20
_RUN_PASSAGES = 3


@dataclass(frozen=True)
class Parents:
    numbers: NDArray[np.int32]
    """Each row's parent. The numbers never decrease."""
    in_long_document: Mask

    @classmethod
    def of(cls, document_rows: NDArray[np.int32], sections: Sequence[pa.Array]) -> "Parents":
        in_long = np.bincount(document_rows)[document_rows] > _MAX_SHORT_PASSAGES
        names, rows = pa.chunked_array(sections), np.arange(len(document_rows))
        opens_document = np.diff(document_rows, prepend=-1) > 0
        opens_section = opens_document.copy()
        opens_section[1:] |= pc.not_equal(names[1:], names[:-1]).to_numpy()
        in_section = rows - np.maximum.accumulate(np.where(opens_section, rows, 0))
        opens = np.where(in_long, in_section % _RUN_PASSAGES == 0, opens_document)
        return cls(np.cumsum(opens, dtype=np.int32) - 1, in_long)

    @classmethod
    def whole_documents(cls, document_rows: NDArray[np.int32]) -> "Parents":
        return cls(document_rows, np.zeros(len(document_rows), np.bool_))

    def rows_of(self, row: int) -> range:
        return range(*self.numbers.searchsorted([self.numbers[row], self.numbers[row] + 1]))

    def best(self, scores: Scores, k: int) -> Rows:
        """The best row of each of the k best parents, best first."""
        return top_rows(best_in_groups(scores, self.numbers), k)

    def first_of_each(self, rows: Rows) -> list[int]:
        return list(rows[np.sort(np.unique(self.numbers[rows], return_index=True)[1])].tolist())
