"""The graph of a build. Its Arrow node and edge tables are the truth; the query engine is loaded from them."""

from sense_runtime.graph.store.reader import Graph
from sense_runtime.graph.store.writer import write_graph

__all__ = ["Graph", "write_graph"]
