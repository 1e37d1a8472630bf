"""The knowledge graph: `store` holds it, `planner` parses a question into a path, and `execution` runs the path.

Start at `answer.py`.
"""

from typing import TYPE_CHECKING

from sense_runtime.artifacts.stores import Stores

if TYPE_CHECKING:
    from sense_runtime.graph.store.reader import Graph


def graph_of(stores: Stores) -> "Graph":
    """The build's graph, opened on first use."""
    return stores.derived(_open)


def _open(stores: Stores) -> "Graph":
    from sense_runtime.artifacts.layout import GRAPH
    from sense_runtime.graph.store.reader import Graph

    return Graph(stores.folder(GRAPH))
