"""Renders passages, rows, documents and lists as `Evidence` within a token budget."""
