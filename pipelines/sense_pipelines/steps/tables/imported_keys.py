"""Adds the keys that imported definitions declare. They rank below the source's own, and above inferred ones."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sense_pipelines.sources.definitions.model import LogicalModel, LogicalTable, Omission, Relationship, omission_notes
from sense_pipelines.sources.names import find_name
from sense_runtime.artifacts.catalog import Catalog, ForeignKey, Table, quote
from sense_runtime.errors import SenseError

if TYPE_CHECKING:  # Every build calls `imported_keys`.
    import duckdb


@dataclass(frozen=True)
class ImportedKeys:
    """An imported model's keys. Tables depend only on these, so a changed metric does not reload them."""

    file: str
    primary: tuple[LogicalTable, ...]
    foreign: tuple[tuple[Relationship, LogicalTable, LogicalTable], ...]


def imported_keys(models: Sequence[LogicalModel]) -> list[ImportedKeys]:
    return [
        ImportedKeys(
            model.file,
            tuple(_keyed(model, one.name, one.primary_key) for one in model.tables if one.primary_key),
            tuple(
                (one, _keyed(model, one.table, one.columns), _keyed(model, one.parent, one.references))
                for one in model.relationships
            ),
        )
        for model in models
    ]


def with_imported_keys(
    database: "duckdb.DuckDBPyConnection", tables: Sequence[Table], imports: Sequence[ImportedKeys], notes: list[str]
) -> list[Table]:
    catalog, keyed = Catalog(tables=tuple(tables)), {table.id: table for table in tables}
    for keys in imports:
        omissions = []
        for logical in keys.primary:
            with suppress(SenseError):  # The semantics step lists the tables and the columns that are missing.
                stored, columns = _resolve(logical, catalog)
                if not keyed[stored.id].primary_key and _identifies(database, stored, columns):
                    keyed[stored.id] = keyed[stored.id].model_copy(update={"primary_key": columns})
                elif not keyed[stored.id].primary_key:
                    omissions.append(Omission("primary key of", logical.name, "Its values repeat, or some are empty."))
        for relationship, child, parent in keys.foreign:
            try:
                keyed |= _linked(keyed, catalog, child, parent)
            except SenseError as error:
                omissions.append(Omission("relationship", str(relationship), str(error)))
        notes += omission_notes(keys.file, omissions)
    return list(keyed.values())


def _keyed(model: LogicalModel, name: str, columns: tuple[str, ...]) -> LogicalTable:
    """The table with nothing but these columns, by their physical names."""
    table = model.table(name) or LogicalTable(name, (name,))
    physical = (element.sql if (element := table.element(one)) else one for one in columns)
    return LogicalTable(table.name, table.relation, primary_key=tuple(physical))


def _resolve(logical: LogicalTable, catalog: Catalog) -> tuple[Table, tuple[str, ...]]:
    table = logical.stored(catalog)
    return table, tuple(_columns(table, logical.primary_key))


def _columns(table: Table, names: Sequence[str]) -> Iterator[str]:
    for name in names:
        if not (found := find_name(name.strip('"`'), [column.name for column in table.columns])):
            raise SenseError(f"'{name}' is not a column of {table.id}.")
        yield found


def _linked(keyed: dict[str, Table], catalog: Catalog, child: LogicalTable, parent: LogicalTable) -> dict[str, Table]:
    (table, columns), (target, references) = _resolve(child, catalog), _resolve(parent, catalog)
    if not columns or len(columns) != len(references):
        raise SenseError("Its two sides do not have the same number of columns.")
    known = keyed[table.id].foreign_keys
    if any(key.columns == columns for key in known):
        return {}
    key = ForeignKey(columns=columns, table=target.id, references=references)
    return {table.id: keyed[table.id].model_copy(update={"foreign_keys": (*known, key)})}


def _identifies(database: "duckdb.DuckDBPyConnection", table: Table, key: tuple[str, ...]) -> bool:
    if any(column.nulls for column in table.columns if column.name in key):
        return False
    rows = f"SELECT DISTINCT {', '.join(map(quote, key))} FROM {quote(table.source, table.name)}"
    return database.execute(f"SELECT count(*) FROM ({rows})").fetchall()[0][0] == table.rows  # type: ignore[no-any-return]
