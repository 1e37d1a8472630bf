"""Fits dbt's semantic manifest to a pack's tables, and keeps the metrics that MetricFlow can then compute."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from metricflow_semantics.model.dbt_manifest_parser import parse_manifest_from_dbt_generated_manifest
from sqlglot import exp

from sense_pipelines.sources.definitions.model import LogicalModel, LogicalTable, Omission
from sense_pipelines.sources.names import unused_name
from sense_pipelines.steps.semantics.imports.dbt_metrics import Json, describe, inputs_of, simple_inputs
from sense_pipelines.steps.semantics.imports.logical_sql import parse
from sense_runtime.artifacts.catalog import Table
from sense_runtime.artifacts.database import Database
from sense_runtime.artifacts.dbt import RELATION_SCHEMA, ColumnDimension, DbtDimension, DbtMetric, DbtProject
from sense_runtime.errors import SenseError
from sense_runtime.sql.compiler.quoting import name_sql, table_sql
from sense_runtime.sql.compiler.statements import compile_query
from sense_runtime.sql.query import TIME, Output, Query
from sense_runtime.sql.schema import Schema
from sense_runtime.sql.semantics.dbt import DbtMetrics
from sense_runtime.sql.semantics.declarations import DIALECT
from sense_runtime.sql.semantics.metricflow import reason

# Paths and owners' notes may be private, and each measure has been copied into the metrics that use it.
_DROPPED_KEYS = ("metadata", "config", "saved_queries", "measures", "input_measures")
_JINJA = re.compile(r"\{\{.*?\}\}", re.DOTALL)
_TIME_KINDS = ("date", "timestamp")


class DbtImport:
    def __init__(self, model: LogicalModel, schema: Schema, database: Database) -> None:
        self._model, self._schema, self._database = model, schema, database
        self._relations: list[str] = []
        self._tables: dict[str, Table] = {}
        """By the name of its semantic model."""
        self._columns: dict[str, ColumnDimension] = {}
        self._dimensions: dict[str, DbtDimension] = {}
        self.omissions: list[Omission] = []
        self.notes: list[str] = []

    def run(self) -> DbtProject:
        try:
            parsed = parse_manifest_from_dbt_generated_manifest(json.dumps(self._model.semantic_manifest))
        except Exception as error:  # MetricFlow's errors share no base class.
            raise SenseError(f"MetricFlow cannot read it: {reason(error)}") from None
        manifest = _cleaned(json.loads(parsed.json(exclude_none=True)), self._model.dialect)
        models = {one["name"]: one for one in manifest["semantic_models"] if self._fit(one)}
        metrics = {one["name"]: one for one in manifest["metrics"]}
        described = {}
        for name in metrics:
            try:
                described[name] = self._metric(name, metrics, models)
            except SenseError as error:
                self._omit(metrics[name], error)
        manifest["semantic_models"] = list(models.values())
        manifest["project_configuration"] = {"time_spines": self._spines(manifest["project_configuration"], described)}
        trial = DbtMetrics(self._project(manifest, described), self._schema)
        working = {name: one for name, one in described.items() if self._compiles(metrics[name], trial)}
        project = self._project(manifest, working)
        public = {name: one for name, one in working.items() if not metrics[name]["type_params"].get("is_private")}
        return project.model_copy(update={"metrics": public})

    def _project(self, manifest: Json, metrics: dict[str, DbtMetric]) -> DbtProject:
        return DbtProject(
            manifest=manifest | {"metrics": [one for one in manifest["metrics"] if one["name"] in metrics]},
            relations=self._relations,
            metrics=metrics,
            dimensions=self._dimensions,
            columns=self._columns,
        )

    def _omit(self, metric: Json, error: SenseError) -> None:
        if not metric["type_params"].get("is_private"):
            self.omissions.append(Omission("metric", metric["name"], str(error)))

    def _compiles(self, metric: Json, trial: DbtMetrics) -> bool:
        """Whether DuckDB accepts the metric grouped by time, which every kind allows. If not, it is omitted."""
        query = Query((Output(trial.expression(metric["name"])),), group=(TIME,))
        try:
            self._database.query(f"DESCRIBE {compile_query(query, self._schema).sql}")
        except SenseError as error:
            self._omit(metric, error)
            return False
        return True

    def _fit(self, model: Json) -> bool:
        """Points a semantic model at its table, and drops what reads a column which that table lacks."""
        try:
            table = self._stored(model["node_relation"], model["name"])
        except SenseError:
            return False
        lost = [one for one in (*model["entities"], *model["dimensions"]) if self._missing(one, table)]
        # Without these, a join would pair rows that dbt keeps apart.
        if any(one.get("is_partition") or one.get("type_params", {}).get("validity_params") for one in lost):
            self.omissions.append(Omission("semantic model", model["name"], "A time that its joins need is missing."))
            return False
        keys = [one["name"] for one in model["entities"] if one["type"] != "foreign"]
        primary = next((one["name"] for one in model["entities"] if one["type"] == "primary"), None)
        if any(one["type"] == "primary" for one in lost):
            model["primary_entity"] = primary
        for part in ("entities", "dimensions"):
            model[part] = [one for one in model[part] if one not in lost]
        for dimension in model["dimensions"]:
            grain = dimension["type_params"]["time_granularity"] if dimension["type"] == "time" else None
            if grain and self._is_text(dimension, table):
                dimension["expr"] = f"CAST({_sql(dimension)} AS TIMESTAMP)"
            for entity in filter(None, (*keys, model.get("primary_entity"))):
                found = DbtDimension(table=table.id, sql=_sql(dimension), grain=grain)
                self._dimensions[f"{entity}__{dimension['name']}"] = found
        if primary or model.get("primary_entity"):
            model["dimensions"] += self._column_dimensions(model, table)
        model["node_relation"] = self._relation(table_sql(self._schema.catalog, table))
        self._tables[model["name"]] = table
        return True

    def _column_dimensions(self, model: Json, table: Table) -> list[Json]:
        """A dimension for each column of the table, since Sense can group by any column, declared in dbt or not."""
        added, declared = [], {one["name"] for one in (*model["dimensions"], *model["entities"])}
        for field in self._schema.fields[table.id].values():
            base = "_".join(re.findall("[a-z0-9]+", f"{model['name']} {field.column} column".lower()))
            for is_time in (False, True) if field.kind in _TIME_KINDS else (False,):
                name = unused_name(base, declared | self._columns.keys())
                self._columns[name] = ColumnDimension(table=table.id, column=field.column, is_time=is_time)
                kind = (
                    {"type": "time", "type_params": {"time_granularity": "day"}} if is_time else {"type": "categorical"}
                )
                added.append({"name": name, "expr": name_sql(field.column), **kind})
        return added

    def _metric(self, name: str, metrics: dict[str, Json], models: dict[str, Json]) -> DbtMetric:
        times: dict[str, str | None] = {}
        for simple in simple_inputs(name, metrics):
            parameters = simple["type_params"]["metric_aggregation_params"]
            if not (model := models.get(parameters["semantic_model"])):
                raise SenseError(f"It needs the semantic model '{parameters['semantic_model']}', which is left out.")
            table = self._tables[model["name"]]
            wanted = parameters.get("agg_time_dimension") or model.get("defaults", {}).get("agg_time_dimension")
            if not (time := next((one for one in model["dimensions"] if one["name"] == wanted), None)):
                raise SenseError(f"The pack has no column for its time, '{wanted}'.")
            if column := self._missing(simple["type_params"] | {"name": simple["name"]}, table):
                raise SenseError(f"The pack has no column '{column}' in {table.id}.")
            times.setdefault(table.id, next((self._schema.field(table.id, one).column for one in _columns(time)), None))
        metric = metrics[name]
        parameters = metric["type_params"].get("metric_aggregation_params", {})
        is_sum = not inputs_of(metric) and parameters["agg"] == "sum" and "non_additive_dimension" not in parameters
        return DbtMetric(
            tables=tuple(times),
            time=next(iter(times.values())),
            is_additive=is_sum,
            default=metric["type_params"].get("fill_nulls_with"),
            label=metric.get("label", ""),
            description=" ".join(metric.get("description", "").split()),
            text=describe(metric),
        )

    def _spines(self, configuration: Json, metrics: dict[str, DbtMetric]) -> list[Json]:
        """The time spines, the tables of dates that MetricFlow needs. Where the pack lacks dbt's, one is generated."""
        spines = configuration.get("time_spines") or [
            {
                "node_relation": dict(
                    zip(("schema_name", "alias"), re.findall(r"\w+", one["location"])[-2:], strict=False)
                ),
                "primary_column": {"name": one["column_name"], "time_granularity": one["grain"]},
            }
            for one in configuration.get("time_spine_table_configurations", ())
        ]
        for spine in spines:
            try:
                sql = table_sql(self._schema.catalog, self._stored(spine["node_relation"], ""))
            except SenseError:
                sql = self._generated_spine(spine, metrics)
            spine["node_relation"] = self._relation(sql)
        return list(spines)

    def _generated_spine(self, spine: Json, metrics: dict[str, DbtMetric]) -> str:
        years = sorted(self._years(metrics)) or [2000]
        name, grain = spine["primary_column"]["name"], spine["primary_column"]["time_granularity"]
        self.notes.append(
            f"The pack lacks dbt's time spine, {spine['node_relation']['alias']}, so cumulative and offset metrics "
            f"cover the years of the data, {years[0]} to {years[-1]}. Load that table to have dbt's own range."
        )
        for custom in spine.pop("custom_granularities", ()):
            self.omissions.append(Omission("custom granularity", custom["name"], "The pack lacks the time spine."))
        series = f"range(DATE '{years[0]}-01-01', DATE '{years[-1] + 1}-01-01', INTERVAL 1 {grain})"
        return f"(SELECT range AS {name_sql(name)} FROM {series})"

    def _years(self, metrics: dict[str, DbtMetric]) -> Iterator[int]:
        for metric in metrics.values():
            for field in self._schema.fields[metric.tables[0]].values():
                if field.kind in _TIME_KINDS and metric.time in (None, field.column):
                    column = self._schema.column(field)
                    yield from (int(one[:4]) for one in (column.minimum, column.maximum) if one and one[:4].isdigit())

    def _stored(self, relation: Json, name: str) -> Table:
        return LogicalTable(name, (relation["schema_name"], relation["alias"])).stored(self._schema.catalog)

    def _relation(self, sql: str) -> Json:
        self._relations.append(sql)
        return {"schema_name": RELATION_SCHEMA, "alias": f"t{len(self._relations) - 1}"}

    def _is_text(self, dimension: Json, table: Table) -> bool:
        """Whether the dimension's column was loaded as text, as a file's empty column of dates is."""
        return any(one.is_text and one.name.lower() == _sql(dimension).lower() for one in table.columns)

    def _missing(self, element: Json, table: Table) -> str | None:
        stored = {column.name.lower() for column in table.columns}
        return next((name for name in _columns(element) if name.lower() not in stored), None)


def _sql(element: Json) -> str:
    return str(element.get("expr") or element["name"])


def _columns(element: Json) -> list[str]:
    """The columns that an element's SQL reads. None are listed if it does not parse, which DuckDB will report."""
    with suppress(SenseError):
        return list(dict.fromkeys(one.name for one in parse(_sql(element), DIALECT).find_all(exp.Column)))
    return []


def _cleaned(value: Any, dialect: str, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _cleaned(one, dialect, name) for name, one in value.items() if name not in _DROPPED_KEYS}
    if isinstance(value, list):
        return [_cleaned(one, dialect) for one in value]
    return _transpiled(value, dialect) if key in ("expr", "where_sql_template") and dialect != DIALECT else value


def _transpiled(sql: str, dialect: str) -> str:
    """Translate SQL to DuckDB's dialect, keeping its Jinja references. SQL that does not parse stays as it is."""
    references = _JINJA.findall(sql)
    with suppress(SenseError):
        tree = parse(_JINJA.sub(lambda match: f"jinja_{references.index(match[0])}", sql), dialect)
        return re.sub(r"\bjinja_(\d+)\b", lambda match: references[int(match[1])], tree.sql(DIALECT, comments=False))
    return sql
