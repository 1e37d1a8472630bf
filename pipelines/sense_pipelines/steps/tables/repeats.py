"""Finds the few values that may repeat in a long column of ids, times or free text, so that only those are grouped.

A hash table of every value would spill to disk. Sorting their hashes is far quicker, and a value that shares its hash
with no other is certain to occur once.
"""

from dataclasses import dataclass

import duckdb
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sense_runtime.artifacts.catalog import Column, Table, quote

_MIN_ROWS = 250_000
_FIRST_ROWS = 50_000
_MIN_DISTINCT_SHARE = 0.99
_MAX_REPEATED_SHARE = 0.05
_HASHES_AT_ONCE = 32_000_000


@dataclass(frozen=True)
class Repeats:
    condition: str = "true"
    """SQL that holds for every row whose value may be in another row."""
    singles: int = 0
    """How many other values there are."""


def find_repeats(database: duckdb.DuckDBPyConnection, table: Table, column: Column) -> Repeats:
    """Rules out no value of a column that is short, or that has many repeats."""
    name = quote(column.name)
    is_flat = column.is_integer or column.type.startswith(("VARCHAR", "UUID", "DOUBLE", "DECIMAL", "TIMESTAMP"))
    if table.rows < _MIN_ROWS or not is_flat or "[" in column.type:
        return Repeats()
    hashes = f"SELECT hash({name}) AS h FROM {quote(table.source, table.name)} WHERE {name} IS NOT NULL"
    singles, _ = _sift(database, f"{hashes} LIMIT {_FIRST_ROWS}", _FIRST_ROWS)
    if singles < _MIN_DISTINCT_SHARE * _FIRST_ROWS:
        return Repeats()
    passes = -(-table.rows // _HASHES_AT_ONCE)
    singles, shared = 0, []
    for number in range(passes):
        found, repeated = _sift(database, f"FROM ({hashes}) WHERE h % {passes} = {number}", table.rows)
        singles += found
        shared.append(repeated)
        if len(repeated) * passes > _MAX_REPEATED_SHARE * table.rows:
            return Repeats()
    if not len(repeated := np.concatenate(shared)):
        return Repeats("false", singles)
    view = f"repeated hashes {table.columns.index(column)}"
    database.register(view, pa.table({"h": repeated}))
    return Repeats(f"hash({name}) IN (FROM temp.main.{quote(view)})", singles)


def _sift(database: duckdb.DuckDBPyConnection, query: str, most: int) -> tuple[int, NDArray[np.uint64]]:
    """How many of the query's hashes occur once, and the others. Only the memory that is filled is taken."""
    hashes, count = np.empty(most, np.uint64), 0
    for batch in database.sql(query).to_arrow_reader(_FIRST_ROWS):
        hashes[count : count + len(batch)] = batch[0].to_numpy()
        count += len(batch)
    (hashes := hashes[:count]).sort()
    later = hashes[1:][hashes[1:] == hashes[:-1]]
    repeated = later[np.diff(later, prepend=~later[:1]) != 0]
    return count - len(later) - len(repeated), repeated
