"""What each asset shows in the Dagster UI: counts, schema, a preview and time."""

import base64
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import islice
from typing import Any

import dagster as dg
import duckdb
import numpy as np
import pyarrow as pa

from sense_pipelines.build.cache import StepResult
from sense_pipelines.build.workspace import Workspace
from sense_pipelines.sources.fetch.snapshot import Snapshot
from sense_runtime.artifacts import duckdb_connection, layout
from sense_runtime.artifacts.arrow import map_arrow
from sense_runtime.artifacts.catalog import Catalog, Table, quote
from sense_runtime.artifacts.documents import Documents
from sense_runtime.artifacts.index import Index
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.artifacts.rows import RowIndex
from sense_runtime.evaluation.bench import Bench
from sense_runtime.evaluation.runner import CaseResult
from sense_runtime.graph.store import Graph
from sense_runtime.home import write_atomically
from sense_runtime.pack.sources import Source
from sense_runtime.retrieval.clusters import Cluster, from_table
from sense_runtime.routing.lexicon import Lexicon
from sense_runtime.text.budget import clip
from sense_runtime.text.markdown import escape_markdown, markdown_table

Metadata = dict[str, Any]

_PREVIEW_ROWS = 5
_LISTED = 50
_ROWS_SAMPLED = 500
_TABLES_PREVIEWED = 12
_CELL_TOKENS = 40
# Of fewer passages, a map says no more than the table of clusters.
_FEWEST_MAPPED = 10


def common(step: StepResult) -> Metadata:
    return {
        "seconds to make": round(step.record.seconds, 2),
        "reused": step.reused,
        "bytes": sum(entry.bytes for entry in step.record.files.values()),
        **remarks(step.record.report),
    }


def of_step(step: StepResult, work: Workspace) -> Metadata:
    """A step that has no preview of its own lists its files."""
    if step.name in _PREVIEWS:
        return _PREVIEWS[step.name](step)
    if step.name in _PREVIEWS_WITH_PASSAGES:
        return _PREVIEWS_WITH_PASSAGES[step.name](step, work.output(layout.CHUNKS))
    files = [(name, entry.bytes) for name, entry in step.record.files.items()]
    return {"preview": _markdown(["file", "bytes"], files[:_LISTED])}


def source(step: StepResult, name: str, spec: Source) -> Metadata:
    """Its files are in the shared cache, not in the step's folder."""
    files = Snapshot(**step.record.metadata).fetched(name, spec).files
    rows = [(file.name, file.path.stat().st_size, file.sha256) for file in files]
    return {
        "files": len(rows),
        "bytes": sum(size for _, size, _ in rows),
        "preview": _markdown(["file", "bytes", "SHA-256"], rows[:_LISTED]),
    }


def tables(step: StepResult) -> Metadata:
    catalog = Catalog.model_validate_json((step.folder / layout.CATALOG_FILE).read_bytes())
    listed = catalog.tables[:_LISTED]
    with duckdb_connection.connect(step.folder / layout.DATABASE_FILE, read_only=True) as database:
        previews = [_preview(database, table) for table in listed[:_TABLES_PREVIEWED]]
    columns = [
        dg.TableColumn(f"{catalog.short_name(table)}.{column.name}", column.type, column.comment or None)
        for table in listed
        for column in table.columns
    ]
    return {
        "tables": len(catalog.tables),
        "dagster/row_count": sum(table.rows for table in catalog.tables),
        "dagster/column_schema": dg.TableSchema(columns),
        "keys": _markdown(["table", "rows", "primary key", "refers to"], map(_keys, listed)),
        "preview": dg.MetadataValue.md("\n\n".join(previews)),
    }


