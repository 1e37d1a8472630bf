"""Converts an imported model to Sense's own definitions. Each is run once, and left out if it fails."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from sqlglot import exp

from sense_pipelines.sources.definitions.model import Element, LogicalModel, LogicalTable, Omission
from sense_pipelines.sources.names import unused_name
from sense_pipelines.steps.semantics.imports.logical_sql import LogicalSql, field_of, fields_in
from sense_runtime.artifacts.database import Database
from sense_runtime.errors import SenseError
from sense_runtime.pack.semantics import Described, MetricSpec, SegmentSpec, Semantics, TableSemantics, VerifiedQuery
from sense_runtime.sql.query import Field
from sense_runtime.sql.schema import Schema
from sense_runtime.sql.semantics.conventions import Conventions
from sense_runtime.sql.semantics.model import SemanticModel
from sense_runtime.sql.semantics.validation import broken_definitions


class ModelConverter:
    """Converts one imported model. It omits a metric whose lower-case name is in `taken`, as already defined."""

    def __init__(self, model: LogicalModel, schema: Schema, database: Database, taken: Collection[str]) -> None:
        self._model, self._schema, self._database, self._taken = model, schema, database, taken
        self._sql = LogicalSql(model, schema)
        self._found = Semantics()
        self.omissions: list[Omission] = []

    def run(self) -> Semantics:
        elements: list[tuple[Element, LogicalTable | None]] = []
        for table in self._model.tables:
            with self._listing("table", table.name):
                self._table(table)
                elements += [(one, table) for one in table.elements if not one.is_private]
        elements += [(one, None) for one in self._model.metrics if not one.is_private]
        # A declared metric is named before one is made of a fact, and a formula comes after its parts.
        for element, owner in sorted(elements, key=lambda one: (one[1] is None, one[0].kind != "metric")):
            with self._listing(element.kind, f"{owner.name}.{element.name}" if owner else element.name):
                self._element(element, owner)
        for query in self._model.queries:
            with self._listing("verified query", query.question):
                verified = VerifiedQuery(questions=[query.question], sql=self._sql.statement(query))
                self._found.queries.extend(self._tried(queries=[verified]).queries)
        return self._found

    @contextmanager
    def _listing(self, kind: str, name: str) -> Iterator[None]:
        try:
            yield
        except SenseError as error:
            self.omissions.append(Omission(kind, name, str(error)))

    def _tried(self, **definitions: Any) -> Semantics:
        semantics = Semantics(**definitions)
        for problem in broken_definitions(SemanticModel(self._schema, semantics), self._database):
            raise SenseError(problem.partition(": ")[2])
        return semantics

    def _table(self, table: LogicalTable) -> None:
        stored = table.stored(self._schema.catalog)
        entry = TableSemantics(synonyms=_synonyms(table, stored.name), description=_text(table), time=self._time(table))
        self._found.tables.setdefault(stored.id, entry)

    def _time(self, table: LogicalTable) -> str | None:
        """The column to declare as the table's time, or None if it has several and the conventions pick one of them."""
        times: dict[Field, None] = {}
        for element in (one for one in table.elements if one.kind == "time dimension"):
            try:
                fields = fields_in(tree := self._sql.expand(element, table))
            except SenseError:
                continue
            if fields and isinstance(tree, exp.Column | exp.Cast) and fields[0].kind in ("date", "timestamp"):
                times[fields[0]] = None
        usual = Conventions(self._schema).time(self._sql.stored(table).id)
        return None if len(times) > 1 and usual in times else next((one.column for one in times), None)

    def _element(self, element: Element, table: LogicalTable | None) -> None:
        tree = self._sql.expand(element, table)
        if element.kind == "metric" or not table:
            self._metric(element, table, tree)
        elif element.kind == "filter" or (element.kind == "dimension" and _is_condition(tree)):
            self._segment(element, table, tree)
        elif element.kind == "fact" and (function := element.aggregation or self._sum_of_parts(tree, table)):
            is_distinct = function == "count_distinct"
            aggregate = exp.Count(this=exp.Distinct(expressions=[tree])) if is_distinct else exp.func(function, tree)
            self._metric(element, table, aggregate)
            self._column(field_of(tree), Described(description=_text(element)))
        elif field := field_of(tree.this if isinstance(tree, exp.Cast) else tree):
            self._column(field, Described(synonyms=_synonyms(element, field.column), description=_text(element)))
        elif not self._model.semantic_manifest:
            raise SenseError("It is computed, so it serves only within the model's metrics, filters and queries.")

    def _sum_of_parts(self, tree: exp.Expr, table: LogicalTable) -> str:
        """`sum` for a fact such as `revenue - cost` whose parts are all summed, and otherwise empty."""
        summed = {one.lower() for fact in table.elements if fact.aggregation == "sum" for one in (fact.name, fact.sql)}
        nodes = tree.walk(prune=lambda node: isinstance(node, exp.Column))
        is_linear = all(isinstance(node, exp.Add | exp.Sub | exp.Paren | exp.Column) for node in nodes)
        return "sum" if is_linear and all(field.column.lower() in summed for field in fields_in(tree)) else ""

    def _column(self, field: Field | None, described: Described) -> None:
        if field and described != Described():
            self._found.tables.setdefault(field.table, TableSemantics()).columns.setdefault(field.column, described)

    def _segment(self, element: Element, table: LogicalTable, tree: exp.Expr) -> None:
        stored = self._sql.stored(table).id
        spec = SegmentSpec(table=self._short(stored), where=self._sql.write(tree, stored), **_described(element))
        name = _free_name(element, table, self._found.segments)
        self._found.segments.update(self._tried(segments={name: spec}).segments)

    def _metric(self, element: Element, table: LogicalTable | None, tree: exp.Expr) -> None:
        name = _free_name(element, table, self._found.metrics)
        if name.lower() in self._taken:
            raise SenseError("pack.json, or an earlier import, defines a metric of that name.")
        if tree.find(exp.Window):
            raise SenseError("It holds a window function.")
        tree = exp.paren(tree)  # So that the whole can be replaced like any part.
        aggregates = [node for node in tree.walk(prune=_is_aggregate) if _is_aggregate(node)]
        if not (grains := [self._sql.grain(one) for one in aggregates]):
            raise SenseError("It holds no aggregate.")
        metrics: dict[str, MetricSpec] = {}
        if len(set(grains)) == 1:
            definition: dict[str, Any] = {"table": self._short(grains[0]), "sql": self._sql.write(tree.this, grains[0])}
        else:
            for aggregate, grain in zip(aggregates, grains, strict=True):
                aggregate.replace(exp.column(self._part(aggregate, grain, metrics)))
            definition = {"formula": self._sql.write(tree.this)}
        metrics[name] = MetricSpec(**definition, **_described(element))
        self._found.metrics.update(self._tried(metrics=metrics).metrics)

    def _part(self, aggregate: exp.Expr, grain: str, parts: dict[str, MetricSpec]) -> str:
        """The name of a metric for one aggregate of a formula over several tables. It is added to `parts`."""
        spec = MetricSpec(table=self._short(grain), sql=self._sql.write(aggregate, grain))
        known = self._found.metrics | parts
        name = next((name for name, one in known.items() if (one.table, one.sql) == (spec.table, spec.sql)), None)
        words = re.findall(r"[^\W_]+", f"{spec.table} {spec.sql}".lower())
        name = name or unused_name("_".join(words), {*self._taken, *map(str.lower, known)})
        parts[name] = known.get(name, spec)
        return name

    def _short(self, table: str) -> str:
        return self._schema.catalog.short_name(self._schema.tables[table])


def _is_aggregate(node: exp.Expr) -> bool:
    return isinstance(node, exp.AggFunc | exp.Filter | exp.WithinGroup)


def _is_condition(tree: exp.Expr) -> bool:
    return isinstance(tree.unnest(), exp.Predicate | exp.Connector | exp.Not)


def _free_name(element: Element, table: LogicalTable | None, taken: Collection[str]) -> str:
    """An unused name for the element. If its own is taken, its table's name goes in front."""
    return f"{table.name}_{element.name}" if table and element.name in taken else unused_name(element.name, taken)


def _synonyms(named: Element | LogicalTable, stored: str) -> list[str]:
    """The declared synonyms, after the logical name if that differs from the stored one."""
    own = [named.name.replace("_", " ")] if named.name.lower() != stored.lower() else []
    return [*own, *named.synonyms]


def _text(named: Element | LogicalTable) -> str:
    return " ".join(named.description.split())


def _described(element: Element) -> dict[str, Any]:
    return {"synonyms": list(element.synonyms), "description": _text(element)}
