"""The edges sorted by the node that they leave, for the many small questions that planning asks.

Sets of nodes go in and come out as arrays of ids, so a hub costs one slice and no Python objects.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sense_runtime.artifacts.arrow import as_numpy
from sense_runtime.graph.store.model import EdgeLabel, EdgePattern

Ids = NDArray[np.int64]


class Adjacency:
    """Each edge is held once from each end, under a key that orders by origin, then step, then the target's type."""

    def __init__(self, nodes: pa.RecordBatch, edges: pa.RecordBatch) -> None:
        types, relations = nodes["type"].dictionary_encode(), edges["relation"].dictionary_encode()
        self._types: list[str] = types.dictionary.to_pylist()
        self._type_of = as_numpy(types.indices)
        self._steps = [
            EdgeLabel(name, backward) for name in relations.dictionary.to_pylist() for backward in (False, True)
        ]
        self._first_code = {step: number * len(self._types) for number, step in enumerate(self._steps)}
        self._codes = len(self._steps) * len(self._types)

        subjects, objects = as_numpy(edges["subject"]), as_numpy(edges["object"])
        forward = 2 * as_numpy(relations.indices).astype(np.int64)
        targets = np.concatenate([objects, subjects])
        keys = np.concatenate([subjects, objects]).astype(np.int64) * self._codes
        keys += np.concatenate([forward, forward + 1]) * len(self._types) + self._type_of[targets]
        order = np.argsort(keys, kind="stable")
        self._targets = targets[order]
        self._keys, firsts = np.unique(keys[order], return_index=True)
        self._offsets = np.append(firsts, len(keys))

    def of_type(self, name: str) -> Ids:
        return np.flatnonzero(self._type_of == self._types.index(name))

    def legs(self, nodes: Ids) -> list[EdgePattern]:
        """Every way out of these nodes."""
        runs = _spans(*self._runs(nodes, 0, self._codes))
        codes = (divmod(code, len(self._types)) for code in np.unique(self._keys[runs] % self._codes).tolist())
        return [EdgePattern(self._steps[step], self._types[target]) for step, target in codes]

    def pairs(self, nodes: Ids, leg: EdgePattern | None, most_each: int | None = None) -> tuple[Ids, Ids]:
        """For each edge along `leg`, or along any: its origin's position in `nodes`, and its target."""
        first, last = self._edges(nodes, leg)
        if most_each is not None:
            last = np.minimum(last, first + most_each)
        return np.repeat(np.arange(len(nodes)), last - first), self._targets[_spans(first, last)].astype(np.int64)

    def reach(self, nodes: Ids, legs: Sequence[EdgePattern], most: int | None = None) -> Ids:
        """The nodes at the end of `legs`. With `most`, about that many at each step."""
        for leg in legs:
            each = None if most is None else 1 + most // max(1, len(nodes))
            nodes = np.unique(self.pairs(nodes, leg, each)[1])[:most]
        return nodes

    def around(self, nodes: Ids) -> Ids:
        """The nodes one edge away, by any relation in either direction."""
        return np.unique(self._targets[_spans(*self._edges(nodes, None))]).astype(np.int64)

    def degrees(self, nodes: Ids, leg: EdgePattern | None = None) -> Ids:
        """The number of edges of each node: all of them, or those along `leg`."""
        first, last = self._edges(nodes, leg)
        return last - first

    def _edges(self, nodes: Ids, leg: EdgePattern | None) -> tuple[Ids, Ids]:
        code, width = (self._first_code[leg.step], len(self._types)) if leg else (0, self._codes)
        if leg and leg.target_type is not None:
            code, width = code + self._types.index(leg.target_type), 1
        first, last = self._runs(nodes, code, width)
        return self._offsets[first], self._offsets[last]

    def _runs(self, nodes: Ids, code: int, width: int) -> tuple[Ids, Ids]:
        lowest = nodes * self._codes + code
        return self._keys.searchsorted(lowest), self._keys.searchsorted(lowest + width)


def _spans(first: Ids, last: Ids) -> Ids:
    """The ranges from each `first` up to its `last`, end to end."""
    lengths = last - first
    positions: Ids = np.arange(lengths.sum()) + np.repeat(first - (np.cumsum(lengths) - lengths), lengths)
    return positions
