"""The queries that the planner can write. Every field names its table, which leaves room for joins."""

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

    @property
    def is_date(self) -> bool:
        return self.kind in ("date", "timestamp") and not self.year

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


Term = Field | Aggregate
COUNT = Aggregate("count")


@dataclass(frozen=True)
class Test:
    term: Term
    operator: str
    """`in`, `between`, `like`, `null`, or a comparison such as `>=`."""
    values: tuple[Value, ...] = ()
    negated: bool = False


@dataclass(frozen=True)
class Condition:
    """Holds when any of its tests does."""

    tests: tuple[Test, ...]

    @property
    def on_groups(self) -> bool:
        return isinstance(self.tests[0].term, Aggregate)


@dataclass(frozen=True)
class Order:
    term: Term
    descending: bool


@dataclass(frozen=True)
class Query:
    table: str
    select: tuple[Term, ...]
    """Empty for every column."""
    conditions: tuple[Condition, ...] = ()
    group: tuple[Field, ...] = ()
    order: tuple[Order, ...] = ()
    limit: int | None = None
    distinct: bool = False
