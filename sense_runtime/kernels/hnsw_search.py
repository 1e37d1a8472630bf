"""Approximate search of an HNSW graph (Malkov and Yashunin), guided by an objective's score on quantized vectors."""

import numpy as np
from numpy.typing import NDArray

from sense_runtime.kernels.arrays import Codes, Hnsw, Mask, Objective, Rows, Scores, Vectors
from sense_runtime.kernels.compile import inlined, kernel
from sense_runtime.kernels.intrinsics import packed_dot, prefetch, shift_right
from sense_runtime.kernels.objective import Apex, apex_distance, apex_products, exact_score, weighted_sum
from sense_runtime.kernels.quantized_dot import DEVIATIONS, OFFSET, SCALE, quantize_targets
from sense_runtime.kernels.top_k import empty_top_k, push_top_k, trim_top_k

# The pool is kept sorted. An entry is one integer: the score in fixed point, the row, and a bit for "not expanded".
_FIXED_POINT = 2.0**24
_LOWEST_SCORE, _HIGHEST_SCORE = np.float32(-127), np.float32(127)

_Weights = NDArray[np.int8]


@inlined
def _pack_entry(
    packed: NDArray[np.uint8], row: int, weights: _Weights, affine: Scores, apex: Apex, objective: Objective
) -> int:
    """Estimate a row's score as a pool entry. The search crosses rows outside the cone, so they are scored too."""
    cosine = affine[0, SCALE] * np.float32(packed_dot(packed, row, weights, 0)) + affine[0, OFFSET]
    alignment, distance = cosine, np.float32(1)
    if len(weights) > 1:
        on_apex = affine[1, SCALE] * np.float32(packed_dot(packed, row, weights, 1)) + affine[1, OFFSET]
        distance = apex_distance(on_apex, apex[0])
        alignment = min((cosine - apex[1]) / distance, np.float32(1))
    score = min(max(weighted_sum(objective, cosine, alignment, distance), _LOWEST_SCORE), _HIGHEST_SCORE)
    return (int(score * _FIXED_POINT) << 32) | (int(row) << 1) | 1


@inlined
def _row(entry: int) -> int:
    return (entry & 0xFFFFFFFF) >> 1


@inlined
def _score(entry: int) -> float:
    return (entry >> 32) / _FIXED_POINT


@inlined
def _descend(
    packed: NDArray[np.uint8], graph: Hnsw, weights: _Weights, affine: Scores, apex: Apex, objective: Objective
) -> int:
    """Search the upper layers greedily, and return the pool entry at which layer 0 is reached."""
    node = len(graph.upper_rows) - 1
    best = _pack_entry(packed, graph.upper_rows[node], weights, affine, apex, objective)
    while node >= 0:
        here, count = node, 0
        while count < graph.upper_links.shape[1] and graph.upper_links[here, count] >= 0:
            prefetch(packed, graph.upper_rows[graph.upper_links[here, count]])
            count += 1
        for i in range(count):
            entry = _pack_entry(packed, graph.upper_rows[graph.upper_links[here, i]], weights, affine, apex, objective)
            if entry > best:
                best, node = entry, graph.upper_links[here, i]
        if node == here:
            node = graph.upper_below[here]
    return best


@inlined
def _insertion_slot(pool: Rows, size: int, entry: int) -> int:
    low, left = 0, size
    while left > 1:
        half = left >> 1
        low += half if pool[low + half - 1] > entry else 0
        left -= half
    return low + int(pool[low] > entry)


@kernel
def _search_layer(
    packed: NDArray[np.uint8],
    graph: Hnsw,
    weights: _Weights,
    affine: Scores,
    apex: Apex,
    objective: Objective,
    ef: int,
    seeds: Rows,
) -> Rows:
    """Best-first search of layer 0, which returns the `ef` best entries. There must be fewer seeds than `ef`."""
    links = graph.links
    pool, unvisited = np.empty(ef + 1, np.int64), np.empty(links.shape[1], np.int64)
    visited = np.zeros(len(links) // 64 + 1, np.int64)
    pool[0] = _descend(packed, graph, weights, affine, apex, objective)
    visited[_row(pool[0]) >> 6] = 1 << (_row(pool[0]) & 63)
    size, cursor = 1, 0
    for seed in seeds:
        if not visited[seed >> 6] & 1 << (seed & 63):
            visited[seed >> 6] |= 1 << (seed & 63)
            entry = _pack_entry(packed, seed, weights, affine, apex, objective)
            slot = _insertion_slot(pool, size, entry)
            shift_right(pool, slot, size - slot)
            pool[slot], size = entry, size + 1
    while cursor < size:
        pool[cursor] -= 1
        here, count = _row(pool[cursor]), 0
        for i in range(links.shape[1]):
            row = np.int64(links[here, i])
            if row < 0:
                break
            word, bit = visited[np.uint64(row >> 6)], 1 << (row & 63)
            visited[np.uint64(row >> 6)], unvisited[count] = word | bit, row
            count += (word & bit) == 0
        for i in range(count):
            prefetch(packed, unvisited[i])
        while cursor < size and not pool[cursor] & 1:
            cursor += 1
        if cursor < size:
            prefetch(links, _row(pool[cursor]))
        for i in range(count):
            entry = _pack_entry(packed, unvisited[i], weights, affine, apex, objective)
            if size < ef or entry > pool[ef - 1]:
                slot = _insertion_slot(pool, size, entry)
                shift_right(pool, slot, size - slot)
                pool[slot], size = entry, min(size + 1, ef)
                if slot <= cursor:
                    cursor = slot
                    prefetch(links, unvisited[i])
    return pool[:size]


@kernel
def search_hnsw(
    vectors: Vectors,
    codes: Codes,
    graph: Hnsw,
    targets: Vectors,
    objective: Objective,
    allowed: Mask,
    bonus: Scores,
    ef: int,
    k: int,
) -> tuple[Rows, Scores, float]:
    """Rescore the better half of the pool exactly, and return its k best allowed rows, their scores and the frontier.

    The frontier is the lowest estimate in that half. Any other row is assumed to score no more, before its bonus.
    """
    weights, affine = quantize_targets(codes, targets)
    apex = apex_products(targets)
    # With an apex the score can peak near either target, so a shorter search for each gives the seeds.
    seeds, count = np.empty(ef, np.int64), 0
    nearest = Objective(1.0, 0.0, 0.0, 0.0, -np.inf, -np.inf, np.inf)
    for peak in range(len(targets) if len(targets) > 1 else 0):
        own = weights[peak : peak + 1], affine[peak : peak + 1]
        for entry in _search_layer(codes.packed, graph, *own, apex, nearest, ef // 4, seeds[:0]):
            seeds[count] = _row(entry)
            count += 1
    pool = _search_layer(codes.packed, graph, weights, affine, apex, objective, ef, seeds[:count])
    trusted = min(len(pool), ef // 2)
    total_weight = objective.cosine + objective.alignment + objective.proximity
    margin = DEVIATIONS * total_weight * codes.errors[_row(pool[0])] / np.sqrt(vectors.shape[1])
    top, scores = empty_top_k(k)
    for i in range(min(k, trusted)):
        prefetch(vectors, _row(pool[i]))
    for i in range(trusted):
        row = _row(pool[i])
        extra = bonus[row] if len(bonus) else np.float32(0)
        if allowed[row] and _score(pool[i]) + margin + extra >= scores[k - 1]:
            push_top_k(top, scores, row, exact_score(vectors, row, targets, apex, objective) + extra)
    top, scores = trim_top_k(top, scores)
    return top, scores, _score(pool[trusted - 1])
