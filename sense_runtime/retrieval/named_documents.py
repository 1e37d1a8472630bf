"""Finds the long documents that a query names, as `Acme's debt in 2021` names one of a shelf of annual reports.

A document's title is indexed with each of its passages, so a term names a document if all its passages hold the term.
The term does so as surely as it is rare elsewhere: a company's name is sure, a year less so, and `report` hardly.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sense_runtime.kernels.arrays import Scores
from sense_runtime.kernels.bm25 import documents_filled
from sense_runtime.retrieval.corpus import Corpus, TermPostings

# A shorter document is found as the subject of its passages.
_MIN_PASSAGES = 8
# A word in lower case may be meant as a topic, which other documents can touch on too.
_PLAIN_WORD = 0.5


@dataclass(frozen=True)
class NamedDocuments:
    sureness: Scores
    """For each query term, from 0 to 1. A term that picks the document says nothing about where to look in it."""
    penalties: Scores | None
    """For each row, from 0 to 1, how much less surely its document is named than the best. None if none is named."""

    @classmethod
    def of(cls, corpus: Corpus, postings: TermPostings, is_name: Sequence[bool]) -> "NamedDocuments":
        """`is_name` tells for each term whether the query writes it with a capital or a digit."""
        counts = postings.counts
        sureness = np.zeros(len(counts), np.float32)
        filled = documents_filled(corpus.arrays, postings.offsets, postings.segment_counts, _MIN_PASSAGES)
        by_term: dict[int, list[range]] = {}
        for term, first, last in filled.tolist():
            by_term.setdefault(term, []).append(range(first, last + 1))
        # The words of one name, which pick the same documents, count once.
        names: dict[tuple[range, ...], float] = {}
        for term, ranges in by_term.items():
            sureness[term] = (sum(map(len, ranges)) / counts[term]) ** 2 * (1 if is_name[term] else _PLAIN_WORD)
            names[tuple(ranges)] = max(names.get(tuple(ranges), 0), sureness[term])
        if not names:
            return cls(sureness, None)
        scores = np.zeros(len(corpus), np.float32)
        for documents, weight in names.items():
            for rows in documents:
                scores[rows.start : rows.stop] += weight
        return cls(sureness, np.minimum(scores.max() - scores, np.float32(1)))
