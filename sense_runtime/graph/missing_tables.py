"""The tables whose keys the graph lacks, so that no result passes for complete when it may not be."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sense_runtime.artifacts.catalog import Table
from sense_runtime.artifacts.stores import Stores
from sense_runtime.artifacts.table_scans import not_searched_note
from sense_runtime.graph import graph_of
from sense_runtime.graph.store.model import GraphSummary
from sense_runtime.text.words import phrase_key, spell_out


@dataclass(frozen=True)
class Gap:
    table: Table
    name: str
    types: frozenset[str]
    """The node types that its rows would have edges with."""

    def is_named_in(self, text: str) -> bool:
        return f" {phrase_key(spell_out(self.table.name))} " in f" {phrase_key(text)} "


def find_gaps(stores: Stores) -> list[Gap]:
    """The largest first. One that is too large is left out, and with it those that keys join to nothing else."""
    catalog, summary = stores.catalog, graph_of(stores).summary
    joined: dict[str, set[str]] = {}
    for table in catalog.tables:
        for target in (other for key in table.foreign_keys for other in catalog.named(key.table)):
            joined.setdefault(table.id, set()).add(catalog.short_name(target))
            joined.setdefault(target.id, set()).add(catalog.short_name(table))
    gaps = [
        Gap(table, catalog.short_name(table), frozenset(joined[table.id]))
        for table in catalog.tables
        if table.id in joined
        and summary.types.get(catalog.short_name(table), 0) < table.rows
        and not _is_relation(table, summary)
    ]
    return sorted(gaps, key=lambda gap: -gap.table.rows)


def near(gaps: Sequence[Gap], types: Collection[str], text: str) -> list[Gap]:
    """Those that would have edges with nodes of these types, or that `text` names."""
    return [gap for gap in gaps if not gap.types.isdisjoint(types) or gap.is_named_in(text)]


def gap_notes(gaps: Sequence[Gap]) -> tuple[str, ...]:
    return not_searched_note([gap.name for gap in gaps], "which the graph is built without. Use `nl2sql` or `sql`.")


def _is_relation(table: Table, summary: GraphSummary) -> bool:
    """A junction table has no nodes. Its rows are the edges of a relation that is named after it."""
    keyed = {column for key in table.foreign_keys for column in key.columns}
    return len(keyed) == len(table.columns) and any(
        spell_out(name) == spell_out(table.name) or spell_out(name).startswith(spell_out(table.id))
        for name in summary.relations
    )
