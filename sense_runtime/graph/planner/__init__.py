"""Turns an English question into a path through the graph, and runs it."""
