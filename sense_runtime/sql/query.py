"""The query model, which English questions and the `metrics` tool both become.

A query says what is wanted, and names columns of any tables. The compiler works out the joins, and aggregates each
measure at the grain of its own table, so that no row counts twice.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from typing import Literal, TypeVar

Kind = Literal["number", "date", "timestamp", "text", "boolean", "other"]
Value = str | int | Decimal | date | bool
PERIODS = ("day", "week", "month", "quarter", "year")
ADDITIVE = ("sum", "count", "count_if")
"""The aggregates that add up over groups, and are zero for no rows."""


@dataclass(frozen=True, slots=True)
class Field:
    """A column. Get one from `Schema`, which fills in what is known of it."""

    table: str
    """A `Table.id`, or the id of a role of that table."""
    column: str
    kind: Kind = field(compare=False)
    nullable: bool = field(default=True, compare=False)
    unique: bool = field(default=False, compare=False)
    key: bool = field(default=False, compare=False)
    """It identifies something, so even as a number it is no amount."""
    year: bool = field(default=False, compare=False)
    """It holds years as numbers."""


@dataclass(frozen=True, slots=True)
class Time:
    """Stands for the `time` of whichever aggregate is being computed."""


@dataclass(frozen=True, slots=True)
class Call:
    """A function or an operator. The template is trusted SQL with a `{}` for each argument, and never a caller's."""

    template: str
    arguments: tuple["Expr", ...]
    kind: Kind = "number"
    is_operator: bool = False
    """It needs brackets inside another expression."""


@dataclass(frozen=True, slots=True)
class Period:
    """The first day of the day, week, month or quarter that holds a time, or its year as a number."""

    time: "Expr"
    unit: str


@dataclass(frozen=True, slots=True)
class Aggregate:
    function: str
    table: str
    """Its grain: each row of this table counts once in a group."""
    argument: "Expr | None" = None
    """None counts the rows."""
    distinct: bool = False
    where: tuple["Expr", ...] = ()
    """Conditions that hold for this aggregate alone."""
    time: "Expr | None" = None
    parameters: tuple["Expr", ...] = ()
    """Any arguments after the first."""


@dataclass(frozen=True, slots=True)
class Window:
    """An aggregate function of all the groups up to this one in time, among those that share the other dimensions."""

    function: str
    argument: "Expr"


@dataclass(frozen=True, slots=True)
class Test:
    term: "Expr"
    operator: str
    """`in`, `between`, `like`, `null`, or a comparison such as `>=`."""
    operands: tuple["Expr", ...] = ()
    negated: bool = False
    """A negated `in` or `like` holds for a null too, as it does in English."""


@dataclass(frozen=True, slots=True)
class Related:
    """Holds for a row that keys lead from to some row of `table`."""

    table: str


@dataclass(frozen=True, slots=True)
class Join:
    """A foreign key, followed in either direction."""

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


@dataclass(frozen=True, slots=True)
class Exists:
    """Holds for a row of `table` that has related rows which meet all of the conditions or, if negated, has none."""

    table: str
    where: tuple["Expr", ...]
    negated: bool = False
    joins: tuple[Join, ...] = ()


@dataclass(frozen=True, slots=True)
class Output:
    expression: "Expr"
    name: str = ""


@dataclass(frozen=True, slots=True)
class Order:
    expression: "Expr"
    descending: bool = False


@dataclass(frozen=True, slots=True)
class Query:
    """It lists the rows of `table` unless it holds an aggregate. One that gives one column is an expression too."""

    select: tuple[Output, ...]
    """Empty for every column of `table`."""
    table: str = ""
    """With aggregates, every row of this table makes a group, even one that has nothing to aggregate."""
    where: tuple["Expr", ...] = ()
    group: tuple["Expr", ...] = ()
    having: tuple["Expr", ...] = ()
    order: tuple[Order, ...] = ()
    limit: int | None = None
    within: tuple["Expr", ...] = ()
    """The order and the limit apply to the rows that share these values, and rows that tie are all kept."""
    distinct: bool = False
    joins: tuple[Join, ...] = ()
    """The keys to follow where there is a choice."""
    keeps_unmatched: bool = False
    """A row whose key is null or leads nowhere is kept, so that the groups add up to the total."""
    keeps_childless: bool = False
    """So is a row that has no related rows in a table where it could have several."""


