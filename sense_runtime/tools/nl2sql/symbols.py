"""What a span of the question can mean: the types of the grammar."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from sense_runtime.tools.nl2sql.query import YEARS, Aggregate, Condition, Field, Term


@dataclass(frozen=True)
class Link:
    """The tokens from `start` up to `end` have this meaning, at this cost."""

    start: int
    end: int
    meaning: Any
    cost: float = 0.0


@dataclass(frozen=True)
class Cue:
    """An operator phrase. A rule asks for one by its role."""

    role: str
    value: str = ""
    field: Field | None = None
    """The column that the phrase implies."""


@dataclass(frozen=True)
class Subject:
    """The table's own rows."""


@dataclass(frozen=True)
class Mention:
    field: Field
    stand_in: bool = False
    """The field is a key, and the words name the row that it refers to."""
    needs_join: bool = False
    """That row has a name, which is what should be shown."""
    tally: bool = False
    """The field counts things, so "how many" asks for its value and not for a count of it."""
    computed: bool = False
    """The name opens like an aggregate, as `total_paid` does."""


@dataclass(frozen=True)
class Stored:
    """Values that the field holds, as it spells them."""

    field: Field
    values: tuple[str, ...]
    contested: bool = False
    """The same words name a row that this table refers to, so they may be meant for a join."""


@dataclass(frozen=True)
class Quoted:
    text: str


@dataclass(frozen=True)
class Constant:
    """A number, or the days from `low` to `high`."""

    low: int | Decimal | date
    high: int | Decimal | date
    is_year: bool = False
    """The question calls it one."""

    @property
    def may_be_year(self) -> bool:
        return isinstance(self.low, int) and self.low in YEARS


@dataclass(frozen=True)
class Bound:
    """A test that still lacks its column, such as "over 5"."""

    operator: str
    constants: tuple[Constant, ...]
    field: Field | None = None
    negated: bool = False
    bare: bool = False
    """No word says that it is a test."""
    of_time: bool = False


@dataclass(frozen=True)
class Functions:
    """Aggregates that still lack their column, such as "lowest and highest"."""

    names: tuple[str, ...]
    field: Field | None = None


@dataclass(frozen=True)
class Filter:
    conditions: tuple[Condition, ...]
    names_rows: bool = False
    """It holds the name of the table, as "order 7" does."""


@dataclass(frozen=True)
class Measure:
    aggregates: tuple[Aggregate, ...]
    bare: bool = False
    """A count that does not say what it counts."""


@dataclass(frozen=True)
class Grouping:
    fields: tuple[Field, ...]
    """Empty for each of the table's own rows."""
    needs_join: bool = False


@dataclass(frozen=True)
class Ranking:
    """A superlative: only the first rows in this order."""

    term: Term
    descending: bool


@dataclass(frozen=True)
class Sorting:
    keys: tuple[tuple[Term | None, bool | None], ...]
    """Each term and whether it descends, or None where the question does not say."""
    alphabetical: bool = False
    weak: bool = False
    """Only "by" marks it, which alone does not ask for an order."""


@dataclass(frozen=True)
class Take:
    count: int
    descending: bool | None = None
    """Set by "top" and "bottom"."""
