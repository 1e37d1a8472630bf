"""The files of the graph's folder, and how they are written."""

from pathlib import Path

import pyarrow as pa

from sense_runtime.artifacts.arrow import write_arrow
from sense_runtime.artifacts.graph import database
from sense_runtime.artifacts.graph.model import Summary
from sense_runtime.artifacts.phrases import write_phrases

NODES_FILE = "nodes.arrow"
# `id` is the row number. `named` is false where the name was made up from a table and a key.
NODES = pa.schema([("id", pa.int32()), ("name", pa.string()), ("type", pa.string()), ("named", pa.bool_())])
EDGES_FILE = "edges.arrow"
# Sorted by relation, then by subject and object, which are rows of NODES.
EDGES = pa.schema([("subject", pa.int32()), ("object", pa.int32()), ("relation", pa.string()), ("source", pa.string())])
NAMES_FILE = "names.arrow"
SUMMARY_FILE = "summary.json"
# Absent when there are no edges.
DATABASE_FILE = "graph.kuzu"


def write_graph(folder: Path, nodes: pa.Table, edges: pa.Table, summary: Summary) -> None:
    nodes, edges = nodes.cast(NODES), edges.cast(EDGES)
    write_arrow(folder / NODES_FILE, nodes)
    write_arrow(folder / EDGES_FILE, edges)
    write_phrases(folder / NAMES_FILE, nodes.select(["id", "name", "type"]), "name")
    (folder / SUMMARY_FILE).write_bytes(summary.model_dump_json(indent=1).encode())
    if edges.num_rows:
        database.load(folder / DATABASE_FILE, nodes.select(["id", "type"]), edges)
