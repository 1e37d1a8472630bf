"""What a span of the question can mean: the types of the grammar."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from sense_runtime.sql.english.query import YEARS, Aggregate, Condition, Field, Term


@dataclass(frozen=True)
class Link:
    """The tokens from `start` up to `end` have this meaning, at this cost."""

    start: int
    end: int
    meaning: Any
    cost: float = 0.0
    riders: tuple[Condition, ...] = ()
    """Conditions from adjectives inside the span, as in "the most red products"."""


@dataclass(frozen=True)
class Qualified:
    """What a rule yields to give its link riders."""

    meaning: Any
    riders: tuple[Condition, ...]


@dataclass(frozen=True)
class Cue:
    """An operator phrase. A rule asks for one by its role."""

    role: str
    value: str = ""
    field: Field | None = None
    """The column that the phrase implies."""


@dataclass(frozen=True)
class Subject:
    """A table's rows."""

    table: str
    via: Field | None = None
    """The key whose name stands for them, as "manager" does for an employee."""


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
    plural: bool = False
    """The question puts a category in the plural, so it may speak of the rows: "ferns"."""


@dataclass(frozen=True)
class Quoted:
    texts: tuple[str, ...]
    """Any one of them will do."""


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
    unit: str = ""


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
    subject: Subject | None = None
    """In place of fields: each of a table's rows."""


@dataclass(frozen=True)
class Ranking:
    """A superlative: only the first rows in this order."""

    term: Term
    descending: bool
    adds_up: bool = False
    """As "the most" does, where a row has several of the amounts."""
    count: int | None = None
    trailing: bool = False
    """The column comes first, as in "whose price is the highest"."""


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


def places(links: Iterable[Link]) -> set[int]:
    return {place for link in links for place in range(link.start, link.end)}


def terms_of(meaning: object) -> list[Term]:
    match meaning:
        case Mention(field=field) | Stored(field=field) | Cue(field=Field() as field):
            return [field]
        case Filter(conditions=conditions):
            return [test.term for condition in conditions for test in condition.tests]
        case Measure(aggregates=terms) | Grouping(fields=terms):
            return list(terms)
        case Ranking(term=term):
            return [term]
        case Sorting(keys=keys):
            return [term for term, _ in keys if term]
    return []


def subject_of(meaning: object) -> Subject | None:
    return meaning if isinstance(meaning, Subject) else meaning.subject if isinstance(meaning, Grouping) else None


def tables_of(link: Link) -> list[str]:
    """The tables that a reading with this link has to join."""
    tables = [term.table for term in terms_of(link.meaning) if term.table]
    if subject := subject_of(link.meaning):
        tables += [subject.via.table, subject.table] if subject.via else [subject.table]
    return [*tables, *(test.term.table for rider in link.riders for test in rider.tests)]
