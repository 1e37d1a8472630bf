"""The graph step: nodes and edges from foreign keys, triples and document links."""

from sense_pipelines.steps.graph.build import build_graph

__all__ = ["build_graph"]
