"""BM25 scoring over an inverted index. Term t's postings are rows[offsets[t] : offsets[t] + counts[t]]."""

from typing import Any

import numpy as np

from sense_runtime.kernels.arrays import Keys, Mask, Numbers, Rows, Scores
from sense_runtime.kernels.compile import inlined, kernel
from sense_runtime.kernels.lookups import find_postings, interpolation_search, lower_bound
from sense_runtime.kernels.segments import Segments

_LOW_BITS = 32_767


def bm25_idf(counts: Rows, passages: int) -> Scores:
    """ln(1 + (N - n + 0.5) / (n + 0.5)), for terms that are in n of N passages."""
    return np.float32(np.log1p((passages - counts + 0.5) / (counts + 0.5)))  # type: ignore[return-value]


_idf: Any = inlined(bm25_idf)


@inlined
def _add_postings(
    scores: Scores, rows: Numbers, weights: Scores, offsets: Rows, counts: Rows, idf: Scores, binary: bool
) -> None:
    for term in range(len(offsets)):
        factor, first = idf[term], np.uint64(offsets[term])
        for posting in range(first, first + np.uint64(counts[term] if factor else 0)):
            scores[np.uint32(rows[posting])] += factor if binary else factor * weights[posting]


@kernel
def sum_postings(rows: Numbers, weights: Scores, offsets: Rows, counts: Rows, idf: Scores, size: int) -> Scores:
    """BM25: score[i] = Σ over the query's terms t of idf[t] * weight(t, i)."""
    scores = np.zeros(size, np.float32)
    _add_postings(scores, rows, weights, offsets, counts, idf, False)
    return scores


@kernel
def find_terms(segments: Segments, keys: Keys) -> tuple[Rows, Rows, Rows]:
    """The offset and the count of each term's postings, with a row for each segment, and its counts over them all."""
    offsets, counts = np.zeros((len(segments), len(keys)), np.int64), np.zeros((len(segments), len(keys)), np.int64)
    totals = np.zeros(len(keys), np.int64)
    for number, segment in enumerate(segments):
        found = find_postings(segment.term_keys, segment.term_offsets, segment.term_counts, keys)
        for term in range(len(keys)):
            offsets[number, term], counts[number, term] = found[0, term], found[1, term]
            totals[term] += found[1, term]
    return offsets, counts, totals


@kernel
def sum_segments(segments: Segments, offsets: Rows, counts: Rows, idf: Scores, binary: bool, size: int) -> Scores:
    """`sum_postings` over all segments. With `binary`, a term counts its `idf` however often it occurs."""
    scores = np.zeros(size, np.float32)
    for number, segment in enumerate(segments):
        own = scores[segment.start : segment.stop]
        _add_postings(own, segment.posting_rows, segment.posting_weights, offsets[number], counts[number], idf, binary)
    return scores


@kernel
def weights_at(rows: Numbers, weights: Scores, offsets: Rows, counts: Rows, wanted: Rows) -> Scores:
    """found[t, i] = weight(t, wanted[i]), or 0 where that row lacks the term, by binary search of the postings."""
    found = np.zeros((len(offsets), len(wanted)), np.float32)
    for term in range(len(offsets)):
        end = offsets[term] + counts[term]
        for item in range(len(wanted)):
            at = lower_bound(rows, offsets[term], end, wanted[item])
            if at < end and rows[at] == wanted[item]:
                found[term, item] = weights[at]
    return found


@kernel
def row_terms(segments: Segments, row: int) -> Keys:
    """The keys of a passage's terms, in ascending order."""
    keys = np.empty(0, np.uint64)
    for segment in segments:
        if segment.start <= row < segment.stop:
            first = segment.terms_starts[row - segment.start]
            keys = np.empty(segment.terms_starts[row - segment.start + 1] - first, np.uint64)
            for term in range(len(keys)):
                keys[term] = segment.term_keys[segment.terms[first + term]]
            break
    return keys


@kernel
def terms_held(segments: Segments, groups: Rows, keys: Keys) -> Mask:
    """held[g, t] tells whether one of the rows groups[g] has the term keys[t]."""
    held = np.zeros((len(groups), len(keys)), np.bool_)
    for group in range(len(groups)):
        for member in range(groups.shape[1]):
            terms = row_terms(segments, groups[group, member])
            for term in range(len(keys)):
                held[group, term] |= interpolation_search(terms, keys[term]) >= 0
    return held


@kernel
def shared_terms(
    segments: Segments, origins: Rows, rows: Rows, starts: Rows, ignored: Keys, max_count: float, size: int
) -> Scores:
    """For origin c's rows[starts[c] : starts[c + 1]], BM25 of its terms that are in at most `max_count` passages.

    Only those rows are scored, which spares each origin an array as long as the corpus.
    """
    scores = np.zeros(len(rows), np.float32)
    for origin in range(len(origins)):
        keys, first, end = row_terms(segments, origins[origin]), starts[origin], starts[origin + 1]
        offsets, counts, totals = find_terms(segments, keys)
        # Most postings are of other rows, which one look at their low bits shows.
        may_be_wanted = np.zeros(_LOW_BITS + 1, np.bool_)
        for item in range(first, end):
            may_be_wanted[rows[item] & _LOW_BITS] = True
        for number, segment in enumerate(segments):
            posting_rows, weights, start = segment.posting_rows, segment.posting_weights, segment.start
            for term in range(len(keys)):
                if totals[term] > max_count or interpolation_search(ignored, keys[term]) >= 0:
                    continue
                idf, offset = _idf(totals[term], size), np.uint64(offsets[number, term])
                for posting in range(offset, offset + np.uint64(counts[number, term])):
                    row = start + posting_rows[posting]
                    if may_be_wanted[np.uint64(row & _LOW_BITS)]:
                        item = lower_bound(rows, first, end, row)
                        if item < end and rows[item] == row:
                            scores[item] += idf * weights[posting]
    return scores


@kernel
def documents_filled(segments: Segments, offsets: Rows, counts: Rows, min_passages: int) -> Rows:
    """A term, a first row and a last row for each document of `min_passages` or more whose every row has the term."""
    found, count = np.empty((counts.sum() // min_passages, 3), np.int64), 0
    for number, segment in enumerate(segments):
        rows, documents = segment.posting_rows, segment.documents
        for term in range(offsets.shape[1]):
            end = offsets[number, term] + counts[number, term]
            for at in range(offsets[number, term], end - min_passages + 1):
                first = last = rows[at]
                if rows[at + min_passages - 1] - first >= min_passages or (
                    first and documents[first - 1] == documents[first]
                ):
                    continue
                while last + 1 < len(documents) and documents[last + 1] == documents[first]:
                    last += 1
                if last - first >= min_passages - 1 and at + last - first < end and rows[at + last - first] == last:
                    found[count, 0] = term
                    found[count, 1], found[count, 2] = segment.start + first, segment.start + last
                    count += 1
    return found[:count]
