"""Reads the `rows` artifact: a keyword index of table rows and graph nodes, and their links to passages."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import as_numpy, map_arrow, open_columns
from sense_runtime.artifacts.catalog import Table, quote
from sense_runtime.artifacts.index import Postings
from sense_runtime.kernels.arrays import Rows, expand_ranges

MAX_NODE_FACTS = 40
MAX_CELL_CHARS = 2_000


@dataclass(frozen=True)
class IndexedTable:
    """A table, or the nodes of a triples source."""

    id: str
    comment: str
    columns: list[str]
    """Empty for nodes, whose cells are a name and then its facts."""
    query: str
    """The SQL that selects the table's rows. Empty for nodes."""
    start: int
    count: int

    @classmethod
    def of(cls, table: Table) -> "IndexedTable":
        columns = [column for column in table.columns if column.type != "BLOB"] or table.columns
        query = f"SELECT * FROM {quote(table.source, table.name)}"
        return cls(table.id, table.comment, [column.name for column in columns], query, 0, table.rows)

    @property
    def position(self) -> str:
        """The SQL for a row's position. A table's own column called `rowid` hides DuckDB's."""
        return "row_number() OVER () - 1" if "rowid" in map(str.lower, self.columns) else "rowid"

    def query_of(self, positions: Iterable[int]) -> str:
        clause = "WHERE" if self.position == "rowid" else "QUALIFY"
        return f"{self.query} {clause} {self.position} IN ({', '.join(map(str, positions))})"

    def cells_query(self, positions: Iterable[int] | None = None) -> str:
        """Selects the cells as text, of all rows or of those at `positions`, in the table's order."""
        cells = ", ".join(f"left({quote(column)}::VARCHAR, {MAX_CELL_CHARS})" for column in self.columns)
        return f"SELECT {cells} FROM ({self.query if positions is None else self.query_of(positions)})"


@dataclass(frozen=True)
class RowHit:
    position: int
    """The zero-based row number within its table."""
    cells: list[str | None]
    probability: float


@dataclass(frozen=True)
class TableHit:
    table: IndexedTable
    rows: tuple[RowHit, ...]
    """Sorted by descending probability."""

    @property
    def probability(self) -> float:
        return sum(row.probability for row in self.rows)


@dataclass(frozen=True)
class RowLinks:
    """One entry for each passage that a cell names."""

    row: Rows
    cell: Rows
    passage: Rows
    strength: NDArray[np.float32]


class RowIndex:
    def __init__(self, folder: Path) -> None:
        self._tables = map_arrow(folder / layout.INDEXED_TABLES_FILE)
        self._rows = map_arrow(folder / layout.ROWS_FILE)
        self.table_of: NDArray[np.int32] = as_numpy(self._rows["sheet"])
        self.table_sizes: Rows = as_numpy(self._tables["count"])
        self.cells = Postings(folder / layout.CELL_TERMS)
        self.headers = Postings(folder / layout.HEADER_TERMS)
        links = map_arrow(folder / layout.ROW_LINKS_FILE)
        self._links = {name: as_numpy(links[name]) for name in layout.ROW_LINKS.names}
        self._by_passage = open_columns(folder, layout.PASSAGE_LINKS_FILE)
        self._names = open_columns(folder, layout.ROW_NAMES_FILE)

    def __len__(self) -> int:
        return len(self.table_of)

    @property
    def link_count(self) -> int:
        return len(self._links["row"])

    @property
    def table_ids(self) -> list[str]:
        return list(self._tables["id"].to_pylist())

    def truncated_tables(self) -> set[str]:
        """The ids of the tables in which a cell or a node reaches its size limit, and so was probably truncated."""
        cells, ids = self._rows["cells"], self.table_ids
        # Bytes are quick to count, and rule out nearly every cell.
        long = pc.indices_nonzero(pc.greater_equal(pc.binary_length(cells.values), MAX_CELL_CHARS))
        full = long.filter(pc.equal(pc.utf8_length(cells.values.take(long)), MAX_CELL_CHARS))
        offsets = as_numpy(cells.offsets)
        truncated = set(self.table_of[offsets.searchsorted(as_numpy(full), "right") - 1].tolist())
        crowded = np.unique(self.table_of[np.diff(offsets) > 2 * MAX_NODE_FACTS]).tolist()
        return {ids[number] for number in truncated.union(n for n in crowded if not self.table(n).columns)}

    def table(self, number: int) -> IndexedTable:
        return IndexedTable(**self._tables.slice(number, 1).to_pylist()[0])

    def cells_of(self, rows: Rows) -> list[list[str | None]]:
        return list(self._rows["cells"].take(rows).to_pylist())

    def links_of(self, rows: Rows, limit: int) -> RowLinks:
        """Each link's `row` is an index into `rows`. At most `limit` passages of each subject are listed."""
        owner, entries = _matching(self._links["row"], rows, None)
        counts = np.minimum(self._links["passages"][entries], limit)
        run, passage = expand_ranges(self._links["passage"][entries], counts)
        return RowLinks(owner[run], self._links["cell"][entries][run], passage, self._links["strength"][entries][run])

    def linked_to(self, passages: Rows, limit: int) -> Rows:
        """Rows that have a cell which names the subject of one of these passages."""
        firsts, rows = self._by_passage
        before = np.maximum(firsts.searchsorted(passages.astype(firsts.dtype), "right") - 1, 0)
        nearest = firsts[before] if len(firsts) else firsts
        return rows[_matching(firsts, nearest, limit)[1]].astype(np.int64)

    def named(self, keys: NDArray[np.uint64], limit: int) -> tuple[Rows, Rows]:
        """For each row that has one of these phrases as a whole cell: which phrase, and the row."""
        known, rows = self._names
        phrase, entries = _matching(known, keys, limit)
        return phrase, rows[entries].astype(np.int64)


def _matching(ascending: np.ndarray, wanted: np.ndarray, limit: int | None) -> tuple[Rows, Rows]:
    """Every pair of an index into `wanted` and an index of the same value in `ascending`."""
    wanted = wanted.astype(ascending.dtype)
    first = ascending.searchsorted(wanted)
    return expand_ranges(first, np.minimum(ascending.searchsorted(wanted, "right") - first, limit or len(ascending)))
