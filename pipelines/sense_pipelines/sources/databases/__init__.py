"""The `sqlite`, `duckdb`, `postgres` and `sql` source types.

All but SQLite describe their catalog and the pack's `queries` as `relations`, from which `selection` picks what to
load. A server's tables are first copied into a `snapshot`.
"""
