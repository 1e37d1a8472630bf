"""An in-memory adjacency index in compressed sparse row form, for the look-ups of single edges.

Sets of nodes are arrays of ids, so a hub costs one slice and no Python objects.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import product, starmap

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sense_runtime.artifacts.arrow import as_numpy
from sense_runtime.graph.store.model import EdgeLabel, EdgePattern
from sense_runtime.kernels.arrays import expand_ranges

Ids = NDArray[np.int64]


class Adjacency:
    """Each edge is stored once from each end, sorted by origin, then label, then the target's type."""

    def __init__(self, nodes: pa.RecordBatch, edges: pa.RecordBatch) -> None:
        types, relations = nodes["type"].dictionary_encode(), edges["relation"].dictionary_encode()
        self._types: list[str] = types.dictionary.to_pylist()
        self._type_of = as_numpy(types.indices)
        self._labels = list(starmap(EdgeLabel, product(relations.dictionary.to_pylist(), (False, True))))
        self._first_code = {label: number * len(self._types) for number, label in enumerate(self._labels)}
        self._codes = len(self._labels) * len(self._types)

        subjects, objects = as_numpy(edges["subject"]), as_numpy(edges["object"])
        forward = 2 * as_numpy(relations.indices).astype(np.int64)
        targets = np.concatenate([objects, subjects])
        keys = np.concatenate([subjects, objects]).astype(np.int64) * self._codes
        keys += np.concatenate([forward, forward + 1]) * len(self._types) + self._type_of[targets]
        order = np.argsort(keys, kind="stable")
        self._targets = targets[order]
        self._rows = np.tile(np.arange(len(subjects), dtype=np.int32), 2)[order]
        self._keys, firsts = np.unique(keys[order], return_index=True)
        self._offsets = np.append(firsts, len(keys))

    def of_type(self, name: str) -> Ids:
        return np.flatnonzero(self._type_of == self._types.index(name))

    def without_type(self, nodes: Ids, name: str) -> Ids:
        return nodes[self._type_of[nodes] != self._types.index(name)] if name in self._types else nodes

    def patterns(self, nodes: Ids) -> dict[EdgePattern, int]:
        """The patterns of the edges that leave these nodes, each with how many of the nodes have it."""
        runs = self._every_run(nodes)
        counts = Counter((self._keys[runs] % self._codes).tolist())
        return {self._pattern(code): counts[code] for code in sorted(counts)}

    def edge_counts(self, nodes: Ids) -> list[tuple[int, EdgePattern, int]]:
        """Each node, with each pattern of the edges that leave it and their number."""
        runs = self._every_run(nodes)
        counts = self._offsets[runs + 1] - self._offsets[runs]
        return [
            (key // self._codes, self._pattern(key % self._codes), count)
            for key, count in zip(self._keys[runs].tolist(), counts.tolist(), strict=True)
        ]

    def first_edges(self, nodes: Ids, label: EdgeLabel, limit: int) -> tuple[Ids, Ids, NDArray[np.int32]]:
        """The origin, the target and the row of the edges with this label, by target and then by origin."""
        first, last = self._edges(nodes, EdgePattern(label))
        origins, edges = expand_ranges(first, last - first)
        kept = np.lexsort((nodes[origins], self._targets[edges]))[:limit]
        return nodes[origins[kept]], self._targets[edges[kept]], self._rows[edges[kept]]

    def pairs(self, nodes: Ids, pattern: EdgePattern | None, limit_each: int | None = None) -> tuple[Ids, Ids]:
        """The origin's index in `nodes` and the target of each edge that matches `pattern`, or of every edge."""
        first, last = self._edges(nodes, pattern)
        if limit_each is not None:
            last = np.minimum(last, first + limit_each)
        origins, edges = expand_ranges(first, last - first)
        return origins, self._targets[edges].astype(np.int64)

    def reach(self, nodes: Ids, patterns: Sequence[EdgePattern], limit: int | None = None) -> Ids:
        """The nodes reached by following `patterns` in order, keeping about `limit` after each."""
        for pattern in patterns:
            each = None if limit is None else 1 + limit // max(1, len(nodes))
            nodes = np.unique(self.pairs(nodes, pattern, each)[1])[:limit]
        return nodes

    def neighbours(self, nodes: Ids) -> Ids:
        """The nodes one edge away, by any relation in either direction."""
        return np.unique(self.pairs(nodes, None)[1])

    def degrees(self, nodes: Ids, pattern: EdgePattern | None = None) -> Ids:
        first, last = self._edges(nodes, pattern)
        return last - first

    def _pattern(self, code: int) -> EdgePattern:
        return EdgePattern(self._labels[code // len(self._types)], self._types[code % len(self._types)])

    def _edges(self, nodes: Ids, pattern: EdgePattern | None) -> tuple[Ids, Ids]:
        code, width = (self._first_code[pattern.label], len(self._types)) if pattern else (0, self._codes)
        if pattern and pattern.target_type is not None:
            code, width = code + self._types.index(pattern.target_type), 1
        first, last = self._runs(nodes, code, width)
        return self._offsets[first], self._offsets[last]

    def _every_run(self, nodes: Ids) -> Ids:
        """The positions in `_keys` of all the edges that leave these nodes."""
        first, last = self._runs(nodes, 0, self._codes)
        return expand_ranges(first, last - first)[1]

    def _runs(self, nodes: Ids, code: int, width: int) -> tuple[Ids, Ids]:
        lowest = nodes * self._codes + code
        return self._keys.searchsorted(lowest), self._keys.searchsorted(lowest + width)
