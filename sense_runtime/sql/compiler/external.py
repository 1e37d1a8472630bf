"""Metrics that another compiler owns, as dbt's do. Each becomes a subquery with one row for each group."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from sense_runtime.errors import SenseError
from sense_runtime.sql.comparisons import is_earlier, not_leap_day
from sense_runtime.sql.compiler.expressions import ATOM, ExpressionWriter, Scope
from sense_runtime.sql.compiler.quoting import name_sql
from sense_runtime.sql.query import (
    TIME,
    Aggregate,
    Call,
    Exists,
    Expr,
    Field,
    Output,
    Period,
    Query,
    Related,
    Test,
    Time,
    find,
    operands,
    rewrite,
)

_INTERVAL = re.compile(r"INTERVAL \d+ (\w+)")
# The steps in time that move each period onto one whole other period.
_WHOLE_STEPS = {
    "day": ("day", "week"),
    "week": ("week",),
    "month": ("month", "quarter", "year"),
    "quarter": ("quarter", "year"),
    "year": ("year",),
}


@dataclass(frozen=True, slots=True)
class NamedDimension(Call):
    """A dimension as the other compiler names it. Its one argument is the same value, for native metrics."""

    name: str = ""


Term = Field | Time | NamedDimension


class MetricCompiler(Protocol):
    def dimension(self, metric: str, term: Term, unit: str | None = None) -> str:
        """Its name for a term, or for that term's `unit` of time. Raises `SenseError` if the metric has none."""

    def sql(
        self,
        metric: str,
        group: tuple[str, ...],
        filters: tuple[tuple[str, ...], ...],
        write_filter: Callable[[int, Sequence[str]], str],
    ) -> str:
        """A SELECT of the dimensions and the metric, under their own names.

        Each filter is given as the dimensions that it reads. `write_filter` gets its position and their SQL.
        """


@dataclass(frozen=True, slots=True, kw_only=True)
class ExternalMetric(Aggregate):
    """Its argument is its name. Its function is `sum` if its groups add up, and otherwise `metric`."""

    compiler: MetricCompiler = field(compare=False, repr=False)
    tables: tuple[str, ...]
    own_time: Field | None
    """The column that stands for its time in a query."""
    default: int | None
    """Its figure in a group that only other metrics have rows in."""


