"""Resolves and runs every definition of a pack, to find those that are broken."""

from collections.abc import Callable, Iterator
from functools import partial

from sense_runtime.artifacts.database import Database
from sense_runtime.errors import SenseError
from sense_runtime.sql.compiler.statements import compile_query
from sense_runtime.sql.query import Aggregate, Output, Query
from sense_runtime.sql.semantics.declarations import naming
from sense_runtime.sql.semantics.model import SemanticModel


def broken_definitions(model: SemanticModel, database: Database) -> list[str]:
    """Run every definition, and return a message for each that fails, starting with its place in pack.json."""
    problems = []
    for place, to_sql in _definitions(model):
        try:
            with naming(place):
                database.query(to_sql())
        except SenseError as error:
            problems.append(str(error))
    return list(dict.fromkeys(problems))


def _definitions(model: SemanticModel) -> Iterator[tuple[str, Callable[[], str]]]:
    declared = model.declared
    yield from ((f"semantics.tables.{name}", partial(_table_sql, model, name)) for name in declared.tables)
    yield from ((f"semantics.metrics.{name}", partial(_metric_sql, model, name)) for name in declared.metrics)
    yield from ((f"semantics.segments.{name}", partial(_segment_sql, model, name)) for name in declared.segments)
    yield from ((f"semantics.queries.{at}", partial(_query_sql, model, at)) for at in range(len(declared.queries)))


def _table_sql(model: SemanticModel, name: str) -> str:
    table = model.resolve_table(name)
    return compile_query(Query((Output(Aggregate("count", table)),)), model.schema).sql


def _metric_sql(model: SemanticModel, name: str) -> str:
    return compile_query(Query((Output(model.metric(name).expression),), keeps_unmatched=True), model.schema).sql


def _segment_sql(model: SemanticModel, name: str) -> str:
    segment = model.segment(name)
    return compile_query(
        Query((Output(Aggregate("count", segment.table)),), where=segment.conditions), model.schema
    ).sql


def _query_sql(model: SemanticModel, at: int) -> str:
    template = model.template(at)
    return template.bind(template.example())
