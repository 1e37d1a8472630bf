"""Decides each table's keys: those in pack.json first, then those of the source, then those that are inferred."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import duckdb

from sense_pipelines.sources.names import find_name
from sense_pipelines.steps.tables.inclusion import Inclusions
from sense_pipelines.steps.tables.key_inference import ForeignKeyFinder, infer_primary_key
from sense_pipelines.steps.tables.loading import column_named
from sense_runtime.artifacts.catalog import Catalog, ForeignKey, Table, quote
from sense_runtime.errors import SenseError, suggest
from sense_runtime.pack.sources import TableSpec
from sense_runtime.text.budget import counted


def with_keys(
    database: duckdb.DuckDBPyConnection,
    inclusions: Inclusions,
    tables: Sequence[Table],
    specs: Mapping[str, TableSpec],
    notes: list[str],
) -> list[Table]:
    unlinked = Catalog(tables=tuple(tables))
    specs = {table.id: _applicable(specs[table.id], table, unlinked) for table in tables}
    primary_keys = {table.id: _primary_key(database, table, specs[table.id], unlinked) for table in tables}
    catalog = Catalog(tables=tuple(one.model_copy(update={"primary_key": primary_keys[one.id]}) for one in tables))
    finder = ForeignKeyFinder(inclusions, catalog)
    keyed = []
    for table in catalog.tables:
        declared = [
            _declared_key(inclusions, table, column, target, catalog, notes)
            for column, target in specs[table.id].foreign_keys.items()
        ]
        replaced = {key.columns for key in declared}
        given = (_resolved(table, key, catalog, notes) for key in table.foreign_keys if key.columns not in replaced)
        keys = list(dict.fromkeys([*declared, *filter(None, given)]))
        keys += finder.foreign_keys(table, {column for key in keys for column in key.columns})
        keyed.append(table.model_copy(update={"foreign_keys": tuple(keys)}))
    return keyed


def _applicable(spec: TableSpec, table: Table, catalog: Catalog) -> TableSpec:
    """An inherited entry, without the keys whose columns this pack leaves out."""
    if not spec.inherited:
        return spec
    foreign_keys = {}
    for column, target in spec.foreign_keys.items():
        with suppress(SenseError):
            _target(table, column_named(column, _names(table), table.id, "foreignKeys"), target, catalog)
            foreign_keys[column] = target
    is_whole = all(find_name(name, _names(table)) for name in spec.primary_key or ())
    return spec.model_copy(update={"primary_key": spec.primary_key if is_whole else None, "foreign_keys": foreign_keys})


def _names(table: Table) -> list[str]:
    return [column.name for column in table.columns]


def _primary_key(
    database: duckdb.DuckDBPyConnection, table: Table, spec: TableSpec, catalog: Catalog
) -> tuple[str, ...]:
    if spec.primary_key is None:
        return table.primary_key or infer_primary_key(table, catalog)
    key = tuple(dict.fromkeys(column_named(name, _names(table), table.id, "primaryKey") for name in spec.primary_key))
    advice = "Correct the data, or declare the columns that together identify a row."
    for column in table.columns:
        if column.name in key and column.nulls:
            raise SenseError(
                f"{table.id}: primaryKey column '{column.name}' is empty in {counted(column.nulls, 'row')}. {advice}"
            )
    if key:
        columns = ", ".join(map(quote, key))
        repeated = database.execute(
            f"SELECT concat_ws(', ', {columns}), count(*) FROM {quote(table.source, table.name)} "
            f"GROUP BY {columns} HAVING count(*) > 1 ORDER BY 2 DESC, 1 LIMIT 1"
        ).fetchone()
        if repeated:
            raise SenseError(
                f"{table.id}: the primaryKey is not unique: '{repeated[0]}' is in {repeated[1]:,} rows. {advice}"
            )
    return key


def _declared_key(
    inclusions: Inclusions, table: Table, column: str, target: str, catalog: Catalog, notes: list[str]
) -> ForeignKey:
    column = column_named(column, _names(table), table.id, "foreignKeys")
    parent, reference = _target(table, column, target, catalog)
    if missing := inclusions.unmatched_values(table, column, parent, reference):
        notes.append(f"{table.id}.{column} has {counted(missing, 'value')} that {parent.id}.{reference} does not.")
    return ForeignKey(columns=(column,), table=parent.id, references=(reference,))


def _target(table: Table, column: str, target: str, catalog: Catalog) -> tuple[Table, str]:
    # Any name may hold a dot, so each is tried as the one before the column. The table's own source comes first.
    for at in (at for at, character in enumerate(target) if character == "."):
        parents = catalog.named(f"{table.source}.{target[:at]}") or catalog.named(target[:at])
        found = [(parent, name) for parent in parents if (name := find_name(target[at + 1 :], _names(parent)))]
        if len(found) == 1:
            return found[0]
        if found:
            choices = ", ".join(f"{parent.id}.{name}" for parent, name in found)
            raise SenseError(
                f"{table.id}.{column} refers to '{target}', which several sources have. Use one of: {choices}."
            )
    known = (
        f"{name}.{one.name}" for t in catalog.tables for name in {t.id, catalog.short_name(t)} for one in t.columns
    )
    raise SenseError(
        f"{table.id}.{column} refers to '{target}', which is not a loaded table.column. {suggest(target, known)}"
    )


def _resolved(table: Table, key: ForeignKey, catalog: Catalog, notes: list[str]) -> ForeignKey | None:
    """A reader's key in the catalog's own spelling, or nothing if its target is not there."""
    for parent in catalog.named(key.table):
        found = [find_name(name, _names(parent)) for name in key.references or parent.primary_key]
        references = tuple(filter(None, found))
        if len(references) == len(found) == len(key.columns):
            return key.model_copy(update={"table": parent.id, "references": references})
    target = f"{key.table} ({', '.join(key.references) or 'its primary key'})"
    notes.append(
        f"{table.id}: dropped the foreign key on {', '.join(key.columns)}, because {target} is not in the build."
    )
    return None