def chunks(step: StepResult) -> Metadata:
    stored = Documents(step.folder)
    rows = range(0, len(stored.passages), max(1, len(stored.passages) // _PREVIEW_ROWS))
    sample = [stored.passage(row) for row in rows[:_PREVIEW_ROWS]]
    return {
        "documents": len(stored.documents),
        "dagster/row_count": len(stored.passages),
        "dagster/column_schema": _schema(layout.PASSAGES),
        "preview": _markdown(["location", "context", "text"], [(p.location, p.context, p.text) for p in sample]),
    }


def embeddings(step: StepResult, passages: StepResult) -> Metadata:
    embedder, stored = step.record.metadata["embedder"], Documents(passages.folder).passages
    vector = pa.field("vector", pa.list_(pa.float32(), embedder["dimension"]))
    by_source = Counter(stored["source"].to_pylist())
    return {
        "embedded": 0 if step.reused else step.record.metadata["embedded"],
        "dagster/row_count": len(stored),
        "dagster/column_schema": _schema(layout.PASSAGES.append(vector)),
        "model": f"{embedder['provider']}: {embedder['model']}",
        "dimension": embedder["dimension"],
        "preview": _markdown(["source", "vectors"], by_source.most_common(_LISTED)),
        "LanceDB folder": dg.MetadataValue.path(step.folder),
    }


def index(step: StepResult, passages: StepResult) -> Metadata:
    mapped, stored = Index(step.folder), Documents(passages.folder)
    clusters = from_table(map_arrow(step.folder / layout.CLUSTERS_FILE))
    rows = [
        (number, cluster.label, cluster.size, _titles(stored, cluster.samples))
        for number, cluster in enumerate(clusters, 1)
    ]
    table = _markdown(["cluster", "label", "passages", "such as"], rows)
    fields = pa.table(mapped.fields).group_by("field", use_threads=False).aggregate([("text", "count_distinct")])
    filters = [(field["field"], field["text_count_distinct"]) for field in fields[:_LISTED].to_pylist()]
    return {
        **({"map": _kept_map(step, mapped, clusters, table)} if _is_worth_a_map(mapped, clusters) else {}),
        "vectors": len(mapped),
        "keyword postings": len(mapped.posting_rows),
        "names": len(map_arrow(step.folder / layout.NAMES_FILE)),
        "links from passages to names": len(mapped.mentions.posting_rows),
        "clusters": len(clusters),
        "cosine of an unrelated question": round(mapped.calibration.unrelated_cosine, 3),
        "preview": table,
        "filters": _markdown(["field", "distinct values"], filters),
    }


def graph(step: StepResult) -> Metadata:
    with closing(Graph(step.folder)) as stored:
        relations = [
            (name, relation.count, ", ".join(relation.subject_types), ", ".join(relation.object_types))
            for name, relation in list(stored.summary.relations.items())[:_LISTED]
        ]
        return {
            "nodes": stored.summary.nodes,
            "edges": stored.summary.edges,
            "relations": _markdown(["relation", "edges", "from", "to"], relations),
            "preview": _markdown(["subject", "relation", "object"], stored.preview(2 * _PREVIEW_ROWS)),
        }


def rows(step: StepResult, passages: StepResult) -> Metadata:
    stored, documents = RowIndex(step.folder), Documents(passages.folder)
    sample = np.arange(0, len(stored), len(stored) // _ROWS_SAMPLED + 1)
    links, cells = stored.links_of(sample, 1), stored.cells_of(sample)
    examples = [
        (stored.table(stored.table_of[sample[row]]).id, cells[row][cell], documents.passage(passage).location)
        for row, cell, passage in islice(
            zip(links.row, links.cell, links.passage.tolist(), strict=True), 2 * _PREVIEW_ROWS
        )
    ]
    return {
        "dagster/row_count": len(stored),
        "links to passages": stored.link_count,
        "preview": _markdown(["table", "cell", "passage that it names"], examples),
    }


def lexicons(step: StepResult) -> Metadata:
    learned = {tool: Lexicon(step.folder, tool) for tool in step.record.metadata["tools"]}
    rows = [(tool, len(lexicon), ", ".join(lexicon.sample(10))) for tool, lexicon in learned.items()]
    return {"phrases": sum(map(len, learned.values())), "preview": _markdown(["tool", "phrases", "such as"], rows)}


def misses(bench: Bench) -> Metadata:
    """The worst first."""
    missed = sorted(bench.misses, key=lambda row: row.recall)
    rows = [(row.case, row.question, f"{row.recall:.2f}", _what_went_wrong(row)) for row in missed[:_LISTED]]
    table = _markdown(["case", "question", "recall", "what went wrong"], rows).value
    rest = f"\n\nThe report has {len(missed) - _LISTED:,} more." if len(missed) > _LISTED else ""
    listed = {"misses": dg.MetadataValue.md(f"{table}{rest}"), "missed cases": ", ".join(str(row[0]) for row in rows)}
    return {"questions missed": len(missed), **(listed if missed else {})}


def _what_went_wrong(row: CaseResult) -> str:
    missing = f"Missing: {', '.join(row.missing)}." if row.missing else ""
    misrouted = f"Not routed to {row.tool}." if row.routed is False else ""
    return row.problem or f"{missing} {misrouted}".strip()


def _is_worth_a_map(mapped: Index, clusters: Sequence[Cluster]) -> bool:
    return len(mapped) >= _FEWEST_MAPPED and len(clusters) > 1


def _kept_map(
    step: StepResult, mapped: Index, clusters: Sequence[Cluster], table: dg.MarkdownMetadataValue
) -> dg.MarkdownMetadataValue:
    """Beside the step's files, not among them, since drawing takes seconds and a build has no use for it."""
    if not (kept := step.folder.with_name("map.md")).is_file():
        write_atomically(kept, _map(mapped, clusters, table))
    return dg.MetadataValue.md(kept.read_text(encoding="utf-8"))


def _map(mapped: Index, clusters: Sequence[Cluster], table: dg.MarkdownMetadataValue) -> str:
    from sense_pipelines.defs.assets.embedding_map.drawing import map_png
    from sense_pipelines.defs.assets.embedding_map.layout import lay_out

    clouds = lay_out(mapped.vectors, clusters)
    image = base64.b64encode(map_png(clouds, [cluster.label for cluster in clusters])).decode()
    return (
        f"![Map of {len(clusters)} clusters of passages](data:image/png;base64,{image})\n\n"
        f"A dot for each of {sum(len(cloud.points) for cloud in clouds):,} of the {len(mapped):,} passages. Clusters "
        f"that are alike tend to lie together; the gaps between them are not to scale.\n\n{table.value}"
    )


def _titles(stored: Documents, rows: Sequence[int]) -> str:
    return "; ".join(dict.fromkeys(passage.title or passage.document for passage in map(stored.passage, rows)))


def remarks(report: LoadReport) -> Metadata:
    said = report.remarks()
    rest = [f"and {len(said) - _LISTED:,} more, in the build's manifest"] if len(said) > _LISTED else []
    lines = [f"- {escape_markdown(line)}" for line in [*said[:_LISTED], *rest]]
    return {"load report": dg.MetadataValue.md("\n".join(lines))} if lines else {}


def _keys(table: Table) -> tuple[str, int, str, str]:
    references = [f"{', '.join(key.columns)} → {key.table}{' (inferred)' * key.inferred}" for key in table.foreign_keys]
    return table.id, table.rows, ", ".join(table.primary_key), "; ".join(references)


def _preview(database: duckdb.DuckDBPyConnection, table: Table) -> str:
    query = f"SELECT COLUMNS(*)::VARCHAR FROM {quote(table.source, table.name)} LIMIT {_PREVIEW_ROWS}"
    rows = _markdown([column.name for column in table.columns], database.execute(query).fetchall())
    return f"### {escape_markdown(table.id)}\n\n{rows.value}"


def _schema(schema: pa.Schema) -> dg.TableSchema:
    return dg.TableSchema([dg.TableColumn(field.name, str(field.type)) for field in schema])


def _markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> dg.MarkdownMetadataValue:
    cells = (["" if cell is None else clip(str(cell), _CELL_TOKENS) for cell in row] for row in rows)
    return dg.MetadataValue.md(markdown_table(header, cells))


_PREVIEWS = {layout.TABLES: tables, layout.CHUNKS: chunks, layout.GRAPH: graph, layout.LEXICONS: lexicons}
_PREVIEWS_WITH_PASSAGES = {layout.EMBEDDINGS: embeddings, layout.INDEX: index, layout.ROWS: rows}
