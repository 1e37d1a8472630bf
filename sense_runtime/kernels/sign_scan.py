"""Approximate search by binary quantization: a scan of one bit a dimension gives a shortlist, which is rescored."""

import numpy as np
from numpy.typing import NDArray

from sense_runtime.kernels.arrays import SIGN_WORDS_AT_ONCE, Codes, Mask, Objective, Rows, Scores, Signs, Vectors
from sense_runtime.kernels.compile import inlined, kernel
from sense_runtime.kernels.intrinsics import packed_dot, popcount, prefetch
from sense_runtime.kernels.objective import apex_products, exact_score
from sense_runtime.kernels.quantized_dot import DEVIATIONS, OFFSET, SCALE, quantize_targets
from sense_runtime.kernels.top_k import empty_top_k, push_top_k, top_rows, trim_top_k

# The query is rounded to two bits a dimension. This step, in standard deviations, is best for a normal distribution.
_PLANES, _STEP = 2, 0.996
# Row i competes in lane i % lanes, which keeps its best two. With this many lanes a third is hardly ever wanted.
_LANES_PER_ITEM, _MIN_LANES = 8, 512
# An entry is one integer: the estimate in fixed point, and then the row's turn in its lane.
_MAX_SCORE, _FIXED_POINT = np.float32(3.9), np.float32(2**29)
_NOTHING = np.int32(np.iinfo(np.int32).min)
_PRECISION = 2**17
_PREFETCH_AHEAD = 16
_BLOCK = 8_192

_Query = tuple[NDArray[np.uint32], np.float32, np.float32]


@inlined
def _bit_planes(signs: Signs, direction: Vectors) -> _Query:
    """The direction's bits, what a differing lowest bit costs, and the direction's component along the axis."""
    along = squares = np.float32(0)
    for i in range(len(direction)):
        along += direction[i] * signs.axis[i]
    rest = np.empty(len(direction), np.float32)
    for i in range(len(direction)):
        rest[i] = (direction[i] - along * signs.axis[i]) * signs.spread[i]
        squares += rest[i] * rest[i]
    step = max(np.float32(_STEP) * np.sqrt(squares / np.float32(len(direction))), np.float32(1e-12))
    planes, half = np.zeros((len(signs.bits), _PLANES), np.uint32), np.float32(1 << (_PLANES - 1))
    for i in range(len(direction)):
        level = np.uint32(min(max(rest[i] / step + half, np.float32(0)), 2 * half - np.float32(0.5)))
        for plane in range(_PLANES):
            planes[i >> 5, plane] |= (level >> plane & 1) << (i & 31)
    return planes, step, along


@inlined
def _distance(bits: np.uint32, low: np.uint32, high: np.uint32) -> np.int32:
    return np.int32(popcount(bits ^ low) + 2 * popcount(bits ^ high))


@inlined
def _add_distances(bits: NDArray[np.uint32], planes: NDArray[np.uint32], start: int, out: NDArray[np.int32]) -> None:
    """Hamming distances, weighted by plane. Four words at once keep the planes in registers."""
    for word in range(0, len(bits), SIGN_WORDS_AT_ONCE):
        a, b, c, d = bits[word, start:], bits[word + 1, start:], bits[word + 2, start:], bits[word + 3, start:]
        a0, a1 = planes[word, 0], planes[word, 1]
        b0, b1 = planes[word + 1, 0], planes[word + 1, 1]
        c0, c1 = planes[word + 2, 0], planes[word + 2, 1]
        d0, d1 = planes[word + 3, 0], planes[word + 3, 1]
        for i in range(len(out)):
            first = _distance(a[i], a0, a1) + _distance(b[i], b0, b1)
            out[i] += first + _distance(c[i], c0, c1) + _distance(d[i], d0, d1)


@inlined
def _estimate(signs: Signs, query: _Query, start: int, distances: NDArray[np.int32], out: Scores) -> None:
    """The cosines of the rows from `start`, less a constant. `distances` is room to work in."""
    (planes, step, along), offsets = query, signs.offsets[start:]
    middle = step * np.float32(len(signs.axis) * ((1 << _PLANES) - 1) / 2)
    for i in range(len(out)):
        distances[i] = 0
    _add_distances(signs.bits, planes, start, distances[: len(out)])
    for i in range(len(out)):
        out[i] = along * offsets[i] - step * np.float32(distances[i]) + middle


@kernel
def scan_signs(signs: Signs, direction: Vectors) -> Scores:
    """Every row's estimate, for searches along one direction to share."""
    query, distances = _bit_planes(signs, direction), np.empty(_BLOCK, np.int32)
    scanned = np.empty(len(signs.offsets), np.float32)
    for start in range(0, len(scanned), _BLOCK):
        _estimate(signs, query, start, distances, scanned[start : start + _BLOCK])
    return scanned


