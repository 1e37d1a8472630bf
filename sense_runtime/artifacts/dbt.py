"""What a build keeps of its dbt projects, so that MetricFlow can compile their metrics with no dbt at hand."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter

from sense_runtime.artifacts.layout import DBT_FILE

RELATION_SCHEMA = "sense_relation"
"""The stored manifest calls each relation `sense_relation.t<N>`, since MetricFlow cannot quote a table's name."""


class DbtMetric(BaseModel, frozen=True):
    tables: tuple[str, ...]
    """The ids of the tables whose rows it aggregates."""
    time: str | None
    """The column of the first table that its `metric_time` is read from."""
    is_additive: bool
    """Its groups add up to its total."""
    default: int | None
    """Its `fill_nulls_with`."""
    label: str
    description: str
    text: str
    """The definition, for people to read."""


class DbtDimension(BaseModel, frozen=True):
    table: str
    sql: str
    grain: str | None = None
    """Set for a time dimension."""


class ColumnDimension(BaseModel, frozen=True):
    table: str
    column: str
    is_time: bool
    """It truncates to a grain. A date column has one such dimension, and one that gives its value as it is."""


class DbtProject(BaseModel, frozen=True):
    manifest: dict[str, Any]
    """The semantic manifest, with its SQL in DuckDB's dialect and with `columns` added as dimensions."""
    relations: list[str]
    """For each relation's number, a table or a subquery as a FROM clause has it."""
    metrics: dict[str, DbtMetric]
    dimensions: dict[str, DbtDimension]
    """Those that dbt declares, as `entity__dimension`."""
    columns: dict[str, ColumnDimension]
    """By the name of the dimension that was added for it."""


DBT_PROJECTS = TypeAdapter(list[DbtProject])


def read_dbt_projects(folder: Path | None) -> list[DbtProject]:
    """The dbt projects stored in the folder of the `semantics` step, if there are any."""
    return DBT_PROJECTS.validate_json(file.read_bytes()) if folder and (file := folder / DBT_FILE).exists() else []
