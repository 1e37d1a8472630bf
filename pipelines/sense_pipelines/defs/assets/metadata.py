"""What each asset shows in the Dagster UI: counts, schema, a preview and time."""

import base64
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import Any

import dagster as dg
import duckdb
import numpy as np
import pyarrow as pa

from sense_pipelines.build.cache import StepResult
from sense_pipelines.build.workspace import Workspace
from sense_pipelines.maintenance.dagster_instance.reporting import build_metadata
from sense_pipelines.sources.base import Fetched
from sense_runtime.artifacts import duckdb_connection, layout
from sense_runtime.artifacts.arrow import map_arrow
from sense_runtime.artifacts.catalog import Column, Table, quote
from sense_runtime.artifacts.dbt import read_dbt_projects
from sense_runtime.artifacts.documents import Documents
from sense_runtime.artifacts.index import Index
from sense_runtime.artifacts.manifest import Manifest
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.artifacts.rows import RowIndex
from sense_runtime.evaluation.bench import Bench
from sense_runtime.evaluation.runner import CaseResult
from sense_runtime.graph.store import Graph
from sense_runtime.home import write_atomically
from sense_runtime.pack.semantics import Semantics
from sense_runtime.retrieval.clusters import Cluster, from_table
from sense_runtime.routing.lexicon import Lexicon
from sense_runtime.text.budget import clip
from sense_runtime.text.markdown import escape_markdown, markdown_table

Metadata = dict[str, Any]

_PREVIEW_ROWS = 5
_MAX_LISTED = 50
_ROWS_SAMPLED = 500
_TABLES_PREVIEWED = 12
_CELL_TOKENS = 40
# With fewer passages, a map says no more than the table of clusters.
_MIN_PASSAGES_FOR_MAP = 10


def of_step(step: StepResult, work: Workspace) -> Metadata:
    """The asset metadata of a step: its entry in `_DETAILS` or, without one, a list of its files."""
    return _with_common(step, _DETAILS.get(step.name, _files)(step, work))


def of_source(step: StepResult, source: Fetched) -> Metadata:
    """The asset metadata of a source, which lists its files in the shared cache."""
    rows = [(file.name, file.path.stat().st_size, file.sha256) for file in source.files]
    preview = _markdown(["file", "bytes", "SHA-256"], rows[:_MAX_LISTED])
    return _with_common(step, {"files": len(rows), "bytes": sum(size for _, size, _ in rows), "preview": preview})


def of_tables(step: StepResult, tables: Iterable[Table]) -> Iterator[tuple[Table, Metadata]]:
    """Each table, with the metadata of its own asset."""
    copied = set(step.record.metadata["copied"])
    with duckdb_connection.connect(step.folder / layout.DATABASE_FILE, read_only=True) as database:
        for table in tables:
            _, _, primary_key, references = _keys(table)
            shown = {
                "dagster/row_count": table.rows,
                "dagster/column_schema": dg.TableSchema([_column(table, column) for column in table.columns]),
                "reused": step.reused or table.id in copied,
                "primary key": primary_key,
                "refers to": references,
                "preview": _first_rows(database, table),
            }
            yield table, {label: value for label, value in shown.items() if value != ""}


def _column(table: Table, column: Column) -> dg.TableColumn:
    is_unique = table.primary_key == (column.name,)
    constraints = dg.TableColumnConstraints(nullable=column.name not in table.primary_key, unique=is_unique)
    return dg.TableColumn(column.name, column.type, column.comment or None, constraints)


def build(manifest: Manifest) -> Metadata:
    return build_metadata(manifest) | _load_report(manifest.report)


def _with_common(step: StepResult, details: Metadata) -> Metadata:
    size = sum(entry.bytes for entry in step.record.files.values())
    common = {"seconds to make": round(step.record.seconds, 2), "reused": step.reused, "bytes": size}
    # The details come first, and win.
    return details | common | _load_report(step.record.report) | details


def _files(step: StepResult, work: Workspace) -> Metadata:
    files = [(name, entry.bytes) for name, entry in step.record.files.items()]
    return {"preview": _markdown(["file", "bytes"], files[:_MAX_LISTED])}


def _tables(step: StepResult, work: Workspace) -> Metadata:
    catalog = work.catalog
    listed = catalog.tables[:_MAX_LISTED]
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
        "tables loaded": 0 if step.reused else len(catalog.tables) - len(step.record.metadata["copied"]),
        "dagster/row_count": sum(table.rows for table in catalog.tables),
        "dagster/column_schema": dg.TableSchema(columns),
        "keys": _markdown(["table", "rows", "primary key", "refers to"], map(_keys, listed)),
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
        "preview": _markdown(["location", "context", "text"], [(p.location, p.context, p.text) for p in sample]),
    }


def _embeddings(step: StepResult, work: Workspace) -> Metadata:
    embedder, stored = step.record.metadata["embedder"], Documents(work.output(layout.CHUNKS).folder).passages
    vector = pa.field("vector", pa.list_(pa.float32(), embedder["dimension"]))
    by_source = Counter(stored["source"].to_pylist())
    return {
        "embedded": 0 if step.reused else step.record.metadata["embedded"],
        "dagster/row_count": len(stored),
        "dagster/column_schema": _schema(layout.PASSAGES.append(vector)),
        "model": f"{embedder['provider']}: {embedder['model']}",
        "dimension": embedder["dimension"],
        "preview": _markdown(["source", "vectors"], by_source.most_common(_MAX_LISTED)),
        "LanceDB folder": dg.MetadataValue.path(step.folder),
    }


