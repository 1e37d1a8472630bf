"""The only module that knows Kùzu.

Cypher can read and write files even on a read-only database, so every query is written here and every value is bound.
One node table and one edge table, with the type and the relation as properties, keep users' names out of the Cypher.
"""

import threading
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import pyarrow as pa

from sense_runtime.concurrency.cancellation import on_cancel
from sense_runtime.graph.store.model import EdgeCount, EdgeLabel

if TYPE_CHECKING:
    import kuzu

# Kùzu's defaults reserve 8 TiB of address space and most of the machine's memory, for each open database.
_BASE_BYTES = 256 << 20
_LOAD_BYTES_PER_ROW = 512

_EDGE = {False: "-[e:Edge]->", True: "<-[e:Edge]-"}
# `IN` reads only the edges of the nodes in its list, but compares every node with the whole list. `UNWIND` is a hash
# join over all edges, whose cost does not grow with the list.
_FROM_FEW = "MATCH (a:Node){edge}(b:Node) WHERE a.id IN CAST($ids AS INT32[])"
_FROM_MANY = "UNWIND CAST($ids AS INT32[]) AS id MATCH (a:Node){edge}(b:Node) WHERE a.id = id"
_FEW_NODES = 2_000


def load(file: Path, nodes: pa.Table, edges: pa.Table) -> None:
    import kuzu

    data_bytes = _LOAD_BYTES_PER_ROW * (nodes.num_rows + edges.num_rows)
    with _open_database(file, data_bytes, read_only=False) as database, kuzu.Connection(database) as connection:
        connection.execute("CREATE NODE TABLE Node(id INT32 PRIMARY KEY, type STRING)")
        connection.execute("CREATE REL TABLE Edge(FROM Node TO Node, relation STRING, source STRING)")
        connection.execute("COPY Node FROM $rows", {"rows": nodes})
        connection.execute("COPY Edge FROM $rows", {"rows": edges})


class Database:
    """A build's Kùzu database. Read-only, opened on first use, and safe to share between threads and processes."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._database: kuzu.Database | None = None
        self._lock = threading.Lock()

    def edge_counts(self, nodes: Collection[int]) -> list[EdgeCount]:
        return [
            EdgeCount(origin, EdgeLabel(relation, backward), target_type or "", count)
            for backward in _EDGE
            for origin, relation, target_type, count in self._from(
                nodes, backward, "RETURN a.id, e.relation, b.type, count(*)"
            )
        ]

    def edges(
        self, nodes: Collection[int], label: EdgeLabel, limit: int, to: Collection[int] | None
    ) -> list[list[Any]]:
        """The origin, target and source of the first `limit` edges with this label, in a stable order."""
        starts, ends, backward, origin, target = nodes, to, label.backward, "a", "b"
        # Every edge is compared with the whole list of ends, so that should be the shorter one.
        if to is not None and len(to) > max(len(nodes), _FEW_NODES):
            starts, ends, backward, origin, target = to, nodes, not backward, "b", "a"
        rest = (
            f"AND e.relation = $relation RETURN {origin}.id, {target}.id, e.source "
            f"ORDER BY {target}.id, {origin}.id LIMIT $limit"
        )
        values: dict[str, object] = {"relation": label.relation, "limit": limit}
        if ends is not None:
            rest, values["others"] = f"AND b.id IN CAST($others AS INT32[]) {rest}", list(ends)
        return self._from(starts, backward, rest, **values) if ends is None or ends else []

    def close(self) -> None:
        with self._lock:
            if self._database is not None:
                self._database.close()
                self._database = None

    def _from(self, nodes: Collection[int], backward: bool, rest: str, **values: object) -> list[list[Any]]:
        if not nodes:
            return []
        import kuzu

        start = _FROM_FEW if len(nodes) <= _FEW_NODES else _FROM_MANY
        query = f"{start.format(edge=_EDGE[backward])} {rest}"
        with (
            kuzu.Connection(self._open()) as connection,
            on_cancel(connection.interrupt),
            cast("kuzu.QueryResult", connection.execute(query, {"ids": list(nodes), **values})) as result,
        ):
            return cast("list[list[Any]]", result.get_all())

    def _open(self) -> "kuzu.Database":
        with self._lock:
            if self._database is None:
                self._database = _open_database(self._file, 2 * self._file.stat().st_size, read_only=True)
            return self._database


def _open_database(file: Path, data_bytes: int, *, read_only: bool) -> "kuzu.Database":
    import kuzu

    pool = _BASE_BYTES + data_bytes
    # The maximum size must be a power of two. Each thread holds buffers of its own, so their number is fixed.
    return kuzu.Database(
        file, read_only=read_only, buffer_pool_size=pool, max_db_size=1 << pool.bit_length(), max_num_threads=2
    )
