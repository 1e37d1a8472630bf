"""Writes expressions as SQL."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import date, datetime

from sense_runtime.errors import SenseError
from sense_runtime.sql.compiler.quoting import name_sql, table_sql, value_sql
from sense_runtime.sql.query import (
    Aggregate,
    Call,
    Exists,
    Expr,
    Field,
    Period,
    Query,
    Related,
    Test,
    Time,
    Window,
    find,
    kind_of,
)
from sense_runtime.sql.schema import Schema

Bindings = Mapping[Expr, str]
"""The SQL for expressions that an inner query has already computed."""
OVER = Window("", 0)
"""Its binding is the frame of every window."""


class ExpressionWriter(ABC):
    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.tables: dict[str, None] = {}
        """Those that were written so far."""
        self.aliases: set[str] = set()
        self._unqualified: set[str] = set()
        self._optional: set[str] = set()

    @abstractmethod
    def select(self, query: Query) -> str: ...

    @abstractmethod
    def exists(self, exists: Exists) -> str: ...

    def shorten_names(self) -> None:
        """From now on, leave the table out where a column's name means one thing in all that was written."""
        uses = Counter(name.lower() for table in self.tables for name in self.schema.fields[table])
        uses.update(self.schema.tables[table].name.lower() for table in self.tables if table in self.schema.roles)
        self._unqualified = {name for name, count in uses.items() if count == 1} - self.aliases

    def table(self, table: str) -> str:
        """As a FROM clause has it."""
        self.tables[table] = None
        name = table_sql(self.schema.catalog, self.schema.tables[table])
        return f"{name} AS {self.qualifier(table)}" if table in self.schema.roles else name

    def qualifier(self, table: str) -> str:
        stored = self.schema.tables[table]
        if key := self.schema.roles.get(table):
            return name_sql(f"{self.schema.tables[key.source].name}_{key.near[0].column}")
        return table_sql(self.schema.catalog, stored)

    def may_be_absent(self, table: str) -> None:
        """The table is outer-joined, so any of its columns may be null."""
        self._optional.add(table)

    def write(self, expression: Expr, bindings: Bindings | None = None) -> str:
        if bindings and not isinstance(expression, int | str) and (bound := bindings.get(expression)):
            return bound
        match expression:
            case Field(table=table, column=column):
                owner = "" if column.lower() in self._unqualified else f"{self.qualifier(table)}."
                return owner + name_sql(column)
            case Call():
                write = self.operand if expression.is_operator else self.write
                return expression.template.format(*(write(one, bindings) for one in expression.arguments))
            case Period():
                return self._period(expression, bindings)
            case Aggregate():
                return self.aggregate(expression, expression.where, bindings)
            case Window():
                frame = (bindings or {})[OVER]
                return f"{expression.function}({self.write(expression.argument, bindings)}) OVER ({frame})"
            case Test():
                return self._test(expression, bindings)
            case Exists():
                return self.exists(expression)
            case Query():
                return f"({self.select(expression)})"
            case Time() | Related():
                raise SenseError("A time needs a measure, and a related table can only be a whole condition.")
        return value_sql(expression)

    def operand(self, expression: Expr, bindings: Bindings | None = None) -> str:
        sql = self.write(expression, bindings)
        is_compound = isinstance(expression, Test | Exists) or (isinstance(expression, Call) and expression.is_operator)
        return f"({sql})" if is_compound and not (bindings and expression in bindings) else sql

    def conjunction(self, conditions: Iterable[Expr], bindings: Bindings | None = None) -> list[str]:
        """The conditions, ready to stand between ANDs."""
        return [(self.operand if isinstance(one, Call) else self.write)(one, bindings) for one in conditions]

    def aggregate(self, aggregate: Aggregate, where: Iterable[Expr], bindings: Bindings | None = None) -> str:
        argument = "*" if aggregate.argument is None else self.write(aggregate.argument, bindings)
        argument += "".join(f", {self.write(one, bindings)}" for one in aggregate.parameters)
        sql = f"{aggregate.function.upper()}({'DISTINCT ' * aggregate.distinct}{argument})"
        conditions = self.conjunction(where, bindings)
        return f"{sql} FILTER ({' AND '.join(conditions)})" if conditions else sql

    def _period(self, period: Period, bindings: Bindings | None) -> str:
        time = self.write(period.time, bindings)
        if kind_of(period.time) == "number":
            return time
        return f"year({time})" if period.unit == "year" else f"date_trunc('{period.unit}', {time})::DATE"

    def _test(self, test: Test, bindings: Bindings | None) -> str:
        term, values = self.operand(test.term, bindings), [self.operand(one, bindings) for one in test.operands]
        days = [one for one in test.operands if isinstance(one, date) and not isinstance(one, datetime)]
        if days and kind_of(test.term) == "timestamp":
            term += "::DATE"  # A day in a question is the whole day.
        elif days and kind_of(test.term) == "number":
            values = [str(day.year) for day in days]
        negation = "NOT " * test.negated
        if test.operator == "null":
            return f"{term} IS {negation}NULL"
        if test.operator == "between":
            return f"{term} {negation}BETWEEN {values[0]} AND {values[1]}"
        if test.operator not in ("in", "like"):
            return f"{negation}{term} {test.operator} {values[0]}"
        nullable = any(one.nullable or one.table in self._optional for one in find(Field, test.term))
        if test.operator == "like":
            sql = f"{term} {negation}ILIKE {values[0]}" + " ESCAPE '\\'" * ("\\" in values[0])
        elif isinstance(test.operands[0], Query):
            return f"({term} IN {values[0]}) IS NOT TRUE" if test.negated else f"{term} IN {values[0]}"
        elif len(values) > 1:
            sql = f"{term} {negation}IN ({', '.join(values)})"
        else:
            return f"{term} {'=' if not test.negated else 'IS DISTINCT FROM' if nullable else '<>'} {values[0]}"
        return f"({sql} OR {term} IS NULL)" if test.negated and nullable else sql
