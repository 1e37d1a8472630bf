"""The only module that calls Kùzu.

Cypher can read and write files even on a read-only database, so Sense writes every query and binds every value.
One node table and one edge table, with the type and the relation as properties, keep users' names out of the Cypher.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, cast

import pyarrow as pa

from sense_runtime.concurrency.cancellation import on_cancel
from sense_runtime.errors import SenseError
from sense_runtime.graph.store.cypher import path_cypher
from sense_runtime.graph.store.model import PathQuery
from sense_runtime.graph.store.zeroed_memory import zeroed_allocations

if TYPE_CHECKING:
    import kuzu

# Kùzu's defaults reserve 8 TiB of address space and most of the machine's memory, for each open database.
_BASE_BYTES = 256 << 20
_LOAD_BYTES_PER_ROW = 512
_MAX_PREPARED = 64


def load(file: Path, nodes: pa.Table, edges: pa.Table) -> None:
    import kuzu

    data_bytes = _LOAD_BYTES_PER_ROW * (nodes.num_rows + edges.num_rows)
    with (
        zeroed_allocations(),
        _open_database(file, data_bytes, read_only=False) as database,
        kuzu.Connection(database) as connection,
    ):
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
        self._idle: list[tuple[kuzu.Connection, dict[str, kuzu.PreparedStatement]]] = []
        """Connections with their statements, since preparing one takes as long as running it."""

    def ends(self, query: PathQuery, frontiers: Sequence[Sequence[int]], limit: int) -> pa.Table:
        """Each `end` of the query, with its number of `paths` and of `sources`, and up to `limit` `trails` to it."""
        try:
            with self._execute(*path_cypher(query, frontiers, limit)) as result:
                return result.get_as_arrow()
        except RuntimeError as error:
            if "buffer pool is full" not in str(error):
                raise
            raise SenseError("The path passes through too many edges. Narrow it, or use `nl2sql` or `sql`.") from None

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop()[0].close()
            if self._database is not None:
                self._database.close()
                self._database = None

    @contextmanager
    def _execute(self, query: str, values: dict[str, object]) -> Iterator["kuzu.QueryResult"]:
        import kuzu

        try:
            connection, prepared = self._idle.pop()
        except IndexError:
            connection, prepared = kuzu.Connection(self._open()), {}
        try:
            if query not in prepared:
                prepared[query] = kuzu.PreparedStatement(connection, query, values)
            with (
                on_cancel(connection.interrupt),
                cast("kuzu.QueryResult", connection.execute(prepared[query], values)) as result,
            ):
                yield result
        except BaseException:
            connection.close()
            raise
        # A connection keeps every statement that it has prepared.
        if len(prepared) < _MAX_PREPARED:
            self._idle.append((connection, prepared))
        else:
            connection.close()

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
