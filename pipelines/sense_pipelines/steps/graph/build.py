"""Writes the `graph` artifact from foreign keys, triples and document links."""

from collections.abc import Sequence
from pathlib import Path

from sense_pipelines.sources.base import Fetched
from sense_pipelines.steps.graph.foreign_keys import add_foreign_keys
from sense_pipelines.steps.graph.links import add_links
from sense_pipelines.steps.graph.staging import staged_graph
from sense_pipelines.steps.graph.triples import add_triples
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.graph.store import write_graph


def build_graph(sources: Sequence[Fetched], tables: Path, chunks: Path, out: Path, report: LoadReport) -> None:
    with staged_graph(report) as graph:
        # In this order, so that the nodes which triples can name are the tables' rows and nothing else.
        add_foreign_keys(graph, tables)
        add_triples(graph, sources)
        add_links(graph, chunks)
        nodes, edges, summary = graph.finish()
    write_graph(out, nodes, edges, summary)
