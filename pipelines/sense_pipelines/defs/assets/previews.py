"""Reads a step's result for what its asset shows: counts, schema and a preview."""

import base64
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import islice

import dagster as dg
import duckdb
import numpy as np
import pyarrow as pa

from sense_pipelines.build.cache import StepResult
from sense_pipelines.build.workspace import Workspace
from sense_pipelines.defs.assets.display import MAX_LISTED, Metadata, markdown
from sense_runtime.artifacts import duckdb_connection, layout
from sense_runtime.artifacts.arrow import map_arrow
from sense_runtime.artifacts.catalog import Column, Table, quote
from sense_runtime.artifacts.dbt import read_dbt_projects
from sense_runtime.artifacts.documents import Documents
from sense_runtime.artifacts.index import Index
from sense_runtime.artifacts.rows import RowIndex
from sense_runtime.graph.store.reader import Graph
from sense_runtime.pack.semantics import Semantics
from sense_runtime.retrieval.clusters import Cluster, from_table
from sense_runtime.routing.lexicon import Lexicon
from sense_runtime.text.markdown import escape_markdown

_PREVIEW_ROWS = 5
_ROWS_SAMPLED = 500
_TABLES_PREVIEWED = 12
# With fewer passages, a map says no more than the table of clusters.
_MIN_PASSAGES_FOR_MAP = 10


def of_step(step: StepResult, work: Workspace) -> Metadata:
    """Its entry in `_DETAILS` or, without one, a list of its files."""
    return _DETAILS.get(step.name, _files)(step, work)


def of_tables(step: StepResult, tables: Iterable[Table]) -> dict[str, Metadata]:
    with duckdb_connection.connect(step.folder / layout.DATABASE_FILE, read_only=True) as database:
        return {table.id: _table(database, table) for table in tables}


def _table(database: duckdb.DuckDBPyConnection, table: Table) -> Metadata:
    _, _, primary_key, references = _keys(table)
    shown = {
        "dagster/row_count": table.rows,
        "dagster/column_schema": dg.TableSchema([_column(table, column) for column in table.columns]),
        "primary key": primary_key,
        "refers to": references,
        "preview": _first_rows(database, table),
    }
    return {label: value for label, value in shown.items() if value != ""}


def _column(table: Table, column: Column) -> dg.TableColumn:
    is_unique = table.primary_key == (column.name,)
    constraints = dg.TableColumnConstraints(nullable=column.name not in table.primary_key, unique=is_unique)
    return dg.TableColumn(column.name, column.type, column.comment or None, constraints)


def _files(step: StepResult, work: Workspace) -> Metadata:
    files = [(name, entry.bytes) for name, entry in step.record.files.items()]
    return {"preview": markdown(["file", "bytes"], files[:MAX_LISTED])}


def _tables(step: StepResult, work: Workspace) -> Metadata:
    catalog = work.catalog
    listed = catalog.tables[:MAX_LISTED]
    with duckdb_connection.connect(step.folder / layout.DATABASE_FILE, read_only=True) as database:
        previews = [
            f"### {escape_markdown(table.id)}\n\n{_first_rows(database, table).value}"
            for table in listed[:_TABLES_PREVIEWED]
        ]
    columns = [
        dg.TableColumn(f"{catalog.short_name(table)}.{column.name}", column.type, column.comment or None)
        for table in listed
        for column in table.columns
    ]
    return {
        "tables": len(catalog.tables),
        "tables loaded": len(catalog.tables) - len(step.record.metadata["copied"]),
        "dagster/row_count": sum(table.rows for table in catalog.tables),
        "dagster/column_schema": dg.TableSchema(columns),
        "keys": markdown(["table", "rows", "primary key", "refers to"], map(_keys, listed)),
        "preview": dg.MetadataValue.md("\n\n".join(previews)),
    }


