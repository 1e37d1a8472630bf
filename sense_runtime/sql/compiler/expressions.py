"""Writes expressions as SQL, with only the brackets and qualifiers that they need."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime

from sense_runtime.errors import SenseError
from sense_runtime.sql.compiler.quoting import name_sql, table_sql, value_sql
from sense_runtime.sql.query import (
    Aggregate,
    Call,
    Exists,
    Expr,
    Field,
    Join,
    Period,
    Query,
    Related,
    Test,
    Time,
    Window,
    find,
    kind_of,
    operator_of,
)
from sense_runtime.sql.schema import Schema

# Operator precedence, from the loosest. An expression is bracketed where its place needs a higher one than it has.
ANY, OR, AND, COMPARISON, SUM, PRODUCT, ATOM = range(7)
_PRECEDENCE = {"OR": OR, "AND": AND, "+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT}
_HAS_OR = re.compile(r"\bOR\b", re.IGNORECASE)


@dataclass(frozen=True)
class Scope:
    """What names mean in one SELECT."""

    tables: tuple[str, ...] = ()
    optional: frozenset[str] = frozenset()
    """The tables that are outer-joined, so that any of their columns may be null."""
    short: frozenset[str] = frozenset()
    """The names, in lower case, that mean one column of `tables` without a qualifier."""
    bindings: Mapping[Expr, str] = field(default_factory=dict)
    """SQL that needs no brackets, for expressions that are already computed."""
    frame: str = ""
    """That of every window."""

    def binding(self, bindings: Mapping[Expr, str]) -> "Scope":
        return replace(self, bindings={**self.bindings, **bindings})


class ExpressionWriter(ABC):
    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.tables: dict[str, None] = {}
        """Those that were written so far."""
        self.joins: dict[Join, None] = {}

    @abstractmethod
    def select(self, query: Query) -> str: ...

    @abstractmethod
    def exists(self, exists: Exists, scope: Scope) -> str: ...

    def scope(self, tables: Iterable[str], optional: Iterable[str], aliases: Collection[str] = ()) -> Scope:
        """A column keeps its qualifier if its name is also one of the `aliases`, which ORDER BY would prefer."""
        tables = tuple(tables)
        uses = Counter(name.lower() for table in tables for name in self.schema.fields[table])
        short = frozenset(name for name, count in uses.items() if count == 1 and name not in aliases)
        return Scope(tables, frozenset(optional), short)

    def table(self, table: str) -> str:
        """The table's SQL for a FROM clause. The table is also recorded as read."""
        self.tables[table] = None
        name = table_sql(self.schema.catalog, self.schema.tables[table])
        return f"{name} AS {self.qualifier(table)}" if table in self.schema.roles else name

    def qualifier(self, table: str) -> str:
        if alias := self.schema.aliases.get(table):
            return name_sql(alias)
        return table_sql(self.schema.catalog, self.schema.tables[table])

    def write(self, expression: Expr, scope: Scope, precedence: int = ANY) -> str:
        if scope.bindings and (bound := scope.bindings.get(expression)):
            return bound
        sql = self._unbracketed(expression, scope)
        return f"({sql})" if _precedence(expression) < precedence else sql

    def conjunction(self, conditions: Iterable[Expr], scope: Scope) -> list[str]:
        """The conditions, ready to stand between ANDs."""
        return [self.write(one, scope, AND) for one in conditions if not isinstance(one, Related)]

    def aggregate(self, aggregate: Aggregate, where: Iterable[Expr], scope: Scope) -> str:
        argument = "*" if aggregate.argument is None else self.write(aggregate.argument, scope)
        argument += "".join(f", {self.write(one, scope)}" for one in aggregate.parameters)
        sql = f"{aggregate.function.upper()}({'DISTINCT ' if aggregate.distinct else ''}{argument})"
        conditions = self.conjunction(where, scope)
        return f"{sql} FILTER ({' AND '.join(conditions)})" if conditions else sql

    def _unbracketed(self, expression: Expr, scope: Scope) -> str:
        match expression:
            case Field(table=table, column=column):
                is_short = table in scope.tables and column.lower() in scope.short
                return name_sql(column) if is_short else f"{self.qualifier(table)}.{name_sql(column)}"
            case Call():
                return self._call(expression, scope)
            case Period():
                return self._period(expression, scope)
            case Aggregate():
                return self.aggregate(expression, expression.where, scope)
            case Window():
                return f"{expression.function}({self.write(expression.argument, scope)}) OVER ({scope.frame})"
            case Test():
                return self._test(expression, scope)
            case Exists():
                return self.exists(expression, scope)
            case Query():
                return f"({self.select(expression)})"
            case Time() | Related():
                raise SenseError("A time needs a measure, and a related table can only be a whole condition.")
        return value_sql(expression)

    def _call(self, call: Call, scope: Scope) -> str:
        first = rest = ATOM if call.is_operator else ANY
        if own := _PRECEDENCE.get(operator_of(call)):
            first, rest = (COMPARISON, COMPARISON) if own == OR else (own, own + 1)
        return call.template.format(
            *(self.write(one, scope, rest if at else first) for at, one in enumerate(call.arguments))
        )

    def _period(self, period: Period, scope: Scope) -> str:
        if kind_of(period.time) == "number":
            return self.write(period.time, scope, ATOM)
        time = self.write(period.time, scope)
        return f"year({time})" if period.unit == "year" else f"date_trunc('{period.unit}', {time})::DATE"

    def _test(self, test: Test, scope: Scope) -> str:
        days = [one for one in test.operands if isinstance(one, date) and not isinstance(one, datetime)]
        is_by_day = bool(days) and kind_of(test.term) == "timestamp"  # A day in a question is the whole day.
        term = self.write(test.term, scope, ATOM) + "::DATE" if is_by_day else self.write(test.term, scope, SUM)
        values = [self.write(one, scope, SUM) for one in test.operands]
        if days and kind_of(test.term) == "number":
            values = [str(day.year) for day in days]
        negation = "NOT " if test.negated else ""
        if test.operator == "null":
            return f"{term} IS {negation}NULL"
        if test.operator == "between":
            return f"{term} {negation}BETWEEN {values[0]} AND {values[1]}"
        if test.operator not in ("in", "like"):
            return f"{negation}{term} {test.operator} {values[0]}"
        nullable = may_be_null(test.term, scope)
        if test.operator == "like":
            sql = f"{term} {negation}ILIKE {values[0]}" + (" ESCAPE '\\'" if "\\" in values[0] else "")
        elif isinstance(test.operands[0], Query):
            return f"({term} IN {values[0]}) IS NOT TRUE" if test.negated else f"{term} IN {values[0]}"
        elif len(values) > 1:
            sql = f"{term} {negation}IN ({', '.join(values)})"
        else:
            return f"{term} {'=' if not test.negated else 'IS DISTINCT FROM' if nullable else '<>'} {values[0]}"
        return f"({sql} OR {term} IS NULL)" if test.negated and nullable else sql


def may_be_null(expression: Expr, scope: Scope) -> bool:
    """Whether any column of the expression is nullable, or comes from an outer join."""
    return any(one.nullable or one.table in scope.optional for one in find(Field, expression))


def _precedence(expression: Expr) -> int:
    match expression:
        case Call(is_operator=True):
            is_conjunct = expression.kind == "boolean" and not _HAS_OR.search(expression.template)
            return _PRECEDENCE.get(operator_of(expression), AND if is_conjunct else ANY)
        case Test():
            return COMPARISON
        case Exists():
            return AND
    return ATOM
