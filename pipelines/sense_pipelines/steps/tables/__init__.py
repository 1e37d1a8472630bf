"""The `tables` artifact: one DuckDB file, its catalog, and an index of its text values."""
