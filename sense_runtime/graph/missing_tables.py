"""Finds the tables that the graph leaves out, so that a result can say when it may be incomplete."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sense_runtime.artifacts.catalog import Table
from sense_runtime.artifacts.stores import Stores
from sense_runtime.artifacts.table_scans import not_searched_note
from sense_runtime.graph import graph_of
from sense_runtime.graph.store.model import GraphSummary
from sense_runtime.text.words import name_key, phrase_key, spell_out


@dataclass(frozen=True)
class MissingTable:
    table: Table
    name: str
    types: frozenset[str]
    """The node types that its rows would have edges with."""

    def is_named_in(self, text: str) -> bool:
        return f" {name_key(self.table.name)} " in f" {phrase_key(text)} "


def find_missing_tables(stores: Stores) -> list[MissingTable]:
    """Largest first. A table is left out if it is too large, or if its keys join only to such tables."""
    catalog, summary = stores.catalog, graph_of(stores).summary
    joined: dict[str, set[str]] = {}
    for table in catalog.tables:
        for target in (other for key in table.foreign_keys for other in catalog.named(key.table)):
            joined.setdefault(table.id, set()).add(catalog.short_name(target))
            joined.setdefault(target.id, set()).add(catalog.short_name(table))
    missing = [
        MissingTable(table, catalog.short_name(table), frozenset(joined[table.id]))
        for table in catalog.tables
        if table.id in joined
        and table.source not in summary.graph_sources
        and summary.types.get(catalog.short_name(table), 0) < table.rows
        and not _is_relation(table, summary)
    ]
    return sorted(missing, key=lambda one: -one.table.rows)


def relevant_tables(missing: Sequence[MissingTable], types: Collection[str], text: str) -> list[MissingTable]:
    """The tables that would have edges with nodes of these types, or that `text` names."""
    return [one for one in missing if not one.types.isdisjoint(types) or one.is_named_in(text)]


def missing_notes(missing: Sequence[MissingTable]) -> tuple[str, ...]:
    return not_searched_note([one.name for one in missing], "which the graph is built without. Use `nl2sql` or `sql`.")


def _is_relation(table: Table, summary: GraphSummary) -> bool:
    """Whether it is a junction table whose rows the graph holds as edges, under a relation named after it."""
    keyed = {column for key in table.foreign_keys for column in key.columns}
    return len(keyed) == len(table.columns) and any(
        spell_out(name) == spell_out(table.name) or spell_out(name).startswith(spell_out(table.id))
        for name in summary.relations
    )
