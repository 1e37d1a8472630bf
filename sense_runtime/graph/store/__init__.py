"""Stores a build's graph. The Arrow node and edge tables are the source of truth, and Kùzu is loaded from them."""
