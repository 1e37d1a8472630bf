"""Passes over what a pack inherits about data that it does not hold.

The pack that it extends may define, check and describe what this one leaves out, in any of the ways to leave something
out. That is no fault, while a name that the pack itself misspells still is one.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import sqlglot
from sqlglot import exp

from sense_runtime.artifacts.catalog import Catalog
from sense_runtime.artifacts.layout import SUMMARY_FILE
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.graph.planner.vocabulary import resolve
from sense_runtime.graph.store.model import BACKWARD, GraphSummary
from sense_runtime.pack.model import GraphSettings, Pack
from sense_runtime.sql.semantics.declarations import DIALECT, table_name, tables_behind

_Part = tuple[str, str]
"""A table as it is written, and one of its columns or nothing."""


def withhold_absent(base: Pack, catalog: Catalog, report: LoadReport) -> None:
    """Report as withheld each table and column that `base` names and the catalog lacks."""
    absent = set()
    for name, column in _named(base, catalog):
        if not (found := catalog.named(name)):
            absent.add(name)
        elif column and not any(one.name.lower() == column.lower() for table in found for one in table.columns):
            absent.add(f"{found[0].id}.{column}")
    report.withhold(f"It is in the pack '{base.name}', and not in this one.", sorted(absent))


def graph_words(own: GraphSettings, base: GraphSettings, graph: Path) -> GraphSettings:
    """`own`, without the words that `base` has for relations and node types that are not in the graph."""
    summary = GraphSummary.model_validate_json((graph / SUMMARY_FILE).read_bytes())
    cues = {
        name: words
        for name, words in own.relation_cues.items()
        if name not in base.relation_cues or resolve(name.removeprefix(BACKWARD), summary.relations)
    }
    labels = {
        name: words
        for name, words in own.type_labels.items()
        if name not in base.type_labels or resolve(name, summary.types)
    }
    return own.model_copy(update={"relation_cues": cues, "type_labels": labels})


def _named(base: Pack, catalog: Catalog) -> Iterator[_Part]:
    for table, suite in base.expectations.items():
        yield from ((table, str(column)) for one in suite for column in ("", *one.columns))
    semantics = base.semantics
    for table, described in semantics.tables.items():
        yield from ((table, column) for column in (described.time or "", *described.columns))
    for metric in semantics.metrics.values():
        yield from (part for sql in (metric.sql, metric.where) if sql for part in _in_sql(sql, metric.table, catalog))
    for segment in semantics.segments.values():
        yield from _in_sql(segment.where, segment.table, catalog)
    for query in semantics.queries:
        yield from _in_sql(query.sql, None, catalog)


def _in_sql(sql: str, table: str | None, catalog: Catalog) -> Iterator[_Part]:
    with suppress(sqlglot.errors.SqlglotError, RecursionError):  # The check of the definitions reports that.
        tree = sqlglot.parse_one(sql, DIALECT)
        own = {one.alias.lower() for one in tree.find_all(exp.CTE, exp.Alias, exp.Subquery)}
        own.update(name.lower() for one in tree.find_all(exp.CTE, exp.Subquery) for name in one.alias_column_names)
        tables = filter(None, [table, *map(table_name, tree.find_all(exp.Table))])
        yield from ((name, "") for name in tables if name.lower() not in own)
        # A bare name may be that of any table that keys lead to.
        stored = {column.name.lower() for one in catalog.tables for column in one.columns}
        for column in tree.find_all(exp.Column):
            if not column.is_star and (column.table or column.name.lower() not in own | stored):
                owners = tables_behind(column) or [table or ""]
                yield from ((owner, column.name) for owner in owners if owner and owner.lower() not in own)