def _index(step: StepResult, work: Workspace) -> Metadata:
    index, stored = Index(step.folder), Documents(work.output(layout.CHUNKS).folder)
    clusters = from_table(map_arrow(step.folder / layout.CLUSTERS_FILE))
    rows = [
        (number, cluster.label, cluster.size, _titles(stored, cluster.samples))
        for number, cluster in enumerate(clusters, 1)
    ]
    table = _markdown(["cluster", "label", "passages", "such as"], rows)
    fields = pa.table(index.fields).group_by("field", use_threads=False).aggregate([("text", "count_distinct")])
    filters = [(field["field"], field["text_count_distinct"]) for field in fields[:_MAX_LISTED].to_pylist()]
    return {
        **({"map": _cached_map(step, index, clusters, table)} if _is_worth_a_map(index, clusters) else {}),
        "vectors": len(index),
        "keyword postings": len(index.posting_rows),
        "names": len(map_arrow(step.folder / layout.NAMES_FILE)),
        "links from passages to names": len(index.mentions.posting_rows),
        "clusters": len(clusters),
        "cosine of an unrelated question": round(index.calibration.unrelated_cosine, 3),
        "preview": table,
        "filters": _markdown(["field", "distinct values"], filters),
    }


def _graph(step: StepResult, work: Workspace) -> Metadata:
    with closing(Graph(step.folder)) as stored:
        relations = [
            (name, relation.count, ", ".join(relation.subject_types), ", ".join(relation.object_types))
            for name, relation in list(stored.summary.relations.items())[:_MAX_LISTED]
        ]
        return {
            "nodes": stored.summary.nodes,
            "edges": stored.summary.edges,
            "relations": _markdown(["relation", "edges", "from", "to"], relations),
            "preview": _markdown(["subject", "relation", "object"], stored.preview(2 * _PREVIEW_ROWS)),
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
        "preview": _markdown(["table", "cell", "passage that it names"], examples),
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
        "preview": _markdown(["name", "definition", "description"], rows[:_MAX_LISTED]),
    }


def _lexicons(step: StepResult, work: Workspace) -> Metadata:
    lexicons = {tool: Lexicon(step.folder, tool) for tool in step.record.metadata["tools"]}
    rows = [(tool, len(lexicon), ", ".join(lexicon.sample(10))) for tool, lexicon in lexicons.items()]
    return {"phrases": sum(map(len, lexicons.values())), "preview": _markdown(["tool", "phrases", "such as"], rows)}


def misses(bench: Bench) -> Metadata:
    """The questions that the benchmark missed, worst first."""
    missed = sorted(bench.misses, key=lambda row: row.recall)
    rows = [(row.case, row.question, f"{row.recall:.2f}", _what_went_wrong(row)) for row in missed[:_MAX_LISTED]]
    table = _markdown(["case", "question", "recall", "what went wrong"], rows).value
    rest = f"\n\nThe report has {len(missed) - _MAX_LISTED:,} more." if len(missed) > _MAX_LISTED else ""
    listed = {"misses": dg.MetadataValue.md(f"{table}{rest}"), "missed cases": ", ".join(str(row[0]) for row in rows)}
    return {"questions missed": len(missed), **(listed if missed else {})}


def _what_went_wrong(row: CaseResult) -> str:
    missing = f"Missing: {', '.join(row.missing)}." if row.missing else ""
    misrouted = f"Not routed to {row.tool}." if row.routed is False else ""
    return row.problem or " ".join(filter(None, [row.fault, missing, misrouted]))


def _is_worth_a_map(index: Index, clusters: Sequence[Cluster]) -> bool:
    return len(index) >= _MIN_PASSAGES_FOR_MAP and len(clusters) > 1


def _cached_map(
    step: StepResult, index: Index, clusters: Sequence[Cluster], table: dg.MarkdownMetadataValue
) -> dg.MarkdownMetadataValue:
    """Cached beside the step's files, not among them, since drawing takes seconds and a build has no use for it."""
    if not (file := step.folder.with_name("map.md")).is_file():
        write_atomically(file, _map(index, clusters, table))
    return dg.MetadataValue.md(file.read_text(encoding="utf-8"))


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


def _load_report(report: LoadReport) -> Metadata:
    remarks = report.remarks()
    rest = [f"and {len(remarks) - _MAX_LISTED:,} more, in the build's manifest"] if len(remarks) > _MAX_LISTED else []
    lines = [f"- {escape_markdown(line)}" for line in [*remarks[:_MAX_LISTED], *rest]]
    return {"load report": dg.MetadataValue.md("\n".join(lines))} if lines else {}


def _keys(table: Table) -> tuple[str, int, str, str]:
    references = [
        f"{', '.join(key.columns)} → {key.table}{' (inferred)' if key.inferred else ''}" for key in table.foreign_keys
    ]
    return table.id, table.rows, ", ".join(table.primary_key), "; ".join(references)


def _first_rows(database: duckdb.DuckDBPyConnection, table: Table) -> dg.MarkdownMetadataValue:
    query = f"SELECT COLUMNS(*)::VARCHAR FROM {quote(table.source, table.name)} LIMIT {_PREVIEW_ROWS}"
    return _markdown([column.name for column in table.columns], database.execute(query).fetchall())


def _schema(schema: pa.Schema) -> dg.TableSchema:
    return dg.TableSchema([dg.TableColumn(field.name, str(field.type)) for field in schema])


def _markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> dg.MarkdownMetadataValue:
    cells = (["" if cell is None else clip(str(cell), _CELL_TOKENS) for cell in row] for row in rows)
    return dg.MetadataValue.md(markdown_table(header, cells))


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
