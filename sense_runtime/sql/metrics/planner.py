"""Builds the query for a request, with notes on the definitions and assumptions that it rests on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

from sense_runtime.errors import SenseError, suggest
from sense_runtime.sql import comparisons
from sense_runtime.sql.compiler.statements import Statement, compile_query
from sense_runtime.sql.metrics.dimensions import Dimensions
from sense_runtime.sql.metrics.filters import filter_conditions
from sense_runtime.sql.metrics.request import MetricsRequest
from sense_runtime.sql.metrics.time import check_times, filtered_length, finest_unit, time_notes
from sense_runtime.sql.notes import overlap_notes
from sense_runtime.sql.query import (
    PERIODS,
    TIME,
    Aggregate,
    Expr,
    Field,
    Order,
    Output,
    Period,
    Query,
    Time,
    find,
    kind_of,
)
from sense_runtime.sql.schema import Schema
from sense_runtime.sql.semantics.model import Definition, SemanticModel
from sense_runtime.text.words import spell_out

DefinitionT = TypeVar("DefinitionT", bound=Definition)


@dataclass(frozen=True)
class Plan:
    query: Query
    schema: Schema
    statement: Statement
    notes: list[str]
    is_time_guessed: bool


def plan(model: SemanticModel, request: MetricsRequest) -> Plan:
    return _Planner(model, request).plan()


class _Planner:
    def __init__(self, model: SemanticModel, request: MetricsRequest) -> None:
        self._model, self._request = model, request
        metrics = [_named("metric", name, model.metrics) for name in request.metrics]
        self._expressions = {one.name: one.expression for one in metrics}
        self._segments = [_named("segment", name, model.segments) for name in request.segments]
        used = [model.metrics[name] for one in metrics for name in (one.name, *one.uses)]
        self._notes = [one.note for one in (*used, *self._segments)]
        roots = {one.table: name for name, figure in self._expressions.items() for one in find(Aggregate, figure)}
        self._dimensions = Dimensions(model.schema, roots)

    def plan(self) -> Plan:
        request = self._request
        groups = {name: self._dimension(name) for name in request.by}
        where = [one for segment in self._segments for one in self._dimensions.conditions(segment)]
        for name, condition in (request.filter or {}).items():
            where += filter_conditions(name, self._term(name), condition)
        group = tuple(dict.fromkeys(groups.values()))
        query = Query((), "", tuple(where), group, limit=request.limit, keeps_unmatched=True, keeps_childless=True)
        times: dict[str, bool] = {}
        if any(find(Time, *group, *where)):
            check_times(self._model, self._expressions, group, where)
            times = dict(time_notes(self._model, self._expressions))
        figures = [
            one
            for name, figure in self._expressions.items()
            for one in (Output(figure, name), *self._compared(name, query))
        ]
        query = replace(query, select=(*_group_outputs(groups, figures), *figures))
        query = replace(query, order=self._order(query, groups))
        schema = self._dimensions.schema
        statement = compile_query(query, schema)
        notes = [*self._notes, *times, *self._dimensions.notes]
        notes += overlap_notes(replace(query, limit=None), statement, schema)
        return Plan(query, schema, statement, list(dict.fromkeys(notes)), any(times.values()))

    def _dimension(self, name: str) -> Expr:
        if name.lower() == "time":
            raise SenseError(f"`by` takes a period in place of 'time': {', '.join(PERIODS)}.")
        return Period(TIME, name.lower()) if name.lower() in PERIODS else self._resolve(name)

    def _resolve(self, name: str) -> Expr:
        return self._model.dbt_dimension(name) or self._dimensions.resolve(name)

    def _term(self, name: str) -> Expr:
        """Resolve a filter's name. In a comparison, the metrics' time column becomes `TIME`, to shift with them."""
        if name.lower() == "time":
            return TIME
        term = self._resolve(name)
        times = {one.time for one in find(Aggregate, *self._expressions.values())}
        if self._request.compare in ("previous", "year_ago") and term in times:
            if len(times) > 1 or kind_of(term) == "number":
                raise SenseError(f"A filter on '{name}' would leave out the earlier period. Filter on 'time'.")
            return TIME
        return term

    def _compared(self, name: str, query: Query) -> Iterator[Output]:
        figure, compare, unit = self._expressions[name], self._request.compare, finest_unit(query.group)
        if compare == "share":
            if not query.group or kind_of(figure) != "number":
                raise SenseError("compare 'share' needs metrics that are numbers, and groups in `by`.")
            self._notes.append("A share is a fraction of the figure for all rows that pass the filter and segments.")
            yield Output(comparisons.share(figure, query), f"{name}_share")
        elif compare == "running":
            if not unit:
                raise SenseError(f"compare 'running' needs a period. Add one of {', '.join(PERIODS)} to `by`.")
            others = ", anew for each value of the other columns in `by`" if len(query.group) > 1 else ""
            self._notes.append(f"A running figure covers every {unit} so far that passes the filter{others}.")
            yield Output(comparisons.running(figure), f"{name}_running")
        elif compare:
            before = self._earlier(figure, query, unit)
            yield Output(before, f"{name}_{compare}")
            if kind_of(figure) == "number":
                yield Output(comparisons.growth(figure, before), f"{name}_growth")

    def _earlier(self, figure: Expr, query: Query, unit: str | None) -> Expr:
        if any(one.time in query.group for one in find(Aggregate, figure)):
            raise SenseError(f"compare needs a period in `by`, and not the column of times: {', '.join(PERIODS)}.")
        if self._request.compare == "year_ago" and any(find(Time, *query.group, *query.where)):
            before, span = comparisons.year_ago(figure, unit), "52 weeks" if unit == "week" else "1 year"
        else:
            step, count = (unit, 1) if unit else filtered_length(query.where)
            before, span = comparisons.earlier(figure, step, count), f"{count} {step}{'s' if count > 1 else ''}"
        self._notes.append(f"The earlier figure is from {span} before, and growth is a fraction of it.")
        return before

    def _order(self, query: Query, groups: Mapping[str, Expr]) -> tuple[Order, ...]:
        """By default, periods run forward and the largest figure comes first. The groups break any tie."""
        columns = {one.name: one.expression for one in query.select} | dict(groups)
        by_case = {name.lower(): one for name, one in columns.items()} | columns
        asked, keys = self._request.order or "", []
        for key in [asked] if asked.removeprefix("-") in columns else filter(None, map(str.strip, asked.split(","))):
            name = key if key in columns else key.removeprefix("-")
            if (expression := by_case.get(name) or by_case.get(name.lower())) is None:
                raise SenseError(f"`order` names '{name}', which is no column of the result. {suggest(name, columns)}")
            keys.append(Order(expression, descending=name != key))
        if not query.group:
            return ()
        periods = [Order(one) for one in query.group if isinstance(one, Period)]
        keys = keys or [*periods, Order(next(iter(self._expressions.values())), descending=True)]
        keys = keys[:-1] if len(periods) == len(query.group) and not asked else keys
        return (*keys, *(Order(one) for one in query.group if all(one != key.expression for key in keys)))


def _named(kind: str, name: str, definitions: Mapping[str, DefinitionT]) -> DefinitionT:
    """Find a definition by its name in any casing, or else by a synonym."""
    said = spell_out(name)
    found = [definitions[name]] if name in definitions else []
    found += [one for one in definitions.values() if said and said == spell_out(one.name)]
    found += [one for one in definitions.values() if said and said in map(spell_out, one.synonyms)]
    if not found:
        raise SenseError(f"There is no {kind} '{name}'. {suggest(name, definitions)}")
    return found[0]


def _group_outputs(groups: Mapping[str, Expr], figures: list[Output]) -> Iterator[Output]:
    """The groups as output columns. Each has its bare name, unless another column of the result has that too."""
    asked = {one: name for name, one in groups.items()}
    bare = {one: one.column if isinstance(one, Field) else name for one, name in asked.items()}
    names = [name.lower() for name in (*bare.values(), *(one.name for one in figures))]
    return (Output(one, name if names.count(name.lower()) == 1 else asked[one]) for one, name in bare.items())
