"""Drafts `semantics` from the conventions that the English parser would otherwise assume, for the owner to correct."""

import re
from collections.abc import Iterator
from typing import Any

import sqlglot

from sense_runtime.artifacts.catalog import Catalog
from sense_runtime.artifacts.database import Database
from sense_runtime.pack.semantics import MetricSpec, Semantics, TableSemantics
from sense_runtime.sql.compiler.statements import compile_query
from sense_runtime.sql.query import Aggregate, Expr, Output, Query
from sense_runtime.sql.schema import Schema
from sense_runtime.sql.semantics.conventions import Conventions
from sense_runtime.sql.semantics.declarations import DIALECT
from sense_runtime.sql.semantics.model import SemanticModel
from sense_runtime.sql.semantics.validation import broken_definitions
from sense_runtime.text.words import spell_out


def starter_semantics(catalog: Catalog, database: Database) -> dict[str, Any]:
    """Each table's time, and the usual metrics of the likeliest table of sales, if they run."""
    schema = Schema(catalog)
    conventions = Conventions(schema)
    tables = {
        catalog.short_name(table): TableSemantics(time=time.column)
        for table in catalog.tables
        if (time := conventions.time(table.id)) and not time.year
    }
    metrics = dict(_sales_metrics(schema, conventions))
    if broken_definitions(SemanticModel(schema, Semantics(metrics=metrics)), database):
        metrics = {}
    return Semantics(tables=tables, metrics=metrics).model_dump(exclude_defaults=True)


def _sales_metrics(schema: Schema, conventions: Conventions) -> Iterator[tuple[str, MetricSpec]]:
    def metric(function: str, table: str, argument: Expr | None = None) -> MetricSpec:
        owners = dict.fromkeys(filter(None, (table, conventions.header(table))))
        live = tuple(filter(None, map(conventions.not_deleted, owners)))
        query = Query((Output(Aggregate(function, table, argument)),), where=live)
        select = sqlglot.parse_one(compile_query(query, schema).sql, DIALECT)
        return MetricSpec(
            table=schema.catalog.short_name(schema.tables[table]),
            sql=select.expressions[0].unalias().sql(DIALECT, normalize_functions="lower"),
            where=where.this.sql(DIALECT) if (where := select.args.get("where")) else None,
        )

    for amount in conventions.sales[:1]:
        yield "revenue", metric("sum", amount.table, amount.expression)
        if quantity := conventions.quantity(amount.table):
            yield "units_sold", metric("sum", amount.table, quantity)
        header = conventions.header(amount.table) or amount.table
        noun = "_".join(re.findall("[a-z][a-z0-9]*", spell_out(schema.tables[header].name).lower())).removesuffix("s")
        yield f"{noun}_count", metric("count", header)
        yield f"average_{noun}_value", MetricSpec(formula=f"revenue / {noun}_count")