class ExternalSelect:
    """Translates a query's groups and conditions for one metric."""

    def __init__(self, writer: ExpressionWriter, metric: ExternalMetric) -> None:
        self._writer, self._metric, self._name = writer, metric, str(metric.argument)

    def write(self, query: Query) -> tuple[str, Scope]:
        """The FROM clause, and a scope that binds the metric and each group."""
        if is_earlier(self._metric) and not self._metric.own_time:
            raise SenseError(f"The time of the dbt metric '{self._name}' is no column, so it has no earlier period.")
        if self._metric.function not in ("sum", "metric"):
            raise SenseError(
                f"The dbt metric '{self._name}' is no plain sum, so its running total must be defined in dbt."
            )
        self._writer.tables |= dict.fromkeys(self._metric.tables)
        groups = {one: self._group(one) for one in query.group}
        conditions = self._conditions(query)
        terms = [list(dict.fromkeys(_terms(one))) for one in conditions]

        def write_filter(at: int, columns: Sequence[str]) -> str:
            # MetricFlow's joins are outer ones.
            optional = frozenset(one.table for one in find(Field, conditions[at])) - {self._metric.table}
            scope = Scope(optional=optional, bindings=dict(zip(terms[at], columns, strict=True)))
            return self._writer.write(conditions[at], scope, ATOM)

        group = tuple(dict.fromkeys(name for name, _ in groups.values()))
        filters = tuple(tuple(map(self._dimension, own)) for own in terms)
        sql = self._metric.compiler.sql(self._name, group, filters, write_filter)
        bindings = {one: written for one, (_, written) in groups.items()}
        bindings[self._metric] = f"max(_dbt.{name_sql(self._name)})"
        return f"FROM ({sql}) AS _dbt", Scope(bindings=bindings)

    def _group(self, dimension: Expr) -> tuple[str, str]:
        """The dimension to ask for, and the SQL that makes the group of it."""
        dimension = self._at_time(dimension)
        inner, unit = (dimension.time, dimension.unit) if isinstance(dimension, Period) else (dimension, None)
        term = inner
        if unit and isinstance(inner, Call) and inner.is_operator and (step := _INTERVAL.search(inner.template)):
            term = inner.arguments[0]
            is_whole = step[1].lower() in _WHOLE_STEPS[unit] or not_leap_day(term) in self._metric.where
            if not is_whole:
                raise SenseError(
                    f"The dbt metric '{self._name}' cannot be compared by {unit} with a {step[1].lower()} before."
                )
        if not isinstance(term, Term):
            raise SenseError(
                f"The dbt metric '{self._name}' can be grouped only by columns, periods and its dimensions."
            )
        name = self._dimension(term, None if isinstance(term, Field) and term.year else unit)
        is_day = not unit and isinstance(term, Field) and term.kind == "date"
        column = f"_dbt.{name}::DATE" if is_day else f"_dbt.{name}"
        return name, self._writer.write(dimension, Scope(bindings={term: column}))

    def _conditions(self, query: Query) -> list[Expr]:
        """The metric's filters. One that its dimensions cannot express selects rows of its table by their key."""
        asked = dict.fromkeys([*query.where, *self._metric.where])
        conditions = [self._at_time(one) for one in map(self._by_key, asked) if one is not None]
        direct = [one for one in conditions if self._can_filter(one)]
        beyond = tuple(rewrite(one, Time, self._column_of_time) for one in conditions if one not in direct)
        if not beyond:
            return direct
        key = self._writer.schema.identity(self._metric.table)
        if len(key) != 1 or len(self._metric.tables) > 1:
            for term in _terms(*beyond):
                self._dimension(term)  # Its error names the column.
            raise SenseError(f"The dbt metric '{self._name}' can be filtered only by its own dimensions.")
        chosen = Query((Output(key[0]),), self._metric.table, beyond, joins=query.joins)
        return [*direct, Test(key[0], "in", (chosen,))]

    def _by_key(self, condition: Expr) -> Expr | None:
        """Rewrite `Related` as a test that the related table's key is not null, or as None where it always holds."""
        if not isinstance(condition, Related):
            return condition
        if self._metric.tables == (condition.table,):
            return None
        key = self._writer.schema.identity(condition.table)
        return Test(key[0], "null", negated=True) if key else condition

    def _can_filter(self, condition: Expr) -> bool:
        try:
            for term in _terms(condition):
                self._dimension(term)
        except SenseError:
            return False
        return not any(find(Exists, condition)) and not any(find(Related, condition))

    def _dimension(self, term: Term, unit: str | None = None) -> str:
        # A question about a period names the column that the metric's time is read from.
        term = TIME if term == self._metric.own_time else term
        name = self._metric.compiler.dimension(self._name, term, unit)
        self._writer.tables |= {one.table: None for one in find(Field, term)}
        return name

    def _at_time(self, expression: Expr) -> Expr:
        if isinstance(expression, Time):
            return self._metric.time if self._metric.time and self._metric.own_time else TIME
        if isinstance(expression, Period):
            return replace(expression, time=self._at_time(expression.time))
        if isinstance(expression, Test):
            values = tuple(map(self._at_time, expression.operands))
            return replace(expression, term=self._at_time(expression.term), operands=values)
        if isinstance(expression, Call):  # `rewrite` would make a plain call of a named dimension.
            return replace(expression, arguments=tuple(map(self._at_time, expression.arguments)))
        return expression

    def _column_of_time(self, _: Time) -> Expr:
        raise SenseError(f"The time of the dbt metric '{self._name}' is no column, so it must be filtered alone.")


def _terms(*expressions: Expr) -> list[Term]:
    return [term for one in expressions for term in ([one] if isinstance(one, Term) else _terms(*operands(one)))]
