"""Tests inclusion dependencies: how many of a column's values another column lacks."""

from collections.abc import Mapping

import duckdb

from sense_runtime.artifacts.catalog import Column, Table, quote


def is_number(column: Column) -> bool:
    return column.is_integer or column.type == "DOUBLE"


class Inclusions:
    """Each count is remembered under the versions of its two tables."""

    def __init__(self, database: duckdb.DuckDBPyConnection, earlier: Mapping[str, int]) -> None:
        self._database, self._earlier = database, earlier
        self.counts: dict[str, int] = {}

    def unmatched_values(self, table: Table, column: str, parent: Table, reference: str) -> int:
        """How many distinct values of a column the parent lacks."""
        key = quote(table.version, column, parent.version, reference)
        self.counts[key] = self._earlier[key] if key in self._earlier else self._count(table, column, parent, reference)
        return self.counts[key]

    def _count(self, table: Table, column: str, parent: Table, reference: str) -> int:
        """Different types compare as text, except numbers."""
        sides = ((table, column), (parent, reference))
        ends = [one for owner, name in sides for one in owner.columns if one.name == name]
        cast = "" if len({one.type for one in ends}) == 1 or all(map(is_number, ends)) else "::VARCHAR"
        query = (
            f"SELECT count(value) FROM (SELECT {quote(column)}{cast} AS value FROM {quote(table.source, table.name)} "
            f"EXCEPT SELECT {quote(reference)}{cast} FROM {quote(parent.source, parent.name)})"
        )
        return int(self._database.execute(query).fetchall()[0][0])
