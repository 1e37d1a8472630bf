"""Nodes and edges from table rows and their foreign keys."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from sense_pipelines.steps.graph.relations import KeyRelation, key_relations
from sense_pipelines.steps.graph.staging import StagedGraph
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.catalog import Catalog, ForeignKey, Table, quote
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.limits import Limit

_ATTACHED = "_tables"


@dataclass(frozen=True)
class _KeyTable:
    """A numbered copy of a table's key columns. They are named by position, so none clashes with `node` or `name`."""

    table: Table
    copy: str
    key_columns: set[str]

    def column(self, name: str) -> str:
        return f"c{[column.name for column in self.table.columns].index(name)}"

    def type(self, name: str) -> str:
        return next(column.type for column in self.table.columns if column.name == name)

    def text(self, names: Iterable[str], separator: str) -> str:
        return f"concat_ws('{separator}', {', '.join(f'{self.column(name)}::VARCHAR' for name in names)})"


def add_foreign_keys(graph: StagedGraph, folder: Path, graph_sources: Collection[str]) -> None:
    """The tables of `graph_sources` were made from a graph, which is added as it is."""
    catalog = Catalog.model_validate_json((folder / layout.CATALOG_FILE).read_bytes())
    relations = key_relations(
        _small_enough([one for one in catalog.tables if one.source not in graph_sources], graph.report)
    )
    if not relations:
        return
    file = str(folder / layout.DATABASE_FILE).replace("'", "''")  # ATTACH takes no parameters.
    graph.run(f"ATTACH '{file}' AS {_ATTACHED} (READ_ONLY)")
    node_tables = {table for relation in relations.values() for table in relation.ends}
    used = _key_columns(relations.values())
    copies = {t.id: _KeyTable(t, f"rows{n}", used[t.id]) for n, t in enumerate(catalog.tables) if t.id in used}
    for table_id, rows in copies.items():
        node_type = catalog.short_name(rows.table)
        _copy(graph, rows, node_type)
        if table_id in node_tables:
            graph.run(f"INSERT INTO nodes SELECT node, name, $type, named FROM {rows.copy}", type=node_type)
    for name, relation in relations.items():
        _add_edges(graph, name, relation, copies)


def _small_enough(tables: Sequence[Table], report: LoadReport) -> list[Table]:
    limit = Limit.GRAPH_TABLE_ROWS
    keyed = {end for table in tables for key in table.foreign_keys for end in (table.id, key.table)}
    report.notes += [
        f"Graph: left out {table.id}, whose {table.rows:,} rows are over the limit of {limit.get():,}. "
        f"Raise {limit.setting} to include it."
        for table in tables
        if table.id in keyed and table.rows > limit.get()
    ]
    return [table for table in tables if table.rows <= limit.get()]


def _key_columns(relations: Iterable[KeyRelation]) -> dict[str, set[str]]:
    used: dict[str, set[str]] = {}
    for relation in relations:
        for key in relation.keys:
            used.setdefault(relation.table.id, set()).update(key.columns)
            used.setdefault(key.table, set()).update(key.references)
    return used


def _copy(graph: StagedGraph, rows: _KeyTable, node_type: str) -> None:
    table = rows.table
    columns = ", ".join(f"{quote(column.name)} AS {rows.column(column.name)}" for column in table.columns)
    label = f"nullif(trim({rows.text(table.label, ' ')}), '')" if table.label else "NULL"
    key = rows.text(table.primary_key, "/") if table.primary_key else "number"
    kept = ", ".join(rows.column(column.name) for column in table.columns if column.name in rows.key_columns)
    graph.run(
        f"""CREATE TABLE {rows.copy} AS
        SELECT $first + number - 1 AS node, coalesce({label}, concat($type, ' ', {key})) AS name,
            {label} IS NOT NULL AS named, {kept}
        FROM (SELECT row_number() OVER () AS number, {columns} FROM {quote(_ATTACHED, table.source, table.name)})""",
        first=graph.next_id(),
        type=node_type,
    )


def _add_edges(graph: StagedGraph, name: str, relation: KeyRelation, copies: Mapping[str, _KeyTable]) -> None:
    rows = copies[relation.table.id]
    columns = list(dict.fromkeys(column for key in relation.keys for column in key.columns))
    joins = " ".join(_join(rows, key, copies[key.table], f"end{n}") for n, key in enumerate(relation.keys))
    # As in SQL, a key with a null in it refers to nothing and breaks no rule.
    filled = " AND ".join(f"{rows.column(column)} IS NOT NULL" for column in columns)
    subject, object_ = ("end0.target", "end1.target") if relation.origin else ("node", "end0.target")
    joined = f"FROM {rows.copy} {joins} WHERE {filled}"
    graph.run(
        f"INSERT INTO edges SELECT {subject}, {object_}, $relation, $source {joined} "
        f"AND {subject} + {object_} IS NOT NULL",
        relation=name,
        source=relation.table.source,
    )
    targets = " or ".join(dict.fromkeys(key.table for key in relation.keys))
    graph.report_dropped(
        name,
        f"the key matches no single row of {targets}",
        f"SELECT concat(name, ' has ', $columns, ' ', {rows.text(columns, '/')}) AS example {joined} "
        f"AND {subject} + {object_} IS NULL",
        columns="/".join(columns),
    )


def _join(rows: _KeyTable, key: ForeignKey, target: _KeyTable, alias: str) -> str:
    """Joins `alias.target`, the node that the key refers to. A value that several rows share refers to none."""
    values, tests = [], []
    for n, (column, reference) in enumerate(zip(key.columns, key.references, strict=True)):
        # Between other types, DuckDB would convert one side and fail on the first value that does not fit.
        cast = "" if _type_family(rows.type(column)) == _type_family(target.type(reference)) else "::VARCHAR"
        values.append(f"{target.column(reference)}{cast} AS k{n}")
        tests.append(f"{rows.column(column)}{cast} = {alias}.k{n}")
    unique = f"SELECT {', '.join(values)}, min(node) AS target FROM {target.copy} GROUP BY ALL HAVING count(*) = 1"
    return f"LEFT JOIN ({unique}) {alias} ON {' AND '.join(tests)}"


def _type_family(type_: str) -> str:
    if re.fullmatch(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DECIMAL\(.*\)|FLOAT|DOUBLE", type_):
        return "number"
    return "timestamp" if re.fullmatch(r"DATE|TIMESTAMP[\w ]*", type_) else type_
