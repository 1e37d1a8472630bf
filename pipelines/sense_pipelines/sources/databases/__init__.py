"""The `sqlite`, `duckdb` and `postgres` source types.

DuckDB and PostgreSQL both describe their catalog as `relations`, from which `selection` picks what to load.
"""
