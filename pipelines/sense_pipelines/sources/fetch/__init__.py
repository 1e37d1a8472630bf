"""Copies a source's files into the content-addressed cache."""