Expr = Value | Field | Time | Call | Period | Aggregate | Window | Test | Related | Exists | Query
TIME = Time()
T = TypeVar("T")


def operands(expression: Expr) -> tuple[Expr, ...]:
    """The parts that are evaluated on the same rows, which those of an aggregate or a subquery are not."""
    match expression:
        case Call():
            return expression.arguments
        case Test():
            return (expression.term, *expression.operands)
        case Period():
            return (expression.time,)
        case Window():
            return (expression.argument,)
    return ()


def find(kind: type[T], *expressions: Expr) -> Iterator[T]:
    """The outermost parts of this type."""
    for expression in expressions:
        if isinstance(expression, kind):
            yield expression
        elif parts := operands(expression):
            yield from find(kind, *parts)


def rewrite(expression: Expr, kind: type[T], change: Callable[[T], Expr]) -> Expr:
    """Changes each part that `find` would give."""
    if isinstance(expression, kind):
        return change(expression)
    parts = tuple(rewrite(part, kind, change) for part in operands(expression))
    match expression:
        case Call():
            return Call(expression.template, parts, expression.kind, expression.is_operator)
        case Test():
            return Test(parts[0], expression.operator, parts[1:], expression.negated)
        case Period():
            return Period(parts[0], expression.unit)
        case Window():
            return Window(expression.function, parts[0])
    return expression


def tables_of(*expressions: Expr) -> list[str]:
    """The tables whose rows the expressions read, in order. An aggregate gives its own table alone."""
    found: dict[str, None] = {}
    for expression in expressions:
        if isinstance(expression, Field | Aggregate | Related | Exists):
            found[expression.table] = None
        elif parts := operands(expression):
            found |= dict.fromkeys(tables_of(*parts))
    return list(found)


def shown_by(query: Query) -> list[Expr]:
    """What it selects, and what it sorts by."""
    return [*(one.expression for one in query.select), *(one.expression for one in query.order)]


def aggregates_of(query: Query) -> list[Aggregate]:
    return list(dict.fromkeys(find(Aggregate, *shown_by(query), *query.having)))


def is_aggregated(expression: Expr) -> bool:
    return any(True for _ in find(Aggregate, expression))


def kind_of(expression: Expr) -> Kind:
    match expression:
        case Field() | Call():
            return expression.kind
        case Period():
            return "number" if expression.unit == "year" else "date"
        case Time():
            return "timestamp"
        case Test() | Related() | Exists():
            return "boolean"
        case Aggregate(function="min" | "max", argument=argument) if argument is not None:
            return kind_of(argument)
    return "number"


def operation(operator: str, *arguments: Expr) -> Expr:
    """The arguments with `+`, `-`, `*`, `/`, `AND` or `OR` between them. Division by zero gives null."""
    if len(arguments) == 1:
        return arguments[0]
    if operator == "/" and not isinstance(arguments[1], int | Decimal):
        arguments = (arguments[0], Call("nullif({}, 0)", arguments[1:]))
    if operator in ("*", "+") and isinstance(first := arguments[0], Call) and first.template == f"{{}} {operator} {{}}":
        arguments = (*first.arguments, *arguments[1:])
    kind: Kind = "boolean" if operator in ("AND", "OR") else "number"
    return Call(f" {operator} ".join(["{}"] * len(arguments)), arguments, kind, is_operator=True)


def operator_of(call: Call) -> str:
    """The operator between its arguments, if `operation` made it."""
    first, *rest = call.template.split(" ")
    return rest[0] if first == "{}" and rest and rest == [rest[0], "{}"] * (len(call.arguments) - 1) else ""


def filtered(measure: Expr, *conditions: Expr) -> Expr:
    """The measure over only the rows that meet the conditions."""
    return rewrite(measure, Aggregate, lambda one: replace(one, where=(*one.where, *conditions)))
