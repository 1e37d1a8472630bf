"""Stores a build's graph. The Arrow node and edge tables are the source of truth, and Kùzu is loaded from them."""

from sense_runtime.graph.store.reader import Graph

__all__ = ["Graph"]
