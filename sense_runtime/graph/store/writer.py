"""Writes the files of a build's `graph` folder."""

from pathlib import Path

import pyarrow as pa

from sense_runtime.artifacts.arrow import write_arrow
from sense_runtime.artifacts.graph import DATABASE_FILE, EDGES, EDGES_FILE, NAMES_FILE, NODES, NODES_FILE, SUMMARY_FILE
from sense_runtime.graph.store import kuzu_database
from sense_runtime.graph.store.model import GraphSummary
from sense_runtime.indexing.phrases import write_phrases


def write_graph(folder: Path, nodes: pa.Table, edges: pa.Table, summary: GraphSummary) -> None:
    nodes, edges = nodes.cast(NODES), edges.cast(EDGES)
    write_arrow(folder / NODES_FILE, nodes)
    write_arrow(folder / EDGES_FILE, edges)
    write_phrases(folder / NAMES_FILE, nodes.select(["id", "name", "type"]), "name")
    (folder / SUMMARY_FILE).write_bytes(summary.model_dump_json(indent=1).encode())
    if edges.num_rows:
        kuzu_database.load(folder / DATABASE_FILE, nodes.select(["id", "type"]), edges)
