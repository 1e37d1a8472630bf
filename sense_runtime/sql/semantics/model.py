"""A build's metrics, segments and times."""

from dataclasses import dataclass, replace
from functools import cached_property

from sense_runtime.artifacts.stores import Stores
from sense_runtime.errors import SenseError
from sense_runtime.pack.semantics import MetricSpec, Semantics, TableSemantics
from sense_runtime.sql.query import Aggregate, Expr, Field, filtered, rewrite
from sense_runtime.sql.schema import Schema, schema_of
from sense_runtime.sql.semantics.conventions import Conventions
from sense_runtime.sql.semantics.declarations import parse_aggregate, parse_conditions, parse_formula


@dataclass(frozen=True)
class Definition:
    name: str
    synonyms: tuple[str, ...]
    description: str
    text: str
    """As its owner wrote it."""

    @property
    def note(self) -> str:
        """For an answer that uses it."""
        return f"{self.name} is defined as {self.text}."


@dataclass(frozen=True)
class Metric(Definition):
    expression: Expr


@dataclass(frozen=True)
class Segment(Definition):
    table: str
    conditions: tuple[Expr, ...]


class SemanticModel:
    """A declaration that is wrong raises `SenseError`, which names it, when it is first used."""

    def __init__(self, schema: Schema, declared: Semantics) -> None:
        self.schema = schema
        self.declared = declared
        self.conventions = Conventions(schema)
        self._metrics: dict[str, Metric] = {}

    @cached_property
    def tables(self) -> dict[str, TableSemantics]:
        """What is declared of each table, by its id."""
        return {self._table(f"semantics.tables.{name}", name): table for name, table in self.declared.tables.items()}

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        return {name: self._metric(name, ()) for name in self.declared.metrics}

    @cached_property
    def segments(self) -> dict[str, Segment]:
        found = {}
        for name, spec in self.declared.segments.items():
            table = self._table(place := f"semantics.segments.{name}", spec.table)
            conditions = parse_conditions(place, spec.where, self.schema, table)
            found[name] = Segment(name, tuple(spec.synonyms), spec.description, spec.where, table, conditions)
        return found

    def own_time(self, table: str) -> Field | None:
        declared = self.tables.get(self.schema.tables[table].id)
        return self.schema.field(table, declared.time) if declared and declared.time else self.conventions.time(table)

    def time(self, table: str) -> Field | None:
        """The table's own or that of the nearest table along its keys. A declared one is taken before any guess."""
        parents = list(self.schema.parents(table))
        declared = [one for one in parents if one in self.tables and self.tables[one].time]
        return next(filter(None, map(self.own_time, [*declared, *parents])), None)

    def is_declared_time(self, field: Field) -> bool:
        return field.table in self.tables and (self.tables[field.table].time or "").lower() == field.column.lower()

    def timed(self, measure: Expr) -> Expr:
        """Gives each aggregate that has no time that of its table."""
        return rewrite(measure, Aggregate, lambda one: one if one.time else replace(one, time=self.time(one.table)))

    def _table(self, place: str, name: str) -> str:
        try:
            return self.schema.catalog.table(name).id
        except SenseError as error:
            raise SenseError(f"{place}: {error}") from None

    def _metric(self, name: str, enclosing: tuple[str, ...]) -> Metric:
        if name in enclosing:
            raise SenseError(f"semantics.metrics.{name} is defined by itself: {' → '.join([*enclosing, name])}.")
        if name not in self._metrics:
            spec = self.declared.metrics[name]
            definition = spec.formula or f"{spec.sql} of {spec.table}" + f" where {spec.where}" * bool(spec.where)
            expression = self._expression(name, spec, (*enclosing, name))
            self._metrics[name] = Metric(name, tuple(spec.synonyms), spec.description, definition, expression)
        return self._metrics[name]

    def _expression(self, name: str, spec: MetricSpec, enclosing: tuple[str, ...]) -> Expr:
        place = f"semantics.metrics.{name}"
        if spec.formula:
            return parse_formula(
                place, spec.formula, self.declared.metrics, lambda other: self._metric(other, enclosing).expression
            )
        table = self._table(place, spec.table or "")
        conditions = parse_conditions(place, spec.where, self.schema, table) if spec.where else ()
        return self.timed(filtered(parse_aggregate(place, spec.sql or "", self.schema, table), *conditions))


def semantic_model(stores: Stores) -> SemanticModel:
    return stores.derived(_open)


def _open(stores: Stores) -> SemanticModel:
    return SemanticModel(schema_of(stores), stores.semantics)
