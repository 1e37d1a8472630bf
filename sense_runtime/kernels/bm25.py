"""BM25 scoring over an inverted index. Term t's postings are rows[offsets[t] : offsets[t] + counts[t]]."""

import numpy as np
from numpy.typing import NDArray

from sense_runtime.kernels.arrays import Rows, Scores
from sense_runtime.kernels.compile import kernel


@kernel
def sum_postings(
    rows: NDArray[np.int32], weights: Scores, offsets: Rows, counts: Rows, idf: Scores, size: int
) -> Scores:
    """BM25: score[i] = Σ over the query's terms t of idf[t] * weight(t, i)."""
    scores = np.zeros(size, np.float32)
    for term in range(len(offsets)):
        for posting in range(offsets[term], offsets[term] + (counts[term] if idf[term] else 0)):
            scores[np.uint32(rows[posting])] += idf[term] * weights[posting]
    return scores


@kernel
def weights_at(rows: NDArray[np.int32], weights: Scores, offsets: Rows, counts: Rows, wanted: Rows) -> Scores:
    """found[t, i] = weight(t, wanted[i]), or 0 where that row lacks the term, by binary search of the postings."""
    found = np.zeros((len(offsets), len(wanted)), np.float32)
    for term in range(len(offsets)):
        term_rows = rows[offsets[term] : offsets[term] + counts[term]]
        for item in range(len(wanted)):
            at = np.searchsorted(term_rows, wanted[item])
            if at < len(term_rows) and term_rows[at] == wanted[item]:
                found[term, item] = weights[offsets[term] + at]
    return found


@kernel
def documents_filled(rows: NDArray[np.int32], documents: NDArray[np.int32], min_passages: int) -> Rows:
    """The first and last row of each document of `min_passages` or more whose every row is among the sorted `rows`."""
    found, count, start = np.empty((len(rows) // min_passages, 2), np.int64), 0, 0
    for end in range(len(rows)):
        document = documents[rows[end]]
        if end + 1 < len(rows) and documents[rows[end + 1]] == document:
            continue
        first, last = rows[start], rows[end]
        opens = first == 0 or documents[first - 1] != document
        closes = last + 1 == len(documents) or documents[last + 1] != document
        if opens and closes and end - start == last - first >= min_passages - 1:
            found[count, 0], found[count, 1] = first, last
            count += 1
        start = end + 1
    return found[:count]
