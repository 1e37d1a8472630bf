"""Reads parts of a table as pandas frames: all of it, batches of it, or the result of a query on one column."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sense_runtime.artifacts.catalog import Column, Table, quote

if TYPE_CHECKING:
    import duckdb

BATCH_CELLS = 500_000


@dataclass(frozen=True)
class Frames:
    database: "duckdb.DuckDBPyConnection"
    table: Table
    columns: Sequence[Column]

    @property
    def batch_count(self) -> int:
        if any(column.name.lower() == "rowid" for column in self.table.columns):
            return 1  # It hides the positions by which batches are cut.
        return -(-self.table.rows * len(self.columns) // BATCH_CELLS)

    def rows(self, where: str = "true") -> Any:
        frame = self.database.sql(self._select(where)).df(date_as_object=True)
        # A batch that happens to have no null must have the type of the whole column.
        for column in self.columns:
            if column.nulls and frame[column.name].dtype.kind in "iub":
                frame[column.name] = frame[column.name].convert_dtypes()
        return frame

    def query(self, sql: str) -> Any:
        """`sql` reads the first column as `v` of the table `t`, and its result gets that column's name."""
        name = self.columns[0].name
        frame = self.database.sql(f"WITH t(v) AS ({self._select('true')}) {sql}").df(date_as_object=True)
        return frame.set_axis([name], axis="columns")

    def values(self, sql: str) -> list[Any]:
        """The result of `query`, as Python values."""
        return list(self.query(sql).iloc[:, 0].tolist())

    def in_order(self, *, overlapping: bool = False) -> Iterator[tuple[Any, int]]:
        """Each batch, with the number of rows that it repeats: with `overlapping`, the last value before it."""
        size, name = -(-self.table.rows // self.batch_count), quote(self.columns[0].name)
        for start in range(0, self.table.rows, size):
            first = start
            if overlapping:
                last = f"SELECT max(rowid) FROM {self._name} WHERE rowid < {start} AND {name} IS NOT NULL"
                first = self.database.execute(f"SELECT coalesce(({last}), {start})").fetchall()[0][0]
            yield self.rows(f"rowid = {first} OR rowid BETWEEN {start} AND {start + size - 1}"), int(first < start)

    def by_hash(self, key: Sequence[str]) -> Iterator[tuple[Any, int]]:
        """Batches in which all rows that have the same key are together."""
        for number in range(self.batch_count):
            yield self.rows(f"hash({', '.join(map(quote, key))}) % {self.batch_count} = {number}"), 0

    @property
    def _name(self) -> str:
        return quote(self.table.source, self.table.name)

    def _select(self, where: str) -> str:
        return f"SELECT {', '.join(map(_as_in_pandas, self.columns))} FROM {self._name} WHERE {where}"


def _as_in_pandas(column: Column) -> str:
    name = quote(column.name)
    if column.type == "DATE":  # Python has no infinite date, so its first and last stand in.
        return f"if(isinf({name}), least(greatest({name}, '0001-01-01'), '9999-12-31'), {name}) AS {name}"
    return f"if(isnan({name}), NULL, {name}) AS {name}" if column.type in ("DOUBLE", "FLOAT") else name
