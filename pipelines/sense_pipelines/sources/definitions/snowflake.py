"""Reads a Snowflake semantic model, in the YAML of Cortex Analyst and of semantic views."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from sense_pipelines.sources.definitions.model import (
    Element,
    Foreign,
    LogicalModel,
    LogicalTable,
    Omission,
    Relationship,
    StoredQuery,
)

_DIALECT = "snowflake"


class _Named(Foreign):
    name: str
    description: str = ""
    synonyms: tuple[str, ...] = ()


class _Element(_Named):
    expr: str = ""
    data_type: str = ""
    default_aggregation: str = ""
    access_modifier: str = ""
    non_additive_dimensions: tuple[Any, ...] = ()
    using_relationships: tuple[str, ...] = ()


class _BaseTable(Foreign):
    schema_name: str = Field("", alias="schema")
    table: str = ""


class _Key(Foreign):
    columns: tuple[str, ...] = ()


class _Table(_Named):
    base_table: _BaseTable
    primary_key: _Key = _Key()
    dimensions: tuple[_Element, ...] = ()
    time_dimensions: tuple[_Element, ...] = ()
    facts: tuple[_Element, ...] = ()
    measures: tuple[_Element, ...] = ()
    """The earlier name for facts."""
    filters: tuple[_Element, ...] = ()
    metrics: tuple[_Element, ...] = ()


class _Pair(Foreign):
    left_column: str
    right_column: str = ""
    type: str = ""


class _Relationship(Foreign):
    left_table: str
    right_table: str
    relationship_columns: tuple[_Pair, ...]


class _Query(Foreign):
    question: str
    sql: str


class _File(Foreign):
    tables: tuple[_Table, ...]
    relationships: tuple[_Relationship, ...] = ()
    metrics: tuple[_Element, ...] = ()
    verified_queries: tuple[_Query, ...] = ()


def is_model(data: dict[str, Any]) -> bool:
    tables = data.get("tables")
    return isinstance(tables, list) and any(isinstance(one, dict) and "base_table" in one for one in tables)


def read(file: str, data: dict[str, Any]) -> list[LogicalModel]:
    written, model = _File.model_validate(data), LogicalModel(file)
    model.tables = [_table(one, model) for one in written.tables]
    model.metrics = list(_elements("metric", written.metrics, model))
    model.queries = [StoredQuery(one.question, one.sql, _DIALECT) for one in written.verified_queries]
    for one in written.relationships:
        pairs = one.relationship_columns
        left, right = tuple(pair.left_column for pair in pairs), tuple(pair.right_column for pair in pairs)
        relationship = Relationship(one.left_table, left, one.right_table, right)
        if any(pair.type or not pair.right_column for pair in pairs):
            model.omissions.append(Omission("relationship", str(relationship), "It does not join on equal values."))
        else:
            model.relationships.append(relationship)
    return [model]


def _table(table: _Table, model: LogicalModel) -> LogicalTable:
    elements = (
        *_elements("dimension", table.dimensions, model),
        *_elements("time dimension", table.time_dimensions, model),
        *_elements("fact", table.facts + table.measures, model),
        *_elements("metric", table.metrics, model),
        *_elements("filter", table.filters, model),
    )
    base = table.base_table
    relation = tuple(part.strip('"') for part in (base.schema_name, base.table) if part) if base.table else ()
    return LogicalTable(table.name, relation, table.description, table.synonyms, table.primary_key.columns, elements)


def _elements(kind: Any, written: tuple[_Element, ...], model: LogicalModel) -> Iterator[Element]:
    for one in written:
        if one.non_additive_dimensions or one.using_relationships:
            key = "non_additive_dimensions" if one.non_additive_dimensions else "using_relationships"
            model.omissions.append(Omission(kind, one.name, f"Sense has nothing that stands for {key}."))
            continue
        yield Element(
            kind,
            one.name,
            one.expr or one.name,
            _DIALECT,
            one.description,
            one.synonyms,
            one.default_aggregation.lower(),
            is_date=one.data_type.lower() == "date",
            is_private=one.access_modifier.lower() == "private_access",
        )
