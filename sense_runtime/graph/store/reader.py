"""Read-only access to a built graph."""

import pathlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, count, islice

import pyarrow as pa

from sense_runtime.artifacts.arrow import map_arrow
from sense_runtime.artifacts.layout import EDGES_FILE, KUZU_FILE, NODE_NAMES_FILE, NODES_FILE, SUMMARY_FILE
from sense_runtime.artifacts.phrases import PhraseIndex
from sense_runtime.graph.store.adjacency import Adjacency
from sense_runtime.graph.store.kuzu_database import Database
from sense_runtime.graph.store.model import Edge, EdgeCount, EdgeLabel, GraphSummary, Node, Path
from sense_runtime.limits import Limit


class Graph:
    """A build's graph: its nodes, edges and names. Each file opens on first use. Safe to share between threads."""

    def __init__(self, folder: pathlib.Path) -> None:
        self._folder = folder
        self._database = Database(folder / KUZU_FILE)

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
        counts = {name: found.count for name, found in sorted(self.summary.relations.items())}
        starts = zip(counts, accumulate(counts.values(), initial=0), strict=False)
        runs = [(first, counts[name]) for name, first in starts if relation in (None, name)]
        rows = islice((first + rank for rank in range(n) for first, length in runs if rank < length), n)
        edges = self.edges.take(pa.array(rows, pa.int64())).to_pylist()
        nodes = self.by_id(edge[end] for edge in edges for end in ("subject", "object"))
        return [(nodes[edge["subject"]].name, edge["relation"], nodes[edge["object"]].name) for edge in edges]

    def lookup(self, name: str) -> list[Node]:
        """The nodes that `name` could mean, forgiving case, accents, punctuation and inflection."""
        return [Node(**row) for row in self.names.lookup(name)]

    def edge_counts(self, nodes: Iterable[Node]) -> list[EdgeCount]:
        counts = self._database.edge_counts({node.id for node in nodes})
        return sorted(counts, key=lambda found: (found.label, found.target_type, found.origin))

    def edges_from(
        self, nodes: Iterable[Node], label: EdgeLabel, limit: int | None = None, to: Collection[int] | None = None
    ) -> list[Edge]:
        """The edges with `label` that leave these nodes. With `to`, only those that end at one of those ids."""
        origins = {node.id: node for node in nodes}
        edges = self._database.edges(origins, label, self.summary.edges if limit is None else limit, to)
        targets = self.by_id(target for _, target, _ in edges)
        return [Edge(origins[origin], label, targets[target], source) for origin, target, source in edges]

    def walk(
        self, starts: Collection[Node], labels: Sequence[EdgeLabel], within: Mapping[int, Collection[int]] | None = None
    ) -> tuple[Path, ...]:
        """The paths from `starts` along `labels`, up to the limit. Each node is expanded only once per level.

        `within` maps a number of edges followed to the only node ids that a path may have reached by then.
        """
        Limit.GRAPH_STEPS.check(len(labels), f"A path of {len(labels)} relations")
        limit = Limit.GRAPH_PATHS.get()
        arrived: dict[Node, list[Path]] = {start: [()] for start in starts}
        paths: list[Path] = []
        for taken, label in enumerate(labels, 1):
            edges = self.edges_from(arrived, label, limit, (within or {}).get(taken))
            paths = list(islice(_extended(arrived, edges), limit))
            arrived = defaultdict(list)
            for path in paths:
                arrived[path[-1].target].append(path)
        return tuple(paths)

    def close(self) -> None:
        self._database.close()

    def by_id(self, ids: Iterable[int]) -> dict[int, Node]:
        rows = self.nodes.take(pa.array(set(ids), pa.int32())).to_pydict()
        return {node.id: node for node in map(Node, rows["id"], rows["name"], rows["type"])}


def _extended(arrived: dict[Node, list[Path]], edges: list[Edge]) -> Iterable[Path]:
    """Extend the paths by these edges, round-robin, so that the limit drops paths before it drops nodes."""
    for rank in count():
        edges = [edge for edge in edges if rank < len(arrived[edge.origin])]
        if not edges:
            return
        yield from ((*arrived[edge.origin][rank], edge) for edge in edges)
