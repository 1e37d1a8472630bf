"""The files of a build's `graph` folder, and their schemas."""

import pyarrow as pa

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
