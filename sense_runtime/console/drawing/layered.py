"""Lays a directed graph out in columns from left to right, by the method of Sugiyama, Tagawa and Toda (1981)."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from statistics import fmean

import numpy as np
from scipy.optimize import isotonic_regression

Point = tuple[float, float]
Link = tuple[Hashable, Hashable]

_SWEEPS = 4
_MARGIN = 12


@dataclass
class Box:
    width: float
    height: float
    x: float = 0
    y: float = 0

    @property
    def middle(self) -> float:
        return self.y + self.height / 2


@dataclass(frozen=True)
class Layout:
    width: float
    height: float
    lanes: Mapping[Link, list[Box]]
    """For each link, the gaps in other columns through which it passes, from left to right."""


def lay_out(boxes: Mapping[Hashable, Box], links: Sequence[Link], column_gap: float, row_gap: float) -> Layout:
    """Sets each box's place. A link leads to the right unless it closes a cycle."""
    links = [link for link in dict.fromkeys(links) if link[0] != link[1]]
    rank, every = _ranks(list(boxes), links), dict(boxes)
    neighbours: dict[Hashable, list[Hashable]] = defaultdict(list)
    lanes = {}
    for link in links:
        left, right = sorted(link, key=rank.__getitem__)
        between = {(link, column): column for column in range(rank[left] + 1, rank[right])}
        rank |= between
        every |= {key: Box(0, 10) for key in between}
        lanes[link] = [every[key] for key in between]
        for one, other in pairwise([left, *between, right]):
            neighbours[one].append(other)
            neighbours[other].append(one)
    columns = [[key for key in every if rank[key] == number] for number in sorted(set(rank.values()))]

    def wanted(key: Hashable, side: int) -> float:
        near = [every[other].middle for other in neighbours[key] if (rank[other] - rank[key]) * side >= 0]
        return fmean(near) if near else every[key].middle

    for column in columns:
        _stack([every[key] for key in column], [0] * len(column), row_gap)
    for side in [-1, 1] * _SWEEPS + [0] * _SWEEPS:
        for column in columns[:: -side or 1]:
            column.sort(key=lambda key: wanted(key, side))
            _stack([every[key] for key in column], [wanted(key, side) for key in column], row_gap)
    x, top = float(_MARGIN), min(box.y for box in every.values())
    for column in columns:
        width = max(every[key].width for key in column)
        for box in map(every.__getitem__, column):
            box.x, box.y, box.width = x, round(box.y - top + _MARGIN, 1), width
        x += width + column_gap
    return Layout(x - column_gap + _MARGIN, max(box.y + box.height for box in every.values()) + _MARGIN, lanes)


def curve(start: Point, lanes: Sequence[Box], end: Point) -> str:
    """An SVG path from left to right, which is level at its ends and in its lanes."""
    stops = [start, *((x, lane.middle) for lane in lanes for x in (lane.x, lane.x + lane.width)), end]
    bends = (f"C{(a + c) / 2:g} {b:g} {(a + c) / 2:g} {d:g} {c:g} {d:g}" for (a, b), (c, d) in pairwise(stops))
    return f"M{start[0]:g} {start[1]:g}" + "".join(bends)


def _ranks(keys: Sequence[Hashable], links: Sequence[Link]) -> dict[Hashable, int]:
    """Each box's column: past all that lead to it, and then as near as it can be to those that it leads to."""
    forward = list(links)
    while True:
        try:
            order = list(TopologicalSorter({key: [a for a, b in forward if b == key] for key in keys}).static_order())
            break
        except CycleError as error:
            forward.remove(max(pairwise(error.args[1]), key=links.index))
    rank: dict[Hashable, int] = {}
    for key in order:
        rank[key] = 1 + max((rank[a] for a, b in forward if b == key), default=-1)
    for key in reversed(order):
        rank[key] = min((rank[b] - 1 for a, b in forward if a == key), default=rank[key])
    return rank


def _stack(column: Sequence[Box], middles: Sequence[float], gap: float) -> None:
    """Puts the boxes in order, as near to the wanted heights as they can be without touching."""
    heights = np.array([box.height for box in column])
    offsets = np.cumsum(heights + gap) - heights
    for box, top in zip(column, isotonic_regression(middles - heights / 2 - offsets).x + offsets, strict=True):
        box.y = float(top)
