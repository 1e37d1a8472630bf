"""The catalog of a build's tables: their types, keys and comments, and a profile of each column."""

from collections.abc import Iterable
from functools import cached_property

from pydantic import BaseModel

from sense_runtime.errors import SenseError, suggest

# The index of stored values holds this many of each text column's commonest values, up to this length.
VALUES_PER_COLUMN = 50_000
MAX_VALUE_CHARS = 120


class Column(BaseModel, frozen=True):
    name: str
    type: str
    """The DuckDB type name."""
    comment: str = ""
    nulls: int = 0
    distinct: int = 0
    minimum: str | None = None
    """The bounds are set for numbers, dates and times."""
    maximum: str | None = None
    examples: tuple[str, ...] = ()
    """The commonest values of a column of short text."""

    @property
    def is_integer(self) -> bool:
        return self.type.endswith(("INT", "INTEGER"))

    @property
    def is_number(self) -> bool:
        return self.is_integer or self.type in ("FLOAT", "DOUBLE") or self.type.partition("(")[0] == "DECIMAL"

    @property
    def is_text(self) -> bool:
        return self.type == "VARCHAR" or (self.type.startswith("ENUM") and self.type.endswith(")"))


class ForeignKey(BaseModel, frozen=True):
    columns: tuple[str, ...]
    table: str
    """The `Table.id` that is referred to."""
    references: tuple[str, ...]
    inferred: bool = False


class Table(BaseModel, frozen=True):
    source: str
    name: str
    rows: int
    columns: tuple[Column, ...]
    comment: str = ""
    primary_key: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    label: tuple[str, ...] = ()
    """The columns that, joined by spaces, are what people call a row."""
    version: str = ""
    """A hash of what it was loaded from: tables with the same one have the same rows. Earlier builds have none."""

    @property
    def id(self) -> str:
        return f"{self.source}.{self.name}"


class Catalog(BaseModel, frozen=True):
    tables: tuple[Table, ...] = ()

    @cached_property
    def _by_name(self) -> dict[str, list[Table]]:
        found: dict[str, list[Table]] = {}
        for table in self.tables:
            found.setdefault(table.id.lower(), []).append(table)
            found.setdefault(table.name.lower(), []).append(table)
        return found

    def named(self, name: str) -> list[Table]:
        """The tables that `source.table` or a bare name could mean, in any letter case."""
        return self._by_name.get(name.lower(), [])

    def ids_of(self, names: Iterable[str]) -> list[str]:
        """The distinct ids of the tables that a statement names. An unknown or ambiguous name stays as it is."""
        return list(dict.fromkeys(found[0].id if len(found := self.named(name)) == 1 else name for name in names))

    def table(self, name: str) -> Table:
        found = self.named(name)
        if not found:
            raise SenseError(f"There is no table '{name}'. {suggest(name, map(self.short_name, self.tables))}")
        if len(found) > 1:
            raise SenseError(f"Several tables are called '{name}'. Use one of: {', '.join(t.id for t in found)}.")
        return found[0]

    def short_name(self, table: Table) -> str:
        """The bare name while that is unique, otherwise `source.table`."""
        return table.name if len(self.named(table.name)) == 1 else table.id


def quote(*names: str) -> str:
    """A dotted SQL identifier with every part quoted and escaped."""
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)
