"""The queries that the planner can write. A table appears once in each, so its name identifies it."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal

Kind = Literal["number", "date", "timestamp", "text", "boolean", "other"]
Value = str | int | Decimal | date | bool
YEARS = range(1000, 2200)


@dataclass(frozen=True)
class Field:
    table: str
    """A `Table.id`."""
    column: str
    kind: Kind
    key: bool = False
    """It identifies something, so even as a number it is no amount."""
    unique: bool = False
    year: bool = False
    """It holds years. For a date or a timestamp, the field is the year of it."""
    period: str = ""
    """The field is the `quarter`, `month` or `day` of a date."""
    unit: str = ""
    """The unit that the column's name states."""
    cast: bool = False
    """The column is text, and the field is the number that it spells."""

    @property
    def is_date(self) -> bool:
        return self.kind in ("date", "timestamp") and not self.year and not self.period

    @property
    def is_time(self) -> bool:
        return self.year or self.is_date

    @property
    def is_amount(self) -> bool:
        return self.kind == "number" and not self.key and not self.year


@dataclass(frozen=True)
class Aggregate:
    function: str
    field: Field | None = None
    distinct: bool = False
    rows: str = ""
    """For a count with no field, the table whose rows it counts, once that is known."""

    @property
    def table(self) -> str:
        return self.field.table if self.field else self.rows


Term = Field | Aggregate
COUNT = Aggregate("count")


@dataclass(frozen=True)
class Test:
    term: Term
    operator: str
    """`in`, `between`, `like`, `null`, or a comparison such as `>=`."""
    values: tuple[Value, ...] = ()
    negated: bool = False
    against: "Field | Query | None" = None
    """In place of values: another column of the row, or a query that gives one value."""


@dataclass(frozen=True)
class Condition:
    """Holds when any of its tests does."""

    tests: tuple[Test, ...]

    @property
    def on_groups(self) -> bool:
        return isinstance(self.tests[0].term, Aggregate)

    @property
    def tables(self) -> set[str]:
        return {test.term.table for test in self.tests} - {""}


@dataclass(frozen=True)
class Order:
    term: Term
    descending: bool


@dataclass(frozen=True)
class Join:
    """A step along a key, in either direction."""

    near: tuple[Field, ...]
    far: tuple[Field, ...]
    to_parent: bool
    """The near columns refer to the far ones."""
    fans_out: bool
    """A near row can meet several far rows."""
    fans_in: bool

    @property
    def source(self) -> str:
        return self.near[0].table

    @property
    def table(self) -> str:
        return self.far[0].table

    @property
    def key(self) -> tuple[Field, ...]:
        """The columns that refer, which tell one key from another."""
        return self.near if self.to_parent else self.far

    def reversed(self) -> "Join":
        return Join(self.far, self.near, not self.to_parent, self.fans_in, self.fans_out)


@dataclass(frozen=True)
class Exists:
    """Related rows that must be there, or must not. However many there are, the outer row counts once."""

    joins: tuple[Join, ...]
    """The first leads from the outer query."""
    conditions: tuple[Condition, ...] = ()
    negated: bool = False


@dataclass(frozen=True)
class Query:
    table: str
    select: tuple[Term, ...]
    """Empty for every column of `table`."""
    conditions: tuple[Condition, ...] = ()
    group: tuple[Field, ...] = ()
    order: tuple[Order, ...] = ()
    limit: int | None = None
    distinct: bool = False
    joins: tuple[Join, ...] = ()
    related: tuple[Exists, ...] = ()
    keeps_unmatched: bool = False
    """The joins are outer ones, so that a count can be zero."""
    intersect: "Query | None" = None
    counted: bool = False
    """The answer is the number of rows that the rest gives."""
    within: tuple[Field, ...] = ()
    """The order and the limit apply to the rows that share these values, and rows that tie are all kept."""

    @property
    def tables(self) -> list[str]:
        joins = [*self.joins, *(join for exists in self.related for join in exists.joins)]
        return list(dict.fromkeys([self.table, *(join.table for join in joins)]))
