"""Gathers the graph from its three kinds of source and writes it."""

from collections.abc import Sequence
from pathlib import Path

from sense_pipelines.sources.base import Fetched
from sense_pipelines.steps.graph.draft import open_draft
from sense_pipelines.steps.graph.keys import add_keys
from sense_pipelines.steps.graph.links import add_links
from sense_pipelines.steps.graph.triples import add_triples
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.graph.store import write_graph


def build_graph(sources: Sequence[Fetched], tables: Path, chunks: Path, out: Path, report: LoadReport) -> None:
    with open_draft(report) as draft:
        # In this order, so that the nodes which triples can name are the tables' rows and nothing else.
        add_keys(draft, tables)
        add_triples(draft, sources)
        add_links(draft, chunks)
        nodes, edges, summary = draft.finish()
    write_graph(out, nodes, edges, summary)
