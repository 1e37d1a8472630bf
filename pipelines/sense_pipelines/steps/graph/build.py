"""Writes the `graph` artifact from foreign keys, triples and document links."""

from collections.abc import Sequence
from pathlib import Path

from sense_pipelines.sources.base import Fetched
from sense_pipelines.steps.graph.foreign_keys import add_foreign_keys
from sense_pipelines.steps.graph.links import add_links
from sense_pipelines.steps.graph.staging import StagedGraph
from sense_pipelines.steps.graph.triples import add_triples
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import write_arrow_files
from sense_runtime.artifacts.duckdb_connection import connect_for_loading
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.graph.store import kuzu_database
from sense_runtime.indexing.phrases import write_phrases


def build_graph(sources: Sequence[Fetched], tables: Path, chunks: Path, out: Path, report: LoadReport) -> None:
    graph_sources = [source.name for source in sources]
    with connect_for_loading() as connection:
        graph = StagedGraph(connection, report)
        # In this order, so that the nodes which triples can name are the tables' rows and nothing else.
        add_foreign_keys(graph, tables, graph_sources)
        add_triples(graph, sources)
        add_links(graph, chunks)
        nodes, edges, summary = graph.finish(graph_sources)
    nodes, edges = nodes.cast(layout.NODES), edges.cast(layout.EDGES)
    write_arrow_files(out, {layout.NODES_FILE: nodes, layout.EDGES_FILE: edges})
    write_phrases(out / layout.NODE_NAMES_FILE, nodes.select(["id", "name", "type"]), "name")
    (out / layout.SUMMARY_FILE).write_bytes(summary.model_dump_json(indent=1).encode())
    if edges.num_rows:
        kuzu_database.load(out / layout.KUZU_FILE, nodes.select(["id", "type"]), edges)
