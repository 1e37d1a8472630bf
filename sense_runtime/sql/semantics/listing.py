"""A build's definitions as lists for agents to read: in `metrics`, in `describe` and beside a schema."""

from dataclasses import replace
from typing import Any

from sense_runtime.artifacts.catalog import Column, Table
from sense_runtime.pack.semantics import Described
from sense_runtime.routing.rendering.listings import Listing
from sense_runtime.sql.query import tables_of
from sense_runtime.sql.schema_text import Excerpt
from sense_runtime.sql.semantics.model import Definition, SemanticModel


def definition_listings(model: SemanticModel, table: Table | None = None) -> list[Listing]:
    """List the metrics, segments and verified queries. With a table, list only its metrics and segments."""
    metrics = [one for one in model.metrics.values() if not table or table.id in tables_of(one.expression)]
    segments = [one for one in model.segments.values() if not table or table.id == one.table]
    queries = [(" | ".join(one.questions), one.model_dump()) for one in model.declared.queries if not table]
    listings = [
        Listing("metrics", list(map(_item, metrics))),
        Listing("segments", list(map(_item, segments))),
        Listing("verified_queries", queries),
    ]
    return [one for one in listings if one.items]


def described(model: SemanticModel, table: Table) -> Table:
    """The table with what is declared of it and of its columns, ahead of the source's own comments."""
    if not (declared := model.tables.get(table.id)):
        return table
    by_name = {model.schema.field(table.id, name).column: one for name, one in declared.columns.items()}

    def column(stored: Column) -> Column:
        return stored.model_copy(update={"comment": _comment(by_name.get(stored.name, Described()), stored.comment)})

    time = f"Its time is {declared.time}." if declared.time else ""
    comment = _comment(declared, table.comment, time)
    return table.model_copy(update={"comment": comment, "columns": tuple(map(column, table.columns))})


def described_excerpt(model: SemanticModel, excerpt: Excerpt) -> Excerpt:
    return replace(excerpt, tables=tuple(described(model, table) for table in excerpt.tables))


def _item(definition: Definition) -> tuple[str, dict[str, Any]]:
    about = _comment(Described(description=definition.description, synonyms=list(definition.synonyms)))
    line = " ".join(f"{definition.name} = {definition.text}{' -- ' if about else ''}{about}".split())
    data = {"name": definition.name, "definition": definition.text, "description": definition.description}
    return line, data | {"synonyms": list(definition.synonyms)}


def _comment(declared: Described, stored: str = "", time: str = "") -> str:
    synonyms = f"Also called {', '.join(declared.synonyms)}" if declared.synonyms else ""
    sentences = list(
        dict.fromkeys(filter(None, (one.strip() for one in (declared.description, stored, synonyms, time))))
    )
    return " ".join([*(one if one[-1] in ".?!" else f"{one}." for one in sentences[:-1]), *sentences[-1:]])
