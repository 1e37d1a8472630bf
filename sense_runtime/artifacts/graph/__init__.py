"""The graph of a build. Its Arrow node and edge tables are the truth; the query engine is loaded from them."""

from sense_runtime.artifacts.graph.files import write_graph
from sense_runtime.artifacts.graph.store import Graph

__all__ = ["Graph", "write_graph"]
