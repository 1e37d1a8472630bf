"""One reader for each source type."""