def _chunks(step: StepResult, work: Workspace) -> Metadata:
    stored = Documents(step.folder)
    rows = range(0, len(stored.passages), max(1, len(stored.passages) // _PREVIEW_ROWS))
    sample = [stored.passage(row) for row in rows[:_PREVIEW_ROWS]]
    return {
        "documents": len(stored.documents),
        "dagster/row_count": len(stored.passages),
        "dagster/column_schema": _schema(layout.PASSAGES),
        "preview": markdown(["location", "context", "text"], [(p.location, p.context, p.text) for p in sample]),
    }


def _embeddings(step: StepResult, work: Workspace) -> Metadata:
    embedder, stored = step.record.metadata["embedder"], Documents(work.output(layout.CHUNKS).folder).passages
    vector = pa.field("vector", pa.list_(pa.float32(), embedder["dimension"]))
    by_source = Counter({one["values"]: one["counts"] for one in stored["source"].value_counts().to_pylist()})
    return {
        "embedded": step.record.metadata["embedded"],
        "dagster/row_count": len(stored),
        "dagster/column_schema": _schema(layout.PASSAGES.append(vector)),
        "model": f"{embedder['provider']}: {embedder['model']}",
        "dimension": embedder["dimension"],
        "preview": markdown(["source", "vectors"], by_source.most_common(MAX_LISTED)),
    }


def _index(step: StepResult, work: Workspace) -> Metadata:
    index, stored = Index(step.folder), Documents(work.output(layout.CHUNKS).folder)
    clusters = from_table(map_arrow(step.folder / layout.CLUSTERS_FILE))
    rows = [
        (number, cluster.label, cluster.size, _titles(stored, cluster.samples))
        for number, cluster in enumerate(clusters, 1)
    ]
    table = markdown(["cluster", "label", "passages", "such as"], rows)
    fields = pa.table(index.fields).group_by("field", use_threads=False).aggregate([("text", "count_distinct")])
    filters = [(field["field"], field["text_count_distinct"]) for field in fields[:MAX_LISTED].to_pylist()]
    return {
        **({"map": dg.MetadataValue.md(_map(index, clusters, table))} if _is_worth_a_map(index, clusters) else {}),
        "vectors": len(index),
        "passages analyzed": step.record.metadata["analyzed"],
        **({"HNSW graph": step.record.metadata["hnsw"]} if "hnsw" in step.record.metadata else {}),
        "keyword postings": len(index.posting_rows),
        "names": len(map_arrow(step.folder / layout.NAMES_FILE)),
        "links from passages to names": len(index.mentions.posting_rows),
        "clusters": len(clusters),
        "cosine of an unrelated question": round(index.calibration.unrelated_cosine, 3),
        "preview": table,
        "filters": markdown(["field", "distinct values"], filters),
    }


def _graph(step: StepResult, work: Workspace) -> Metadata:
    with closing(Graph(step.folder)) as stored:
        relations = [
            (name, relation.count, ", ".join(relation.subject_types), ", ".join(relation.object_types))
            for name, relation in list(stored.summary.relations.items())[:MAX_LISTED]
        ]
        return {
            "nodes": stored.summary.nodes,
            "edges": stored.summary.edges,
            "relations": markdown(["relation", "edges", "from", "to"], relations),
            "preview": markdown(["subject", "relation", "object"], stored.preview(2 * _PREVIEW_ROWS)),
        }


def _rows(step: StepResult, work: Workspace) -> Metadata:
    stored, documents = RowIndex(step.folder), Documents(work.output(layout.CHUNKS).folder)
    sample = np.arange(0, len(stored), len(stored) // _ROWS_SAMPLED + 1)
    links, cells = stored.links_of(sample, 1), stored.cells_of(sample)
    linked = islice(zip(links.row, links.cell, links.passage.tolist(), strict=True), 2 * _PREVIEW_ROWS)
    examples = [
        (stored.table(stored.table_of[sample[row]]).id, cells[row][cell], documents.passage(passage).location)
        for row, cell, passage in linked
    ]
    return {
        "dagster/row_count": len(stored),
        "links to passages": stored.link_count,
        "preview": markdown(["table", "cell", "passage that it names"], examples),
    }


def _semantics(step: StepResult, work: Workspace) -> Metadata:
    declared = Semantics.model_validate_json((step.folder / layout.SEMANTICS_FILE).read_bytes())
    from_dbt = [one for project in read_dbt_projects(step.folder) for one in project.metrics.items()]
    rows = [(name, one.text, one.description) for name, one in (declared.metrics | declared.segments).items()]
    rows += [(name, one.text, one.description) for name, one in from_dbt]
    return {
        "metrics": len(declared.metrics) + len(from_dbt),
        "segments": len(declared.segments),
        "verified queries": len(declared.queries),
        "preview": markdown(["name", "definition", "description"], rows[:MAX_LISTED]),
    }


def _lexicons(step: StepResult, work: Workspace) -> Metadata:
    lexicons = {tool: Lexicon(step.folder, tool) for tool in step.record.metadata["tools"]}
    rows = [(tool, len(lexicon), ", ".join(lexicon.sample(10))) for tool, lexicon in lexicons.items()]
    return {"phrases": sum(map(len, lexicons.values())), "preview": markdown(["tool", "phrases", "such as"], rows)}


def _is_worth_a_map(index: Index, clusters: Sequence[Cluster]) -> bool:
    return len(index) >= _MIN_PASSAGES_FOR_MAP and len(clusters) > 1


def _map(index: Index, clusters: Sequence[Cluster], table: dg.MarkdownMetadataValue) -> str:
    from sense_pipelines.defs.assets.embedding_map.drawing import map_png
    from sense_pipelines.defs.assets.embedding_map.layout import lay_out

    clouds = lay_out(index.vectors, clusters)
    image = base64.b64encode(map_png(clouds, [cluster.label for cluster in clusters])).decode()
    return (
        f"![Map of {len(clusters)} clusters of passages](data:image/png;base64,{image})\n\n"
        f"A dot for each of {sum(len(cloud.points) for cloud in clouds):,} of the {len(index):,} passages. Clusters "
        f"that are alike tend to lie together; the gaps between them are not to scale.\n\n{table.value}"
    )


def _titles(stored: Documents, rows: Sequence[int]) -> str:
    return "; ".join(dict.fromkeys(passage.title or passage.document for passage in map(stored.passage, rows)))


def _keys(table: Table) -> tuple[str, int, str, str]:
    references = [
        f"{', '.join(key.columns)} → {key.table}{' (inferred)' if key.inferred else ''}" for key in table.foreign_keys
    ]
    return table.id, table.rows, ", ".join(table.primary_key), "; ".join(references)


def _first_rows(database: duckdb.DuckDBPyConnection, table: Table) -> dg.MarkdownMetadataValue:
    query = f"SELECT COLUMNS(*)::VARCHAR FROM {quote(table.source, table.name)} LIMIT {_PREVIEW_ROWS}"
    return markdown([column.name for column in table.columns], database.execute(query).fetchall())


def _schema(schema: pa.Schema) -> dg.TableSchema:
    return dg.TableSchema([dg.TableColumn(field.name, str(field.type)) for field in schema])


_DETAILS = {
    layout.TABLES: _tables,
    layout.CHUNKS: _chunks,
    layout.EMBEDDINGS: _embeddings,
    layout.INDEX: _index,
    layout.GRAPH: _graph,
    layout.ROWS: _rows,
    layout.SEMANTICS: _semantics,
    layout.LEXICONS: _lexicons,
}
