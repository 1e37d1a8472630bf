"""Compiles dbt's metrics with MetricFlow, dbt's own compiler. Importing this module takes most of a second.

A MetricFlow filter is a Jinja template around raw SQL, so no caller's text may be in one. Each filter is therefore
sent as a placeholder call on the dimensions that it reads, and its SQL is put in once MetricFlow has finished.
"""

import logging
import re
import threading
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from types import SimpleNamespace
from typing import cast

from metricflow.engine.metricflow_engine import MetricFlowEngine, MetricFlowQueryRequest
from metricflow.engine.models import Dimension
from metricflow.protocols.sql_client import SqlClient, SqlEngine
from metricflow.sql.render.duckdb_renderer import DuckDbSqlPlanRenderer
from metricflow_semantic_interfaces.implementations.semantic_manifest import PydanticSemanticManifest
from metricflow_semantic_interfaces.type_enums.time_granularity import TimeGranularity
from metricflow_semantics.model.semantic_manifest_lookup import SemanticManifestLookup

from sense_runtime.artifacts.dbt import RELATION_SCHEMA, DbtProject
from sense_runtime.errors import SenseError, suggest
from sense_runtime.sql.compiler.external import NamedDimension, Term
from sense_runtime.sql.query import Field

_TIME = "metric_time"
_GRAINS = tuple(f"__{one.value}" for one in TimeGranularity)
_PLACEHOLDER = re.compile(rf"sense_filter_(\d+)\(([^()]*)\)|{RELATION_SCHEMA}\.t(\d+)")
_MESSAGE = re.compile(r"Message:\s+(.+?)\n\s*\n", re.DOTALL)
_REPRS = re.compile(r": \(Pydantic.*\)")

# It logs each refusal with a traceback, besides raising it.
for _package in ("metricflow", "metricflow_semantics", "metricflow_semantic_interfaces"):
    logging.getLogger(_package).setLevel(logging.CRITICAL)


class MetricFlow:
    def __init__(self, project: DbtProject) -> None:
        self._project = project
        client = SimpleNamespace(sql_engine_type=SqlEngine.DUCKDB, sql_plan_renderer=DuckDbSqlPlanRenderer())
        try:
            lookup = SemanticManifestLookup(PydanticSemanticManifest.parse_obj(project.manifest))
            self._engine = MetricFlowEngine(lookup, cast(SqlClient, client))
        except Exception as error:
            raise SenseError(f"MetricFlow refuses the semantic manifest: {reason(error)}") from None
        self._lock = threading.Lock()  # The engine's caches are not made for threads.
        self._dimensions = cache(self._list_dimensions)
        self._explain = lru_cache(maxsize=1_024)(self._compile)

    def dimension(self, metric: str, term: Term, unit: str | None = None) -> str:
        found = self._dimensions(metric)
        if isinstance(term, Field):
            name = self._column(metric, term, is_time=unit is not None)
        elif (name := term.name if isinstance(term, NamedDimension) else _TIME) not in found:
            declared = [one for one, dimension in found.items() if dimension.name not in self._project.columns]
            raise SenseError(f"The dbt metric '{metric}' has no dimension '{name}'. {suggest(name, declared)}")
        if parameters := found[name].type_params:
            return f"{name}__{unit or parameters.time_granularity.value}"
        return name

    def sql(
        self,
        metric: str,
        group: tuple[str, ...],
        filters: tuple[tuple[str, ...], ...],
        write_filter: Callable[[int, Sequence[str]], str],
    ) -> str:
        def fill(match: re.Match[str]) -> str:
            if match[3]:
                return self._project.relations[int(match[3])]
            return write_filter(int(match[1]), re.findall(r"[^,\s]+", match[2]))

        return _PLACEHOLDER.sub(fill, self._explain(metric, group, filters))

    def _column(self, metric: str, field: Field, is_time: bool) -> str:
        """The dimension for a column that the fewest entities lead to."""
        wanted = (field.table, field.column, is_time)
        added = {name for name, one in self._project.columns.items() if (one.table, one.column, one.is_time) == wanted}
        paths = {name: one.entity_links for name, one in self._dimensions(metric).items() if one.name in added}
        if not paths:
            raise SenseError(
                f"dbt's entities do not lead from the metric '{metric}' to {field.table}.{field.column}. "
                "Choose another column, or define the metric in pack.json."
            )
        nearest = sorted(name for name, path in paths.items() if len(path) == min(map(len, paths.values())))
        if len(nearest) > 1 and field.table not in self._project.metrics[metric].tables:
            ways = " and ".join(f"'{name.rpartition('__')[0]}'" for name in nearest)
            raise SenseError(
                f"The dbt metric '{metric}' reaches {field.table} through both {ways}. "
                "Name a dimension as MetricFlow does: entity__dimension."
            )
        return nearest[0]

    def _list_dimensions(self, metric: str) -> dict[str, Dimension]:
        with self._lock:
            items = self._engine.list_group_bys([metric])
        return {
            "__".join([*(link.element_name for link in one.entity_links), one.name]): one
            for one in items
            if isinstance(one, Dimension)
        }

    def _compile(self, metric: str, group: tuple[str, ...], filters: tuple[tuple[str, ...], ...]) -> str:
        where = [f"sense_filter_{at}({', '.join(map(_reference, names))})" for at, names in enumerate(filters)]
        request = MetricFlowQueryRequest.create(metric_names=[metric], group_by_names=group, where_constraints=where)
        try:
            with self._lock:
                statement = self._engine.explain(request).sql_statement
        except Exception as error:  # Its errors share no base class.
            raise SenseError(f"MetricFlow cannot compute '{metric}': {reason(error)}") from None
        return statement.without_descriptions.sql


def reason(error: Exception) -> str:
    """The first of the messages in one of MetricFlow's long errors, on one line."""
    found = _MESSAGE.search(str(error))
    message = " ".join((found[1] if found else str(error) or type(error).__name__).split())
    return _REPRS.sub("", message)[:300]


def _reference(name: str) -> str:
    """A dimension's name as the Jinja reference that MetricFlow's filters take."""
    parts = name.split("__")
    grain = parts.pop() if name.endswith(_GRAINS) else None
    arguments = f"{'__'.join(parts[-2:])!r}, {f'{grain!r}, ' if grain else ''}entity_path={parts[:-2]!r}"
    return f"{{{{ {'TimeDimension' if grain else 'Dimension'}({arguments}) }}}}"
