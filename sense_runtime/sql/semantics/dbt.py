"""A dbt project's metrics and dimensions as expressions of the query model. MetricFlow loads on first use."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from sense_runtime.artifacts.dbt import DbtProject
from sense_runtime.sql.compiler.external import ExternalMetric, MetricCompiler, NamedDimension, Term
from sense_runtime.sql.query import PERIODS, TIME, Call, Expr, Period, kind_of
from sense_runtime.sql.schema import Schema
from sense_runtime.sql.semantics.declarations import parse_value


class DbtMetrics:
    def __init__(self, project: DbtProject, schema: Schema) -> None:
        self.project = project
        self._schema = schema

    def expression(self, name: str) -> ExternalMetric:
        metric = self.project.metrics[name]
        time = self._schema.field(metric.tables[0], metric.time) if metric.time else None
        if time and time.kind != "timestamp":
            time = replace(time, kind="date", year=False)  # Whatever the column holds, dbt makes a date of it.
        function = "sum" if metric.is_additive else "metric"
        return ExternalMetric(
            function,
            metric.tables[0],
            name,
            time=time,
            compiler=self,
            tables=metric.tables,
            own_time=time,
            default=metric.default,
        )

    def named(self, name: str) -> Expr | None:
        """What a name such as `customer__region` or `metric_time__month` stands for, if it is one of the project's."""
        parts = name.lower().split("__")
        unit = parts.pop() if len(parts) > 1 and parts[-1] in PERIODS else None
        if parts == ["metric_time"]:
            return Period(TIME, unit) if unit else TIME
        if not (found := self.project.dimensions.get("__".join(parts[-2:]))) or (unit and not found.grain):
            return None
        value = parse_value(found.sql, self._schema, found.table)
        if found.grain:
            value = Call("date_trunc({}, {})", (found.grain, value), "timestamp")
        dimension = NamedDimension("{}", (value,), kind_of(value), isinstance(value, Call), "__".join(parts))
        return Period(dimension, unit) if unit else dimension

    def dimension(self, metric: str, term: Term, unit: str | None = None) -> str:
        return self._compiler.dimension(metric, term, unit)

    def sql(
        self,
        metric: str,
        group: tuple[str, ...],
        filters: tuple[tuple[str, ...], ...],
        write_filter: Callable[[int, Sequence[str]], str],
    ) -> str:
        return self._compiler.sql(metric, group, filters, write_filter)

    @cached_property
    def _compiler(self) -> MetricCompiler:
        from sense_runtime.sql.semantics.metricflow import MetricFlow

        return MetricFlow(self.project)
