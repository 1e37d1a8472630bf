"""Adds gold cases, verified queries and synonyms to a pack's own files. Start at `lessons.py`."""
