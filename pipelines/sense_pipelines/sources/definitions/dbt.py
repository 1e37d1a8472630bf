"""Reads the tables, descriptions and relationships in dbt's `manifest.json` and `semantic_manifest.json`."""

import re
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
)

MANIFEST_FILE = "manifest.json"
SEMANTIC_MANIFEST_FILE = "semantic_manifest.json"

_RELATIONS = ("model", "seed", "snapshot")
_QUOTED = re.compile(r"""['"]([^'"]+)['"]""")
_ADAPTER_DIALECTS = {"sqlserver": "tsql", "synapse": "tsql"}


class _Constraint(Foreign):
    type: str
    columns: tuple[str, ...] = ()
    to: str = ""
    to_columns: tuple[str, ...] = ()
    expression: str = ""
    """The earlier way to write a foreign key: `schema.table (column)`."""


class _Column(Foreign):
    name: str
    description: str = ""
    constraints: tuple[_Constraint, ...] = ()


class _Test(Foreign):
    name: str = ""
    kwargs: dict[str, Any] = Field(default_factory=dict)


class _Node(Foreign):
    resource_type: str
    name: str
    alias: str = ""
    identifier: str = ""
    schema_name: str = Field("", alias="schema")
    description: str = ""
    columns: dict[str, _Column] = Field(default_factory=dict)
    constraints: tuple[_Constraint, ...] = ()
    test_metadata: _Test = _Test()

    @property
    def table(self) -> str:
        return self.alias or self.identifier or self.name

    def all_constraints(self, kind: str) -> list[_Constraint]:
        own = [c.model_copy(update={"columns": (one.name,)}) for one in self.columns.values() for c in one.constraints]
        return [one for one in (*self.constraints, *own) if one.type == kind]


class _Metadata(Foreign):
    adapter_type: str = "duckdb"


class _Manifest(Foreign):
    metadata: _Metadata
    nodes: dict[str, _Node]
    sources: dict[str, _Node] = Field(default_factory=dict)


class _Element(Foreign):
    name: str
    type: str = ""
    expr: str = ""
    description: str = ""


class _Relation(Foreign):
    alias: str
    schema_name: str = ""


class _Defaults(Foreign):
    agg_time_dimension: str = ""


class _SemanticModel(Foreign):
    name: str
    description: str = ""
    node_relation: _Relation
    defaults: _Defaults = _Defaults()
    entities: tuple[_Element, ...] = ()
    dimensions: tuple[_Element, ...] = ()


class _SemanticManifest(Foreign):
    semantic_models: tuple[_SemanticModel, ...]
    saved_queries: tuple[_Element, ...] = ()


def is_manifest(data: dict[str, Any]) -> bool:
    return "nodes" in data and isinstance(data.get("metadata"), dict) and "dbt_schema_version" in data["metadata"]


def is_semantic_manifest(data: dict[str, Any]) -> bool:
    return "semantic_models" in data and "project_configuration" in data


def read_manifest(file: str, data: dict[str, Any]) -> list[LogicalModel]:
    from sqlglot import Dialect

    manifest = _Manifest.model_validate(data)
    nodes = [one for one in manifest.nodes.values() if one.resource_type in _RELATIONS]
    # A model often has the name of the raw table that it cleans, and is then the one that a pack would load.
    taken = {name.lower() for one in nodes for name in (one.name, one.table)}
    nodes += [one for one in manifest.sources.values() if taken.isdisjoint({one.name.lower(), one.table.lower()})]
    dialect = _ADAPTER_DIALECTS.get(adapter := manifest.metadata.adapter_type, adapter)
    model = LogicalModel(file, list(map(_table, nodes)), dialect=dialect if Dialect.get(dialect) else "")
    model.relationships = [key for node in nodes for key in _constraints(node)]
    for test in (one.test_metadata for one in manifest.nodes.values() if one.test_metadata.name == "relationships"):
        child, column, parent, reference = (
            str(test.kwargs.get(key)) for key in ("model", "column_name", "to", "field")
        )
        model.relationships.append(Relationship(_target(child), (column,), _target(parent), (reference,)))
    return [model]


def read_semantic_manifest(file: str, data: dict[str, Any]) -> list[LogicalModel]:
    manifest = _SemanticManifest.model_validate(data)
    model = LogicalModel(file, list(map(_semantic_table, manifest.semantic_models)), semantic_manifest=data)
    model.relationships = list(_entity_links(manifest.semantic_models))
    reason = "Ask the metrics tool for the same metrics and dimensions."
    model.omissions = [Omission("saved query", one.name, reason) for one in manifest.saved_queries]
    return [model]


def _table(node: _Node) -> LogicalTable:
    from sqlglot import exp

    columns = tuple(
        Element("column", one.name, exp.column(one.name, quoted=True).sql(), description=one.description)
        for one in node.columns.values()
        if one.description
    )
    key = next((one.columns for one in node.all_constraints("primary_key")), ())
    return LogicalTable(node.name, (node.schema_name, node.table), node.description, (), key, columns)


def _constraints(node: _Node) -> Iterator[Relationship]:
    for one in node.all_constraints("foreign_key"):
        parent, _, listed = one.expression.rpartition("(")
        references = one.to_columns or tuple(re.findall(r"\w+", listed))
        yield Relationship(node.name, one.columns, _target(one.to or parent), references)


def _target(written: str) -> str:
    """The last name in `ref('orders')`, `source('shop', 'orders')` or `db.shop.orders`."""
    name = written.rpartition(".")[2] if "(" not in written else written
    return str((_QUOTED.findall(name) or [name.strip(" `")])[-1])


def _semantic_table(model: _SemanticModel) -> LogicalTable:
    time = model.defaults.agg_time_dimension
    elements = tuple(
        Element("time dimension" if one.name == time else "column", one.name, one.expr or one.name, "", one.description)
        for one in model.dimensions
    )
    key = tuple(one.expr or one.name for one in model.entities if one.type == "primary")
    relation = model.node_relation.schema_name, model.node_relation.alias
    return LogicalTable(model.name, relation, model.description, (), key, elements)


def _entity_links(models: tuple[_SemanticModel, ...]) -> Iterator[Relationship]:
    """Each model with an entity refers to the model that the entity identifies, or of several to its namesake."""
    uses: dict[str, list[tuple[_SemanticModel, _Element]]] = {}
    for model in models:
        for entity in model.entities:
            uses.setdefault(entity.name, []).append((model, entity))
    for name, found in uses.items():
        if owners := [(model, entity) for model, entity in found if entity.type in ("primary", "unique")]:
            parent, key = max(owners, key=lambda one: (one[1].type == "primary", one[0].name.startswith(name)))
            for model, entity in found:
                if model.node_relation != parent.node_relation:
                    yield Relationship(model.name, (entity.expr or name,), parent.name, (key.expr or name,))
