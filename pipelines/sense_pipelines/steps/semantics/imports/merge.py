"""Merges imported definitions with those of pack.json. What pack.json declares wins, and then the earlier import."""

from collections.abc import Sequence
from typing import TypeVar

from sense_pipelines.sources.definitions.model import LogicalModel, Omission, omission_notes
from sense_pipelines.steps.semantics.imports.conversion import ModelConverter
from sense_runtime.artifacts.catalog import Catalog
from sense_runtime.artifacts.database import Database
from sense_runtime.artifacts.dbt import DbtProject
from sense_runtime.errors import SenseError
from sense_runtime.pack.semantics import Described, Semantics, TableSemantics
from sense_runtime.sql.schema import Schema

D = TypeVar("D", bound=Described)


def with_imports(
    declared: Semantics, models: Sequence[LogicalModel], catalog: Catalog, database: Database, notes: list[str]
) -> tuple[Semantics, list[DbtProject]]:
    """Return `declared` with the models merged in, and the dbt projects whose metrics MetricFlow compiles.

    Whatever cannot be imported is added to `notes`.
    """
    schema, projects = Schema(catalog), list[DbtProject]()
    for model in models:
        taken = {*map(str.lower, declared.metrics), *(name for one in projects for name in one.metrics)}
        converter = ModelConverter(model, schema, database, taken)
        declared = _merged(declared, converter.run(), catalog)
        omissions = [*converter.omissions, *model.omissions]
        if model.semantic_manifest and model.semantic_manifest.get("metrics"):
            project = _dbt_project(model, schema, database, omissions, notes)
            reason = "pack.json, or an earlier import, defines a metric of that name."
            omissions += [Omission("metric", name, reason) for name in project.metrics if name in taken]
            kept = {name: one for name, one in project.metrics.items() if name not in taken}
            if kept:
                projects.append(project.model_copy(update={"metrics": kept}))
        notes += omission_notes(model.file, omissions)
    # The imports' paths are dropped, so that a shared build does not reveal the owner's folders.
    return declared.model_copy(update={"imports": []}), projects


def _dbt_project(
    model: LogicalModel, schema: Schema, database: Database, omissions: list[Omission], notes: list[str]
) -> DbtProject:
    from sense_pipelines.steps.semantics.imports.dbt_project import DbtImport  # MetricFlow is slow to load.

    try:
        project = (dbt := DbtImport(model, schema, database)).run()
    except SenseError as error:
        raise SenseError(f"semantics.import: {model.file} is not valid. {error}") from None
    omissions += dbt.omissions
    notes += dbt.notes
    return project


def _merged(first: Semantics, second: Semantics, catalog: Catalog) -> Semantics:
    """`first`, with what only `second` defines. `first` names its tables as the pack does, and `second` by id."""
    tables = dict(first.tables)
    keys = {found[0].id: name for name in tables if len(found := catalog.named(name)) == 1}
    for table_id, table in second.tables.items():
        name = keys.get(table_id) or catalog.short_name(catalog.table(table_id))
        own = tables.get(name, TableSemantics())
        columns, spellings = dict(own.columns), {column.lower(): column for column in own.columns}
        for column, described in table.columns.items():
            column = spellings.get(column.lower(), column)
            columns[column] = _with_gaps_filled(columns.get(column, Described()), described)
        merged = _with_gaps_filled(own, table).model_copy(update={"time": own.time or table.time, "columns": columns})
        if merged != TableSemantics():
            tables[name] = merged
    segments = {name.lower() for name in first.segments}
    questions = {question.casefold() for query in first.queries for question in query.questions}
    update = {
        "tables": tables,
        "metrics": first.metrics | second.metrics,  # No name is in both: `ModelConverter` omits those that are taken.
        "segments": first.segments
        | {name: one for name, one in second.segments.items() if name.lower() not in segments},
        "queries": first.queries + [one for one in second.queries if one.questions[0].casefold() not in questions],
    }
    return first.model_copy(update=update)


def _with_gaps_filled(first: D, second: D) -> D:
    """`first`, with the synonyms of both, and the description of `second` if it has none of its own."""
    synonyms = list(dict.fromkeys(first.synonyms + second.synonyms))
    return first.model_copy(update={"synonyms": synonyms, "description": first.description or second.description})
