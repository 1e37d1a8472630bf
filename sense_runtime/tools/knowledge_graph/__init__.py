"""The `knowledge_graph` tool: questions to graph paths."""

from sense_runtime.tools.knowledge_graph.tool import KnowledgeGraph, follow

__all__ = ["KnowledgeGraph", "follow"]
