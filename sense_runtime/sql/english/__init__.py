"""Parses an English question into a query."""