@inlined
def _shortlist(
    signs: Signs, scanned: Scores, direction: Vectors, allowed: Mask, bonus: Scores, weight: np.float32, size: int
) -> Rows:
    """About `size` allowed rows with the highest estimated cosine + bonus * weight."""
    query = _bit_planes(signs, direction)
    lanes, count = max(_MIN_LANES, (_LANES_PER_ITEM * size + 63) // 64 * 64), len(signs.offsets)
    turn_bits = 1
    while lanes << turn_bits < count:
        turn_bits += 1
    turn_mask = np.int32((1 << turn_bits) - 1)
    best, distances, scores = np.full(2 * lanes, _NOTHING), np.empty(lanes, np.int32), np.empty(lanes, np.float32)
    first, second = best[:lanes], best[lanes:]
    for turn in range((count + lanes - 1) // lanes):
        start = turn * lanes
        width = min(lanes, count - start)
        known, kept, extra = scanned[start:], allowed[start:], bonus[start:]
        if len(scanned):
            for i in range(width):
                scores[i] = known[i]
        else:
            _estimate(signs, query, start, distances, scores[:width])
        for i in range(width if len(bonus) else 0):
            scores[i] += weight * extra[i]
        for i in range(width):
            fixed = np.int32(min(max(scores[i], -_MAX_SCORE), _MAX_SCORE) * _FIXED_POINT)
            entry = np.int32((fixed & ~turn_mask) | turn) if kept[i] else _NOTHING
            first[i], second[i] = max(first[i], entry), max(second[i], min(first[i], entry))
    # Bisect for the highest threshold that `size` entries reach.
    low, high = 1 - 2**31, 2**31 - 1
    while high - low > _PRECISION:
        threshold, reached = np.int32((low + high) >> 1), np.int32(0)
        for i in range(len(best)):
            reached = np.int32(reached + (best[i] >= threshold))
        low, high = ((low + high) >> 1, high) if reached >= size else (low, (low + high) >> 1)
    rows, found = np.empty(len(best) + 1, np.int64), 0
    for i in range(len(best)):
        rows[found] = i
        found += best[i] >= low
    for i in range(found):
        rows[i] = (best[rows[i]] & turn_mask) * lanes + rows[i] - lanes * (rows[i] >= lanes)
    return rows[:found]


@kernel
def search_signs(
    vectors: Vectors,
    codes: Codes,
    signs: Signs,
    scanned: Scores,
    targets: Vectors,
    objective: Objective,
    allowed: Mask,
    bonus: Scores,
    size: int,
    k: int,
) -> tuple[Rows, Scores]:
    """The k best of a shortlist of `size` allowed rows, and their exact scores. There must be no apex.

    The score then rises evenly with the cosine. Four-bit codes tell which of the shortlist are worth rescoring.
    `scanned` is the result of `scan_signs`, or empty.
    """
    weight = np.float32(1 / (objective.cosine + objective.alignment))
    rows = _shortlist(signs, scanned, targets[0], allowed, bonus, weight, size)
    for i in range(min(_PREFETCH_AHEAD, len(rows))):
        prefetch(codes.packed, rows[i])
    weights, affine = quantize_targets(codes, targets)
    estimates = np.empty(len(rows), np.float32)
    for i in range(len(rows)):
        prefetch(codes.packed, rows[min(i + _PREFETCH_AHEAD, len(rows) - 1)])
        cosine = affine[0, SCALE] * np.float32(packed_dot(codes.packed, rows[i], weights, 0)) + affine[0, OFFSET]
        estimates[i] = cosine + weight * bonus[rows[i]] if len(bonus) else cosine
    leaders, apex = top_rows(estimates, k), apex_products(targets)
    top, scores = empty_top_k(k)
    if len(leaders):
        # The variances of a row's estimate and of the k-th add up. Some rows are rounded far worse than others.
        floor, floor_error = estimates[leaders[-1]], codes.errors[rows[leaders[-1]]]
        count, reach = 0, np.float32(DEVIATIONS**2 / vectors.shape[1])
        for i in range(len(rows)):
            gap, error = max(floor - estimates[i], np.float32(0)), codes.errors[rows[i]]
            rows[count] = rows[i]
            count += gap * gap <= reach * (error * error + floor_error * floor_error)
        for i in range(count):
            prefetch(vectors, rows[min(i + 2, count - 1)])
            score = exact_score(vectors, rows[i], targets, apex, objective)
            push_top_k(top, scores, rows[i], score + bonus[rows[i]] if len(bonus) else score)
    return trim_top_k(top, scores)
