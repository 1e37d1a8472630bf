"""Runs graph queries: a planned path, an explicit traversal or a shortest-path search."""
