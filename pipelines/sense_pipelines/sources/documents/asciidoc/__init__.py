"""Reads AsciiDoc. Start at `convert`."""
