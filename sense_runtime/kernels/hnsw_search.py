"""A best-first walk over an HNSW graph, steered by a goal's own score as the codes estimate it."""

import numpy as np
from numpy.typing import NDArray

from sense_runtime.kernels.arrays import Codes, Goal, Hnsw, Mask, Rows, Scores, Vectors
from sense_runtime.kernels.compile import kernel, part
from sense_runtime.kernels.intrinsics import make_room, packed_dot, prefetch
from sense_runtime.kernels.objective import (
    Apex,
    apex_products,
    distance_at,
    exact_score,
    no_leaders,
    offer,
    taken,
    value,
)
from sense_runtime.kernels.quantized_dot import OFFSET, SCALE, quantised

# The pool is kept sorted. An entry is one integer: the score in fixed point, the row, and a bit for "not expanded".
_FIXED_POINT = 2.0**24
_LOWEST_SCORE, _HIGHEST_SCORE = np.float32(-127), np.float32(127)
# The error of an estimate is a sum over the dimensions, and so nearly normal. Rescoring allows so many deviations.
_DEVIATIONS = 4

_Weights = NDArray[np.int8]


@part
def _entry(packed: NDArray[np.uint8], row: int, weights: _Weights, terms: Scores, apex: Apex, goal: Goal) -> int:
    """The walk crosses rows outside the cone too, so they keep their score."""
    cosine = terms[0, SCALE] * np.float32(packed_dot(packed, row, weights, 0)) + terms[0, OFFSET]
    alignment, distance = cosine, np.float32(1)
    if len(weights) > 1:
        on_apex = terms[1, SCALE] * np.float32(packed_dot(packed, row, weights, 1)) + terms[1, OFFSET]
        distance = distance_at(on_apex, apex[0])
        alignment = min((cosine - apex[1]) / distance, np.float32(1))
    score = min(max(value(goal, cosine, alignment, distance), _LOWEST_SCORE), _HIGHEST_SCORE)
    return (int(score * _FIXED_POINT) << 32) | (int(row) << 1) | 1


@part
def _row(entry: int) -> int:
    return (entry & 0xFFFFFFFF) >> 1


@part
def _score(entry: int) -> float:
    return (entry >> 32) / _FIXED_POINT


@part
def _descend(packed: NDArray[np.uint8], graph: Hnsw, weights: _Weights, terms: Scores, apex: Apex, goal: Goal) -> int:
    """Greedily through the upper layers. Returns the entry of the row at which the ground is reached."""
    node = len(graph.upper_rows) - 1
    best = _entry(packed, graph.upper_rows[node], weights, terms, apex, goal)
    while node >= 0:
        here, count = node, 0
        while count < graph.upper_links.shape[1] and graph.upper_links[here, count] >= 0:
            prefetch(packed, graph.upper_rows[graph.upper_links[here, count]])
            count += 1
        for place in range(count):
            entry = _entry(packed, graph.upper_rows[graph.upper_links[here, place]], weights, terms, apex, goal)
            if entry > best:
                best, node = entry, graph.upper_links[here, place]
        if node == here:
            node = graph.upper_below[here]
    return best


@part
def _slot(pool: Rows, size: int, entry: int) -> int:
    low, left = 0, size
    while left > 1:
        half = left >> 1
        low += half if pool[low + half - 1] > entry else 0
        left -= half
    return low + int(pool[low] > entry)


@kernel
def _explore(
    packed: NDArray[np.uint8],
    graph: Hnsw,
    weights: _Weights,
    terms: Scores,
    apex: Apex,
    goal: Goal,
    width: int,
    seeds: Rows,
) -> Rows:
    """The `width` best entries met, once none of them has a neighbour left to try. There are fewer seeds than that."""
    links = graph.links
    pool, fresh = np.empty(width + 1, np.int64), np.empty(links.shape[1], np.int64)
    seen = np.zeros(len(links) // 64 + 1, np.int64)
    pool[0] = _descend(packed, graph, weights, terms, apex, goal)
    seen[_row(pool[0]) >> 6] = 1 << (_row(pool[0]) & 63)
    size, cursor = 1, 0
    for seed in seeds:
        if not seen[seed >> 6] & 1 << (seed & 63):
            seen[seed >> 6] |= 1 << (seed & 63)
            entry = _entry(packed, seed, weights, terms, apex, goal)
            slot = _slot(pool, size, entry)
            make_room(pool, slot, size - slot)
            pool[slot], size = entry, size + 1
    while cursor < size:
        pool[cursor] -= 1
        here, count = _row(pool[cursor]), 0
        for place in range(links.shape[1]):
            row = np.int64(links[here, place])
            if row < 0:
                break
            word, bit = seen[np.uint64(row >> 6)], 1 << (row & 63)
            seen[np.uint64(row >> 6)], fresh[count] = word | bit, row
            count += (word & bit) == 0
        for place in range(count):
            prefetch(packed, fresh[place])
        while cursor < size and not pool[cursor] & 1:
            cursor += 1
        if cursor < size:
            prefetch(links, _row(pool[cursor]))
        for place in range(count):
            entry = _entry(packed, fresh[place], weights, terms, apex, goal)
            if size < width or entry > pool[width - 1]:
                slot = _slot(pool, size, entry)
                make_room(pool, slot, size - slot)
                pool[slot], size = entry, min(size + 1, width)
                if slot <= cursor:
                    cursor = slot
                    prefetch(links, fresh[place])
    return pool[:size]


@kernel
def walk(
    vectors: Vectors,
    codes: Codes,
    graph: Hnsw,
    targets: Vectors,
    goal: Goal,
    allowed: Mask,
    bonus: Scores,
    width: int,
    k: int,
) -> tuple[Rows, Scores, float]:
    """The k best allowed rows in the better half of the pool, exactly scored, and the least estimate in that half.

    A row that the walk did not offer is taken to score no more than that frontier, before its bonus.
    """
    weights, terms = quantised(codes, targets)
    apex = apex_products(targets)
    # From a moved origin the score can peak near either target, so a shorter walk to each gives the seeds.
    seeds, count = np.empty(width, np.int64), 0
    nearest = Goal(1.0, 0.0, 0.0, 0.0, -np.inf, -np.inf, np.inf)
    for peak in range(len(targets) if len(targets) > 1 else 0):
        own = weights[peak : peak + 1], terms[peak : peak + 1]
        for entry in _explore(codes.packed, graph, *own, apex, nearest, width // 4, seeds[:0]):
            seeds[count] = _row(entry)
            count += 1
    pool = _explore(codes.packed, graph, weights, terms, apex, goal, width, seeds[:count])
    trusted = min(len(pool), width // 2)
    steepness = goal.cosine + goal.alignment + goal.proximity
    margin = _DEVIATIONS * steepness * codes.errors[_row(pool[0])] / np.sqrt(vectors.shape[1])
    leaders, scores = no_leaders(k)
    for place in range(min(k, trusted)):
        prefetch(vectors, _row(pool[place]))
    for place in range(trusted):
        row = _row(pool[place])
        extra = bonus[row] if len(bonus) else np.float32(0)
        if allowed[row] and _score(pool[place]) + margin + extra >= scores[k - 1]:
            offer(leaders, scores, row, exact_score(vectors, row, targets, apex, goal) + extra)
    leaders, scores = taken(leaders, scores)
    return leaders, scores, _score(pool[trusted - 1])
