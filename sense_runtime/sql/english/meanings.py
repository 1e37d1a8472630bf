"""What a span of a question can mean. Each meaning has a `tag`, by which features know it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from sense_runtime.sql.query import Aggregate, Call, Expr, Field, Test, Time, find, is_aggregated, tables_of
from sense_runtime.sql.schema import YEARS

Features = tuple[str, ...]


class Phrase(NamedTuple):
    """The tokens from `start` up to `end` have this meaning."""

    start: int
    end: int
    meaning: Any
    features: Features = ()
    conditions: tuple[Expr, ...] = ()
    """From modifiers inside the span, as in "the number of red products"."""
    notes: tuple[str, ...] = ()
    """The definitions and assumptions that the meaning rests on."""
    score: float = 0.0


@dataclass(frozen=True, slots=True)
class Operator:
    """A phrase such as "average" or "more than". The roles are the keys of `cues` in the language file."""

    role: str
    value: str = ""
    words: str = ""
    attribute: "Attribute | None" = None
    """The column that the phrase implies, as "heavier" does."""

    @property
    def tag(self) -> str:
        return self.role + "+" * bool(self.attribute)


@dataclass(frozen=True, slots=True)
class Entity:
    """The rows of a table."""

    table: str
    tag: str = "entity"
    key: Field | None = field(default=None, compare=False)
    """The column that they are called by, as employees are by `account_manager_id`. It must be joined on."""


@dataclass(frozen=True, slots=True)
class Attribute:
    """A value that each row has: a column, or something computed from columns."""

    expression: Expr
    name: str
    tag: str
    """`amount`, `time`, `year`, `period`, `key`, `label`, `text` or `flag`. Two more are amounts: a `tally` counts
    things, and a `level`, such as a price or a score, is seldom added up."""
    unit: str = ""
    distinct: bool = False
    is_plural: bool = field(default=False, compare=False)

    @property
    def is_amount(self) -> bool:
        return self.tag in ("amount", "tally", "level")

    @property
    def is_time(self) -> bool:
        return self.tag in ("time", "year")


@dataclass(frozen=True, slots=True)
class Measure:
    """One figure of many rows, or several such figures."""

    expressions: tuple[Expr, ...]
    names: tuple[str, ...]
    tag: str
    per: "Entity | Attribute | None" = None
    """What the figure is worked out for, as in "order value" and "monthly sales"."""
    is_averaged: bool = False
    """The answer is the mean of the figure over something, which may be named elsewhere in the question."""


@dataclass(frozen=True, slots=True)
class Values:
    """Values that a column holds, as it spells them."""

    field: Field
    values: tuple[str, ...]
    tag: str
    negated: bool = False


@dataclass(frozen=True, slots=True)
class Text:
    """Words to search for. Any one of the texts will do."""

    texts: tuple[str, ...]
    pattern: str = ""
    """Where a text must stand, as a template of a LIKE pattern."""
    negated: bool = False

    @property
    def tag(self) -> str:
        return "pattern" if self.pattern else "text"


@dataclass(frozen=True, slots=True)
class Constant:
    """A number, or the days from `low` to `high`."""

    low: int | Decimal | date
    high: int | Decimal | date
    unit: str = ""
    """A word of `units`, `money`, `%`, or the calendar unit that a span of days is."""

    @property
    def may_be_year(self) -> bool:
        return isinstance(self.low, int) and self.low in YEARS and self.unit in ("", "year")

    @property
    def tag(self) -> str:
        return "days" if isinstance(self.low, date) else "yearlike" if self.may_be_year else "number"


@dataclass(frozen=True, slots=True)
class Bound:
    """A test that still lacks its column, such as "over 5" or "above average"."""

    operator: str
    operands: tuple[Any, ...]
    """Constants, or one `Attribute`, `Measure`, `Operator` or `Condition` to compare with."""
    attribute: Attribute | None = None
    negated: bool = False
    is_bare: bool = False
    """No word says that it is a test."""
    is_of_time: bool = False

    @property
    def tag(self) -> str:
        return f"{'bare' if self.is_bare else 'bound'}-{self.operands[0].tag.partition('-')[0]}"


@dataclass(frozen=True, slots=True)
class Condition:
    """All of the tests hold, for rows or, where they hold aggregates, for groups."""

    tests: tuple[Expr, ...]
    tag: str


@dataclass(frozen=True, slots=True)
class Ranking:
    """A superlative: only the first rows in some order."""

    term: Attribute | Measure | None
    """None where the question names it elsewhere, or not at all."""
    descending: bool
    words: str
    limit: int | None = None
    is_implied: bool = False
    """Whether the superlative itself gives the term, as "cheapest" does. It then asks for a row, not for a figure."""

    @property
    def tag(self) -> str:
        return f"ranking-{self.term.tag if self.term else 'open'}"


def positions(phrases: Iterable[Phrase]) -> set[int]:
    return {at for phrase in phrases for at in range(phrase.start, phrase.end)}


def expressions_of(meaning: object) -> tuple[Expr, ...]:
    match meaning:
        case Attribute():
            return (meaning.expression,)
        case Measure():
            return meaning.expressions
        case Condition():
            return meaning.tests
        case Values():
            return (meaning.field,)
        case Ranking():
            return expressions_of(meaning.term)
        case Operator() | Bound():
            return expressions_of(meaning.attribute)
    return ()


def tables_in(meaning: object) -> list[str]:
    if isinstance(meaning, Entity):
        return [meaning.table]
    tables = tables_of(*expressions_of(meaning))
    return [*tables, *tables_in(meaning.per)] if isinstance(meaning, Measure) and meaning.per else tables


def single(expression: Expr, name: str, tag: str) -> Measure:
    return Measure((expression,), (name,), tag)


def condition(*tests: Expr, tag: str) -> Condition:
    """The tag gives way where the tests are on groups or on a time that is not yet chosen."""
    return Condition(tests, "having" if is_aggregated(tests[0]) else "period" if any(find(Time, *tests)) else tag)


def negation(test: Expr) -> Expr:
    if isinstance(test, Test):
        return Test(test.term, test.operator, test.operands, not test.negated)
    return Call("{} IS NOT TRUE", (test,), "boolean", is_operator=True)


def is_additive(measure: Measure) -> bool:
    return all(isinstance(one, Aggregate) and one.function in ("sum", "count") for one in measure.expressions)
