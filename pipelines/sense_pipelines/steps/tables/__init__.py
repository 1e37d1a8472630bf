"""The `tables` step: one DuckDB file, its catalog, and an index of its text values."""
