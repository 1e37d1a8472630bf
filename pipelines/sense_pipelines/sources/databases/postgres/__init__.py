"""The `postgres` source: one consistent snapshot of a database's tables and views, with their keys and comments."""

from sense_pipelines.sources.base import Reader, deferred

READER = Reader(
    "tables",
    frozenset(),
    deferred("sense_pipelines.sources.databases.snapshot:read_snapshot"),
    selects_inside_files=True,
    export=deferred("sense_pipelines.sources.databases.postgres.export:export_database"),
)
