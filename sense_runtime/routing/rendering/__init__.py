"""Writes rows and passages as text within a token budget."""
