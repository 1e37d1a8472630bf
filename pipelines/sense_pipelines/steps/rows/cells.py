"""Reads tables, and the nodes of triples sources, as rows of text cells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from sense_runtime.artifacts import duckdb_connection, layout
from sense_runtime.artifacts.catalog import Catalog, Table
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.artifacts.rows import MAX_CELL_CHARS, MAX_NODE_FACTS, IndexedTable
from sense_runtime.graph.store.reader import Graph
from sense_runtime.limits import Limit
from sense_runtime.text.words import spell_out

Cells = list[str | None]


@dataclass(frozen=True)
class TableCells:
    table: IndexedTable
    header: str
    """The names and comments, which describe every row."""
    rows: list[Cells]


def table_cells(tables: Path, report: LoadReport) -> Iterator[TableCells]:
    catalog = Catalog.model_validate_json((tables / layout.CATALOG_FILE).read_bytes())
    with duckdb_connection.connect(tables / layout.DATABASE_FILE, read_only=True) as database:
        for table in catalog.tables:
            if table.rows and _small_enough(table.id, table.rows, report):
                yield _read_table(database, table)


def _read_table(database: duckdb.DuckDBPyConnection, table: Table) -> TableCells:
    indexed = IndexedTable.of(table)
    rows = [list(row) for row in database.execute(indexed.cells_query()).fetchall()]
    columns = (f"{spell_out(one.name)} {one.comment}" for one in table.columns if one.name in indexed.columns)
    header = "\n".join([spell_out(table.name), table.comment, *columns])
    return TableCells(indexed, header, rows)


def node_cells(graph: Graph, sources: Sequence[str], report: LoadReport) -> Iterator[TableCells]:
    """Each triples source as a table, with a row for each subject that holds its name and its facts.

    Edges from keys are left out, since they are in the tables' rows already.
    """
    for source in sources:
        edges = pa.table(graph.edges).filter(pc.equal(graph.edges["source"], source)).sort_by("subject")
        if not len(edges) or not _small_enough(source, len(edges["subject"].unique()), report):
            continue
        names = graph.nodes["name"].to_pylist()
        rows: list[Cells] = []
        triples = zip(*(edges[name].to_pylist() for name in ("subject", "relation", "object")), strict=True)
        for subject, facts in groupby(triples, lambda triple: triple[0]):
            pairs = ((relation, names[object_]) for _, relation, object_ in islice(facts, MAX_NODE_FACTS))
            rows.append([names[subject], *(cell[:MAX_CELL_CHARS] for pair in pairs for cell in pair)])
        header = "\n".join(map(spell_out, edges["relation"].unique().to_pylist()))
        yield TableCells(IndexedTable(source, "", [], "", 0, len(rows)), header, rows)


def _small_enough(name: str, rows: int, report: LoadReport) -> bool:
    limit = Limit.KEYWORD_ROWS
    if rows > limit.get():
        report.notes.append(
            f"{name} has {rows:,} rows, over {limit.setting} ({limit.get():,}), so they are not indexed by keyword."
        )
    return rows <= limit.get()
