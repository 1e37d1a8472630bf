"""Read-only access to a built graph."""

import pathlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sense_runtime.artifacts.arrow import as_numpy, map_arrow
from sense_runtime.artifacts.layout import EDGES_FILE, KUZU_FILE, NODE_NAMES_FILE, NODES_FILE, SUMMARY_FILE
from sense_runtime.artifacts.phrases import PhraseIndex
from sense_runtime.graph.store.adjacency import Adjacency
from sense_runtime.graph.store.cypher import FEW_NODES
from sense_runtime.graph.store.kuzu_database import Database
from sense_runtime.graph.store.model import (
    Edge,
    EdgeCount,
    EdgeLabel,
    EdgePattern,
    GraphSummary,
    Level,
    Node,
    Path,
    PathQuery,
)
from sense_runtime.limits import Limit


class Graph:
    """A build's graph: its nodes, edges and names. Each file opens on first use. Safe to share between threads."""

    def __init__(self, folder: pathlib.Path) -> None:
        self._folder = folder
        self._database = Database(folder / KUZU_FILE)
        self._examples: dict[tuple[EdgePattern, int], list[str]] = {}

    @cached_property
    def summary(self) -> GraphSummary:
        return GraphSummary.model_validate_json((self._folder / SUMMARY_FILE).read_bytes())

    @cached_property
    def names(self) -> PhraseIndex:
        """Finds nodes by name. Its rows hold the fields of `Node`."""
        return PhraseIndex(self._folder / NODE_NAMES_FILE)

    @cached_property
    def nodes(self) -> pa.RecordBatch:
        return map_arrow(self._folder / NODES_FILE)

    @cached_property
    def edges(self) -> pa.RecordBatch:
        return map_arrow(self._folder / EDGES_FILE)

    @cached_property
    def adjacency(self) -> Adjacency:
        return Adjacency(self.nodes, self.edges)

    def preview(self, n: int, relation: str | None = None) -> list[tuple[str, str, str]]:
        """Up to `n` edges by name, of one relation or spread over all."""
        runs = [rows for name, rows in self._runs.items() if relation in (None, name)]
        rows = islice((run[rank] for rank in range(n) for run in runs if rank < len(run)), n)
        edges = self.edges.take(pa.array(rows, pa.int64())).to_pylist()
        nodes = self.by_id(edge[end] for edge in edges for end in ("subject", "object"))
        return [(nodes[edge["subject"]].name, edge["relation"], nodes[edge["object"]].name) for edge in edges]

    def lookup(self, name: str) -> list[Node]:
        """The nodes that `name` could mean, forgiving case, accents, punctuation and inflection."""
        return [Node(**row) for row in self.names.lookup(name)]

    def edge_counts(self, nodes: Iterable[Node]) -> list[EdgeCount]:
        groups = self.adjacency.edge_counts(np.unique([node.id for node in nodes]).astype(np.int64))
        counts = [EdgeCount(origin, label, kind or "", count) for origin, (label, kind), count in groups]
        return sorted(counts, key=lambda found: (found.label, found.target_type, found.origin))

    def edges_from(self, nodes: Iterable[Node], label: EdgeLabel, limit: int) -> list[Edge]:
        """The first edges with `label` that leave these nodes, in a stable order."""
        by_id = {node.id: node for node in nodes}
        origins, targets, rows = self.adjacency.first_edges(np.array(list(by_id), np.int64), label, limit)
        by_id = self.by_id(targets.tolist()) | by_id
        edges = zip(origins.tolist(), targets.tolist(), self.edges["source"].take(rows).to_pylist(), strict=True)
        return [Edge(by_id[origin], label, by_id[target], source) for origin, target, source in edges]

    def ends(self, query: PathQuery) -> pa.Table:
        """Run the whole query in Kùzu. `paths` reads the result's trails."""
        Limit.GRAPH_STEPS.check(len(query.labels), f"A path of {len(query.labels)} relations")
        return self._database.ends(query, list(self._frontiers(query)), Limit.GRAPH_PATHS.get())

    def can_follow(self, row: int) -> bool:
        """Whether Kùzu holds the edge in this row of `edges`."""
        edge = self.edges.slice(row, 1).to_pylist()[0]
        levels = Level(among=(edge["subject"],)), Level(among=(edge["object"],))
        return bool(self.ends(PathQuery((EdgeLabel(edge["relation"]),), levels)))

    def _frontiers(self, query: PathQuery) -> Iterator[list[int]]:
        """The nodes that each edge but the last can reach, for as long as they are few."""
        nodes = np.array(query.levels[0].among, np.int64)
        for label, level in zip(query.labels[:-1], query.levels[1:], strict=False):
            if not level.among and self.adjacency.degrees(nodes, EdgePattern(label)).max(initial=0) > FEW_NODES:
                return
            nodes = self.adjacency.reach(nodes, [EdgePattern(label)])
            nodes = np.intersect1d(nodes, level.among) if level.among else nodes
            if not 0 < len(nodes) <= FEW_NODES:
                return
            yield nodes.tolist()

    def paths(self, labels: Sequence[EdgeLabel], trails: Iterable[str]) -> list[Path]:
        """A trail has the ids of a path's nodes, and between them the source of each edge."""
        split = [(list(map(int, parts[::2])), parts[1::2]) for parts in map(str.split, trails)]
        nodes = self.by_id(node for ids, _ in split for node in ids)
        return [
            tuple(
                Edge(nodes[a], label, nodes[b], source)
                for a, b, label, source in zip(ids, ids[1:], labels, sources, strict=False)
            )
            for ids, sources in split
        ]

    def named_with(self, parts: Sequence[str], limit: int) -> list[Node]:
        """The nodes whose names have all these folded words, or none if there are more than `limit`."""
        rows = pc.indices_nonzero(pc.match_substring(self._folded_names, f" {max(parts, key=len)} "))
        for part in parts:
            rows = rows.filter(pc.match_substring(self._folded_names.take(rows), f" {part} "))
        return list(self.by_id(rows.to_pylist()).values()) if len(rows) <= limit else []

    def examples(self, pattern: EdgePattern, count: int) -> list[str]:
        """The names of a few nodes, evenly spread, at which edges of this pattern arrive."""
        if (pattern, count) not in self._examples:
            ends = np.unique(
                self._ends_of(pattern.label)[:: 1 + self.summary.relations[pattern.label.relation].count // 500]
            )
            nodes = self.nodes.take(ends)
            names = nodes.filter(pc.and_(nodes["named"], pc.equal(nodes["type"], pattern.target_type)))[
                "name"
            ].to_pylist()
            self._examples[pattern, count] = names[:: max(1, len(names) // count)][:count]
        return self._examples[pattern, count]

    def _ends_of(self, label: EdgeLabel) -> NDArray[np.int32]:
        rows = self._runs[label.relation]
        return as_numpy(self.edges["subject" if label.backward else "object"])[rows.start : rows.stop]

    @cached_property
    def _runs(self) -> dict[str, range]:
        """The rows of each relation's edges."""
        counts = {name: found.count for name, found in sorted(self.summary.relations.items())}
        firsts = accumulate(counts.values(), initial=0)
        return {name: range(first, first + counts[name]) for name, first in zip(counts, firsts, strict=False)}

    @cached_property
    def _folded_names(self) -> pa.Array:
        """Each name's words, in lower case, without accents and between spaces. A made-up name has none."""
        names = pc.utf8_lower(pc.utf8_normalize(pc.if_else(self.nodes["named"], self.nodes["name"], ""), "NFKD"))
        bare = pc.utf8_normalize(pc.replace_substring_regex(names, "[\u0300-\u036f]", ""), "NFC")
        return pc.binary_join_element_wise("", pc.replace_substring_regex(bare, r"[^\pL\pM\pN]+", " "), "", " ")

    def close(self) -> None:
        self._database.close()

    def by_id(self, ids: Iterable[int]) -> dict[int, Node]:
        rows = self.nodes.take(pa.array(set(ids), pa.int32())).to_pydict()
        return {node.id: node for node in map(Node, rows["id"], rows["name"], rows["type"])}
