"""Splits documents into passages, in the same way for a build and for what agents ingest.

`outline.outline` parses a document into sections, with a module for each syntax, and `splitting.Splitter` splits them.
"""
