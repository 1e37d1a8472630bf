"""A build's metrics, segments and times."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from sense_runtime.artifacts.dbt import DbtProject
from sense_runtime.artifacts.stores import Stores
from sense_runtime.errors import SenseError
from sense_runtime.pack.semantics import MetricSpec, Semantics, TableSemantics
from sense_runtime.sql.query import Aggregate, Expr, Field, filtered, rewrite
from sense_runtime.sql.schema import YEARS, Schema, schema_of
from sense_runtime.sql.semantics.conventions import Conventions
from sense_runtime.sql.semantics.dbt import DbtMetrics
from sense_runtime.sql.semantics.declarations import naming, parse_aggregate, parse_conditions, parse_formula
from sense_runtime.sql.verified.template import Template

_TIME_KINDS = ("date", "timestamp")


@dataclass(frozen=True)
class Definition:
    name: str
    synonyms: tuple[str, ...]
    description: str
    text: str
    """As its owner wrote it."""

    @property
    def note(self) -> str:
        """The note that states this definition in an answer that uses it."""
        return f"{self.name} is defined as {self.text}."


@dataclass(frozen=True)
class Metric(Definition):
    expression: Expr
    uses: tuple[str, ...] = ()
    """The metrics that its formula is made of, at any depth."""


@dataclass(frozen=True)
class Segment(Definition):
    table: str
    conditions: tuple[Expr, ...]


class SemanticModel:
    """A declaration that is wrong raises `SenseError`, which names it, when it is first used."""

    def __init__(self, schema: Schema, declared: Semantics, dbt: Sequence[DbtProject] = ()) -> None:
        self.schema = schema
        self.declared = declared
        self.conventions = Conventions(schema)
        self.dbt = [DbtMetrics(project, schema) for project in dbt]
        self._metrics = {
            name: Metric(name, (one.label,) if one.label else (), one.description, one.text, source.expression(name))
            for source in self.dbt
            for name, one in source.project.metrics.items()
        }
        self._names = [*declared.metrics, *self._metrics]

    @cached_property
    def tables(self) -> dict[str, TableSemantics]:
        """What is declared of each table, by its id."""
        return {self.resolve_table(name): table for name, table in self.declared.tables.items()}

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        return {name: self.metric(name) for name in self._names}

    @cached_property
    def segments(self) -> dict[str, Segment]:
        return {name: self.segment(name) for name in self.declared.segments}

    @cached_property
    def templates(self) -> list[Template]:
        """The verified queries."""
        return [self.template(at) for at in range(len(self.declared.queries))]

    def resolve_table(self, name: str) -> str:
        """The id of a table under `semantics.tables`, once the columns of its entry are found to be right."""
        declared = self.declared.tables[name]
        with naming(f"semantics.tables.{name}"):
            table = self.schema.catalog.table(name).id
            for described in declared.columns:
                self.schema.field(table, described)
            if declared.time and (time := self.schema.field(table, declared.time)).kind not in _TIME_KINDS:
                column = self.schema.column(time)
                if not (
                    column.is_integer and all(int(one) in YEARS for one in (column.minimum, column.maximum) if one)
                ):
                    raise SenseError(f"Its time '{time.column}' is {column.type}. Name a column of dates or of years.")
            return table

    def metric(self, name: str, enclosing: tuple[str, ...] = ()) -> Metric:
        if name not in self._metrics:
            spec = self.declared.metrics[name]
            with naming(f"semantics.metrics.{name}"):
                if name in enclosing:
                    raise SenseError(f"It is defined by itself: {' → '.join([*enclosing, name])}.")
                expression, uses = self._expression(spec, (*enclosing, name))
            self._metrics[name] = Metric(name, tuple(spec.synonyms), spec.description, spec.text, expression, uses)
        return self._metrics[name]

    def segment(self, name: str) -> Segment:
        spec = self.declared.segments[name]
        with naming(f"semantics.segments.{name}"):
            table = self.schema.catalog.table(spec.table).id
            conditions = parse_conditions(spec.where, self.schema, table)
        return Segment(name, tuple(spec.synonyms), spec.description, spec.text, table, conditions)

    def template(self, at: int) -> Template:
        with naming(f"semantics.queries.{at}"):
            return Template(self.declared.queries[at], self.schema)

    def own_time(self, table: str) -> Field | None:
        if not (name := self._declared_times.get(self.schema.tables[table].id)):
            return self.conventions.time(table)
        time = self.schema.field(table, name)
        return replace(time, year=time.kind == "number")

    def time(self, table: str) -> Field | None:
        """The table's own or that of the nearest table along its keys. A declared one is taken before any guess."""
        parents = list(self.schema.parents(table, referenced_only=True))
        declared = [one for one in parents if one in self._declared_times]
        return next(filter(None, map(self.own_time, [*declared, *parents])), None)

    def is_declared_time(self, field: Field) -> bool:
        in_dbt = ((one.tables[0], one.time) for source in self.dbt for one in source.project.metrics.values())
        is_own = self._declared_times.get(field.table, "").lower() == field.column.lower()
        return is_own or (field.table, field.column) in in_dbt

    def dbt_dimension(self, name: str) -> Expr | None:
        """What a name of MetricFlow's stands for, such as `customer__region`."""
        return next(filter(None, (source.named(name) for source in self.dbt)), None)

    def timed(self, measure: Expr) -> Expr:
        """Gives each aggregate that has no time that of its table."""
        return rewrite(measure, Aggregate, lambda one: one if one.time else replace(one, time=self.time(one.table)))

    @cached_property
    def _declared_times(self) -> dict[str, str]:
        """Each table's declared time column. A broken entry is skipped, so as not to hide a metric's own errors."""
        times: dict[str, str] = {}
        for name, table in self.declared.tables.items():
            with suppress(SenseError):
                times |= {self.resolve_table(name): table.time} if table.time else {}
        return times

    def _expression(self, spec: MetricSpec, enclosing: tuple[str, ...]) -> tuple[Expr, tuple[str, ...]]:
        uses: list[str] = []

        def operand(name: str) -> Expr:
            metric = self.metric(name, enclosing)
            uses.extend((name, *metric.uses))
            return metric.expression

        if spec.formula:
            return parse_formula(spec.formula, self._names, operand), tuple(dict.fromkeys(uses))
        table = self.schema.catalog.table(spec.table or "").id
        conditions = parse_conditions(spec.where, self.schema, table) if spec.where else ()
        return self.timed(filtered(parse_aggregate(spec.sql or "", self.schema, table), *conditions)), ()


def semantic_model(stores: Stores) -> SemanticModel:
    return stores.derived(_open)


def _open(stores: Stores) -> SemanticModel:
    return SemanticModel(schema_of(stores), stores.semantics, stores.dbt_projects)
