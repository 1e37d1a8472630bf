"""Samples a table in two builds, and matches its rows by primary key. A small table is taken whole."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from sense_runtime.artifacts.catalog import MAX_VALUE_CHARS, Column, Table, quote

Kind = Literal["number", "time", "category"]

_SAMPLE_ROWS = 20_000
_SAMPLE_CELLS = 2_000_000
_MAX_CATEGORIES = 100


@dataclass(frozen=True)
class Values:
    """A column's sampled values in both builds, without nulls. Numbers are doubles, and times are seconds."""

    kind: Kind
    before: pa.ChunkedArray
    after: pa.ChunkedArray


def attach(database: duckdb.DuckDBPyConnection, before: Path, after: Path) -> None:
    for name, file in (("_before", before), ("_after", after)):
        literal = str(file).replace("'", "''")
        database.execute(f"ATTACH '{literal}' AS {name} (READ_ONLY, TYPE duckdb)")


class Samples:
    def __init__(self, database: duckdb.DuckDBPyConnection, old: Table, new: Table) -> None:
        self.database, self.old, self.new = database, old, new
        self.old_name, self.new_name = quote("_before", old.source, old.name), quote("_after", new.source, new.name)
        earlier = {column.name.lower(): column for column in old.columns}
        self._shared = [(earlier[one.name.lower()], one) for one in new.columns if one.name.lower() in earlier]
        self._at = {one.name: at for at, (_, one) in enumerate(self._shared)}
        self._size = min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(new.columns))

    @property
    def matched_rows(self) -> int:
        return len(self._matched) if self._matched else 0

    def changed_rows(self, column: Column) -> int:
        return int(pc.sum(self._matched[f"changed{self._at[column.name]}"]).as_py()) if self._matched else 0

    def matched_ratios(self, column: Column) -> pa.ChunkedArray:
        """A number's new value over its old one, for each matched row in which neither is null or zero."""
        name = f"ratio{self._at[column.name]}"
        return self._matched[name].drop_null() if self._matched else pa.chunked_array([], pa.float64())

    def values(self, old: Column, new: Column) -> Values | None:
        """None for a column that has no distribution to compare: a key, free text, or one of another kind now."""
        kind = _shared_kind(old, new)
        if kind is None or (_is_key(self.old, old) and _is_key(self.new, new)):
            return None
        before, after = (sample[f"value{self._at[new.name]}"].drop_null() for sample in self._sampled)
        return Values(kind, before, after) if len(before) and len(after) else None

    @cached_property
    def _sampled(self) -> list[pa.Table]:
        selected = ", ".join(
            f"{_as_value(quote(new.name), kind)} AS value{at}"
            for at, (old, new) in enumerate(self._shared)
            if (kind := _shared_kind(old, new))
        )
        sides = ((self.old, self.old_name), (self.new, self.new_name))
        return [self.database.sql(f"SELECT {selected} FROM {self._sample(*side)}").to_arrow_table() for side in sides]

    @cached_property
    def _matched(self) -> pa.Table | None:
        key = [name.lower() for name in self.new.primary_key]
        if not key or key != [name.lower() for name in self.old.primary_key]:
            return None
        same = " AND ".join(
            f"{a} = {b}" for old, new in self._shared if new.name.lower() in key for a, b in [_sides(old, new)]
        )
        selected = []
        for at, (old, new) in enumerate(self._shared):
            a, b = _sides(old, new)
            selected.append(f"{a} IS DISTINCT FROM {b} AS changed{at}")
            if _shared_kind(old, new) == "number":
                was, now = _as_value(a, "number"), _as_value(b, "number")
                selected.append(f"abs(nullif({now}, 0) / nullif({was}, 0)) AS ratio{at}")
        joined = f"{self._sample(self.old, self.old_name)} a JOIN {self.new_name} b ON {same}"
        return self.database.sql(f"SELECT {', '.join(selected)} FROM {joined}").to_arrow_table()

    def _sample(self, table: Table, name: str) -> str:
        """Rows are picked by a hash of their position, so that the same builds always compare alike."""
        return f"(FROM {name} WHERE hash(rowid) % {table.rows} < {self._size})" if table.rows > self._size else name


def _kind(column: Column) -> Kind | None:
    if column.is_text or column.type == "BOOLEAN":
        return "category" if column.distinct <= _MAX_CATEGORIES else None
    if column.minimum is None:
        return None
    if column.type.startswith(("DATE", "TIME")):
        return "time" if column.type.startswith(("DATE", "TIMESTAMP")) else None
    return "number"


def _shared_kind(old: Column, new: Column) -> Kind | None:
    return _kind(new) if _kind(old) == _kind(new) else None


def _as_value(column: str, kind: Kind) -> str:
    if kind == "category":
        return f"left({column}::VARCHAR, {MAX_VALUE_CHARS})"
    value = f"epoch({column})" if kind == "time" else f"{column}::DOUBLE"
    return f"CASE WHEN isfinite({value}) THEN {value} END"


def _sides(old: Column, new: Column) -> tuple[str, str]:
    """A column in the two builds, as expressions of one type."""
    cast = "" if old.type == new.type else "::DOUBLE" if _shared_kind(old, new) == "number" else "::VARCHAR"
    return f"a.{quote(old.name)}{cast}", f"b.{quote(new.name)}{cast}"


def _is_key(table: Table, column: Column) -> bool:
    """Whether it identifies rows: a declared or inferred key, or a serial number."""
    if column.name in (*table.primary_key, *(name for key in table.foreign_keys for name in key.columns)):
        return True
    if not (column.is_integer and column.minimum and column.maximum and column.distinct == table.rows):
        return False
    return int(column.maximum) - int(column.minimum) < 2 * column.distinct
