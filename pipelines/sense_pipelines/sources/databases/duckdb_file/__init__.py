"""Declares the `duckdb` source."""

from sense_pipelines.sources.base import Reader, deferred

READER = Reader(
    "tables",
    frozenset({".duckdb", ".ddb", ".db"}),
    deferred("sense_pipelines.sources.databases.duckdb_file.reader:read_duckdb"),
    selects_inside_files=True,
    copy=deferred("sense_pipelines.sources.databases.duckdb_file.reader:copy_database"),
)
